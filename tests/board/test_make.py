"""`make image`, `update` and `hil`, with scripts in place of AMD's tools."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from irispole.core.bundle import XMODEL_FILE, Bundle
from irispole.wiring.platform import DPU_CORES
from irispole_models import catalogue
from irispole_models.card import Card

TEMPLATE = "CONFIG_SUBSYSTEM_ROOTFS_INITRD=y\nCONFIG_USER_LAYER_0=\nCONFIG_OTHER=y\n"


def write_models(folder, research_only, files):
    for task in DPU_CORES:
        bundle = Bundle.read(catalogue.shipped(task, "default"))
        card = replace(Card.of(bundle), research_only=research_only)
        replace(bundle, files=bundle.files | card.files() | files).write(folder / f"{task}.irismodel")


@pytest.fixture
def site(certify, tmp_path):
    site = certify(tmp_path / "site")
    for name in ("sensor.yaml", "pins.csv"):
        (site / name).write_text(name)
    for layer in ("rauc", "carrier"):
        for name in ("conf/layer.conf", f"recipes-core/{layer}/{layer}_1.bb"):
            (site / "layers" / layer / name).parent.mkdir(parents=True)
            (site / "layers" / layer / name).touch()
    write_models(site, False, {})
    return site


@pytest.fixture
def make(repository, site, programs, tmp_path):
    """What `make image` asks of other targets goes to `submake`."""
    fabric, compiled = tmp_path / "fabric", tmp_path / "compiled"
    for folder in (fabric, compiled):
        folder.mkdir()
    write_models(compiled, False, {XMODEL_FILE: b"compiled"})
    outputs = "irispole.bit irispole.hwh irispole.dtbo sensor.yaml system.xsa"
    programs.add(
        "submake",
        f'case $1 in bitstream) cd {fabric} && touch {outputs};; site-fabric) exec make "$@";; esac',
    )
    programs.add("vai_c_xir")
    configs = "project/project-spec/configs"
    programs.add("petalinux-create", f"mkdir -p {configs} && printf '{TEMPLATE}' >{configs}/config")
    programs.add("petalinux-config")
    programs.add(
        "petalinux-build", "mkdir -p images/linux && head -c 65536 /dev/urandom >images/linux/rootfs.ext4"
    )
    programs.add("petalinux-package", "echo boot >images/linux/BOOT.BIN")
    folders = {"SITE": site, "FABRIC_OUT": fabric, "COMPILED": compiled, "IMAGE_OUT": tmp_path / "image"}
    settings = [
        f"{name}={value}" for name, value in (folders | {"MAKE": "submake", "VENV": sys.prefix}).items()
    ]

    def make(*arguments, status=0, release="2023.2"):
        command = ["make", "--assume-old", f"{sys.prefix}/bin/irispole", *settings, *arguments]
        environment = {"PATH": programs.path, "PETALINUX_VER": release}
        result = subprocess.run(command, cwd=repository, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stderr

    yield make
    shutil.rmtree(tmp_path / "image", ignore_errors=True)


def test_an_image_and_an_update_hold_the_site_s_files_but_not_its_key(make, site, layer, programs, tmp_path):
    make("image", "update")
    out = tmp_path / "image"
    table = json.loads(
        subprocess.check_output(["sfdisk", "--json", out / "irispole.img"], env={"PATH": programs.path})
    )
    assert [part["size"] >> 11 for part in table["partitiontable"]["partitions"]] == [64, 1536, 1536, 3584]
    subprocess.run(
        ["rauc", "info", f"--keyring={out}/payload/keyring.pem", out / "irispole.raucb"], check=True
    )

    built = json.loads((out / "build.json").read_text())["sha256"]
    assert {"software", "fabric/irispole.bit", "models/segmenter.irismodel", "release/version"} < built.keys()
    assert not any(
        b"PRIVATE KEY" in path.read_bytes() for path in (out / "payload").rglob("*") if path.is_file()
    )
    assert f"DETECTOR={site}/detector.irismodel" in programs.calls("submake xmodel")[0]

    config = (out / "project/project-spec/configs/config").read_text().splitlines()
    assert {"CONFIG_OTHER=y", "CONFIG_SUBSYSTEM_ROOTFS_EXT4=y", f'CONFIG_USER_LAYER_2="{layer}"'} < set(
        config
    )
    assert not {"CONFIG_SUBSYSTEM_ROOTFS_INITRD=y", "CONFIG_USER_LAYER_0="} & set(config)


def test_the_bitstream_is_built_again_only_when_its_inputs_change(make, site, programs):
    make("update")
    write_models(site, False, {"other": b""})
    make("update")
    assert (len(programs.calls("submake bitstream")), len(programs.calls("submake xmodel"))) == (1, 2)
    (site / "pins.csv").write_text("other pins")
    make("update")
    assert len(programs.calls("submake bitstream")) == 2


def test_a_build_with_no_sensor_needs_no_description_and_no_pins(make, site, programs, tmp_path):
    make("update")
    make("update", "NO_SENSOR=1")
    assert len(programs.calls("submake bitstream")) == 2
    for name in ("sensor.yaml", "pins.csv"):
        (site / name).unlink()
    assert "or add NO_SENSOR=1" in make("image", status=2)
    make("image", "NO_SENSOR=1")
    staged = {path.name for path in (tmp_path / "image/payload/share/fabric").iterdir()}
    assert staged == {"irispole.bit", "irispole.hwh", "irispole.dtbo"}


def test_research_weights_go_in_only_when_asked_for(make, site, programs, tmp_path):
    write_models(site, True, {})
    assert "add RESEARCH=1" in make("image", status=2)
    assert programs.calls() == []
    make("image", "RESEARCH=1")
    assert (tmp_path / "image/irispole.img").exists()


@pytest.mark.parametrize(
    ("gone", "message"),
    [
        ("bin/petalinux-build", "PetaLinux is missing"),
        ("bin/vai_c_xir", "vai_c_xir is missing"),
        ("site/pins.csv", "pins.csv is missing"),
        ("site/signing.key", "signing.key is missing"),
        ("site/layers/rauc/recipes-core/rauc/rauc_1.bb", "no recipe for rauc"),
    ],
)
def test_what_is_missing_is_named_before_anything_is_built(make, programs, tmp_path, gone, message):
    (tmp_path / gone).unlink()
    assert message in make("update", status=2)
    assert programs.calls() == []


def test_other_mistakes_are_named_too(make, site, programs):
    assert "2023.2 is needed, not '2024.1'" in make("image", status=2, release="2024.1")
    assert "this needs a pole" in make("hil", status=2)
    with (site / "signing.crt").open("a") as certificate:
        certificate.write((site / "signing.key").read_text())
    assert "holds a private key" in make("image", status=2)
    assert "keep spaces and symbols out" in make(
        "image", f"SITE={site.rename(site.with_name('a `b`'))}", status=2
    )
    assert programs.calls() == []
