"""What open tools can say of the layer, the device tree, the units and the scripts."""

import ast
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from irispole.runtime.service import REBOOT_STATUS

OELINT = Path(f"{sys.prefix}-oelint/bin/oelint-adv")
NOT_OUR_RULES = {
    "oelint.vars.homepageping": "needs the internet",
    "oelint.var.mandatoryvar.HOMEPAGE": "the project has none",
    "oelint.vars.mispell.unknown": "it does not know AMD's and RAUC's variables; mispell stays on",
    "oelint.vars.noncoreoverride": "the layer is one product's, and is meant to change a build",
    "oelint.vars.layerconf": "likewise",
    "oelint.vars.outofcontext": "likewise",
    "oelint.vars.fileextrapaths": "the app and the payload lie outside the layer",
    "oelint.task.noanonpython": "nothing else can delete a variable",
}
# The Yocto package of each module whose package is not python3-MODULE.
PACKAGES = {
    "cv2": "python3-opencv",
    "nacl": "python3-pynacl",
    "osdp": "python3-libosdp",
    "prometheus_client": "python3-prometheus-client",
    "serial": "python3-pyserial",
    "vart": "vart",
    "werkzeug": "python3-flask",
    "xir": "xir",
    "yaml": "python3-pyyaml",
    "zmq": "python3-pyzmq",
}
INTERPRETERS = {"/usr/bin/python3": "python3-core"}
# Some of those that every PetaLinux 2023.2 project starts with.
PETALINUX_LAYERS = {
    "core",
    "jupyter-layer",
    "meta-python",
    "openembedded-layer",
    "petalinux",
    "vitis-ai",
    "xilinx",
}


def runtime_dependencies(recipe):
    return set(" ".join(re.findall(r'RDEPENDS:\${PN} \+?= "([^"]*)"', recipe.read_text())).split())


def said(*command):
    """All that a checker printed, and its status if that is a failure."""
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout + result.stderr + f"exit {result.returncode}" * bool(result.returncode)


def test_oelint_accepts_the_layer(layer):
    files = [*layer.rglob("*.bb"), *layer.rglob("*.bbappend"), layer / "conf/layer.conf"]
    suppressed = [f"--suppress={rule}" for rule in NOT_OUR_RULES]
    assert said(OELINT, "--quiet", "--release=langdale", "--hide=info", "--jobs=1", *suppressed, *files) == ""


def test_shellcheck_accepts_every_script(repository):
    files = [path for folder in ("petalinux", "board") for path in (repository / folder).rglob("*")]
    scripts = [path for path in files if path.is_file() and path.read_bytes().startswith(b"#!/bin/sh")]
    assert {"prepare", "accept-slot", "build-system.sh"} < {path.name for path in scripts}
    assert said("shellcheck", *scripts) == ""


def test_the_device_tree_compiles_without_a_warning_and_takes_the_overlay(repository, tmp_path):
    labels = ("sdhci0", "sdhci1", "i2c0", "gem3", "watchdog0", "xilinx_ams", "ams_ps")
    nodes = "".join(f"{label}: {label.replace('_', '-')}-node {{}};" for label in labels)
    base = f'/include/ "{repository}/vivado/tests/models/zynqmp.dts"\n/ {{ {nodes} }};\n'
    (tmp_path / "base.dts").write_text(f'{base}/include/ "{repository}/board/te0820.dtsi"\n')
    base, overlay, tree = (tmp_path / name for name in ("base", "overlay", "tree"))
    assert said("dtc", "-@", "-O", "dtb", "-o", base, tmp_path / "base.dts") == ""
    assert said("dtc", "-@", "-O", "dtb", "-o", overlay, repository / "board/fabric.dtso") == ""
    assert said("fdtoverlay", "-i", base, "-o", tree, overlay) == ""

    frames_bytes = int(said("fdtget", tree, "/axi/grabber", "irispole,slots")) * (4096**2 + 256**2)
    (cma_mib,) = re.findall(r"cma=(\d+)M", (repository / "petalinux/boot.cmd").read_text())
    assert 2 * frames_bytes < int(cma_mib) << 20


