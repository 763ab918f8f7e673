"""The app as the recipe installs it, on an emulated Cortex-A53 with the pole's NumPy and OpenCV."""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from irispole.wiring.platform import DPU_CORES
from irispole_models import catalogue
from irispole_sim.hil.differences import compare


@pytest.fixture(scope="module")
def on_cortex(repository, rootfs):
    root, packages = (repository / "build/cortex-a53" / name for name in ("root", "packages"))
    python = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", root, root / "usr/bin/python3.11", "-s"]
    environment = {
        "PYTHONHOME": f"{root}/usr",
        "PYTHONPATH": f"{rootfs}/site-packages:{packages}",
        "PATH": "/usr/bin",
    }

    def run(*arguments):
        result = subprocess.run(
            [*python, *arguments], env=environment, capture_output=True, text=True, timeout=400
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_it_is_installed_whole_and_with_bytecode(on_cortex, rootfs):
    assert on_cortex("-c", "import platform; print(platform.machine())") == "aarch64\n"
    assert version("irispole") in on_cortex(rootfs / "usr/bin/irispole", "--version")
    sources = list((rootfs / "site-packages").rglob("*.py"))
    assert sources
    for source in sources:
        (bytecode,) = source.parent.glob(f"__pycache__/{source.stem}.{sys.implementation.cache_tag}.pyc")
        assert bytecode.read_bytes()[4] == 1  # never compared with its source, so never stale


def test_it_gives_the_results_of_the_pc_on_recorded_network_outputs(on_cortex, walk, tmp_path):
    for task in DPU_CORES:
        shutil.copy(catalogue.shipped(task, "default"), tmp_path / f"{task}.irismodel")
    script, replay = (
        Path(__file__).with_name("replay_outputs.py"),
        [tmp_path, "replay", walk, "--trace", "--out"],
    )
    subprocess.run([sys.executable, script, "keep", *replay, tmp_path / "pc"], check=True)
    on_cortex(script, "play", *replay, tmp_path / "cortex")

    comparison = compare(tmp_path / "pc", tmp_path / "cortex")
    assert comparison.describe() == []
    assert comparison.networks_compared
    assert comparison.b.summary.patterns >= 4