@pytest.fixture(scope="module")
def system(rootfs, tmp_path_factory):
    """Our units among systemd's own, with the programs that they name."""
    root = shutil.copytree(rootfs, tmp_path_factory.mktemp("system") / "root")
    units = root / "lib/systemd/system"
    ours = [path.name for path in units.iterdir() if path.is_file()]
    for pattern in ("*.target", "*.mount", "*.slice", "systemd-fsck@.service"):
        for unit in Path("/lib/systemd/system").glob(pattern):
            shutil.copy(unit, units)
    for program in ("sbin/modprobe", "bin/udevadm", "bin/sh"):
        (root / program).parent.mkdir(exist_ok=True)
        (root / program).touch(0o755)
    daemons = [f"irispole@{name}.service" for name in ("detectd", "segmentd", "doord")]
    return root, [name for name in ours if "@" not in name] + daemons


def test_systemd_accepts_the_units_and_the_recipes_enable_them_all(system, layer):
    root, units = system
    recipes = "".join(path.read_text() for path in layer.glob("recipes-irispole/*/*.bb"))
    enabled = " ".join(re.findall(r'SYSTEMD_SERVICE:\${PN} = "([^"]*)"', recipes)).replace("\\", "").split()
    assert sorted(enabled) == sorted(units)
    assert said("systemctl", "--quiet", f"--root={root}", "enable", *units) == ""
    # With the target, it also looks for cycles in the order of a whole boot.
    verify = "systemd-analyze", "verify", f"--root={root}", "--man=no", "--recursive-errors=no"
    assert said(*verify, *units, "multi-user.target") == ""


@pytest.mark.parametrize("daemon", ["detectd", "segmentd", "doord"])
def test_each_daemon_is_confined(system, daemon):
    arguments = "--offline=yes", f"--root={system[0]}", f"irispole@{daemon}.service"
    (exposure,) = re.findall(
        r"exposure level for \S+ (\d+\.\d)", said("systemd-analyze", "security", *arguments)
    )
    assert float(exposure) < 3  # of 10, which is no confinement


@pytest.mark.parametrize(("status", "calls"), [(REBOOT_STATUS, ["systemctl --no-block reboot"]), (70, [])])
def test_only_a_repeated_hang_reboots(rootfs, programs, status, calls):
    unit = (rootfs / "lib/systemd/system/irispole@.service").read_text()
    (script,) = re.findall(r"^ExecStopPost=\+/bin/sh -c '(.*)'$", unit, re.MULTILINE)
    programs.add("systemctl")
    environment = {"PATH": str(programs.folder), "EXIT_STATUS": str(status)}
    subprocess.run(["/bin/sh", "-c", script.replace("$$", "$")], env=environment, check=True)
    assert programs.calls() == calls


def test_the_recipe_supplies_every_module_that_the_app_imports(repository, layer):
    modules = set()
    for path in (repository / "app").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    needed = {
        "python3-modules" if name in sys.stdlib_module_names else PACKAGES.get(name, f"python3-{name}")
        for name in modules - {"irispole", "av"}  # without PyAV a pole refuses video, and says why
    }
    supplied = runtime_dependencies(layer / f"recipes-irispole/irispole/irispole_{version('irispole')}.bb")
    assert {"python3-numpy", "vart"} < needed <= supplied


def test_each_script_s_interpreter_is_a_direct_dependency_of_its_package(layer):
    """As BitBake's file-rdeps check demands. It does not follow dependencies of dependencies."""
    interpreters = set()
    for recipe in layer.glob("recipes-*/*/*.bb"):
        installed = [*recipe.parent.glob("files/rootfs/**/*")]
        if "file://app/irispole" in recipe.read_text():
            installed += (layer / "../../app/irispole").rglob("*")
        for path in filter(Path.is_file, installed):
            if shebang := re.match(rb"#! ?(\S+)", path.read_bytes()):
                interpreters.add(interpreter := shebang[1].decode())
                if interpreter != "/bin/sh":
                    assert INTERPRETERS[interpreter] in runtime_dependencies(recipe), path
    assert interpreters == {"/bin/sh", *INTERPRETERS}


def test_the_layer_parses_before_a_site_s_layers_are_added(layer):
    (needed,) = re.findall(r'LAYERDEPENDS_irispole = "(.*)"', (layer / "conf/layer.conf").read_text())
    assert set(needed.split()) <= PETALINUX_LAYERS
