"""The engine on AMD's real VART and XIR, with a model from AMD's compiler, over a fake kernel driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from irispole.core.bundle import XMODEL_FILE, Bundle

HERE = Path(__file__).parent
VITIS_AI = HERE.parents[1] / "build/vitis-ai"
FINGERPRINT = 0x101000016010402  # what the sample was compiled for
PIXELS = "YOLOX__YOLOX_QuantStub_quant_in__input_1"
# Not in the order of their names, which is the runner's.
HEADS = {
    f"YOLOX__YOLOX_YOLOXHead_head__Cat_cat_list__ModuleList_{n}": px for n, px in [(2, 13), (0, 52), (1, 26)]
}


@pytest.fixture(scope="module")
def fake_device(tmp_path_factory):
    (vart,) = VITIS_AI.glob("vart-*/")
    library = tmp_path_factory.mktemp("dpu") / "fake_dpu.so"
    includes = [
        f"-I{vart / folder}" for folder in ("", "util/include", "trace/include", "dpu-controller/include")
    ]
    # Debian's VART leaves out the controller for /dev/dpu, so it comes from the source package.
    sources = [HERE / "fake_dpu.cpp", vart / "dpu-controller/src/dpu_controller_dnndk.cpp"]
    libraries = ["-lvart-dpu-controller", "-lvart-trace", "-lvart-util", "-lglog"]
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "-w", *includes, *sources, *libraries, "-o", library]
    subprocess.run(command, check=True)
    return library


@pytest.fixture
def golden(data):
    return dict(np.load(data / "dpu/yolox_nano_416_golden.npz"))


@pytest.fixture
def start(fake_device, data, golden, tmp_path):
    xmodel = data / "dpu/yolox_nano_416_b1024.xmodel"

    def start(core, fingerprint=FINGERPRINT, heads=HEADS, edit=lambda content: content, preload=fake_device):
        layers = [{"name": PIXELS, "inputs": [], "size_px": 416, "channels": 3}]
        layers += [{"name": n, "inputs": [PIXELS], "size_px": px, "channels": 85} for n, px in heads.items()]
        files = {"graph.json": json.dumps(layers).encode()}
        if content := edit(xmodel.read_bytes()):
            files[XMODEL_FILE] = content
        bundle, exchange = tmp_path / f"{core}.irismodel", tmp_path / f"{core}.npz"
        Bundle("detector", "default", files).write(bundle)
        np.savez(exchange, xmodel=str(xmodel), **golden)
        device = {"LD_PRELOAD": str(preload), "FAKE_DPU_FINGERPRINT": hex(fingerprint)}
        return subprocess.Popen(
            [sys.executable, HERE / "run_engine.py", bundle, str(core), exchange],
            env=os.environ | device | {"PYTHONPATH": str(VITIS_AI)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def finish(process):
    _, errors = process.communicate("\n", timeout=60)
    return process.returncode, errors


def test_the_device_sees_the_input_bytes_and_each_output_keeps_its_name(start, golden, tmp_path):
    assert finish(start(0)) == (0, "")
    with np.load(tmp_path / "0.npz") as result:
        assert result["input"].tobytes() == golden["input"].tobytes()
        for name, size_px in HEADS.items():
            np.testing.assert_array_equal(result[name], golden[f"out{size_px}"])
        assert list(result["fix_points"]) == [-1, 2, 2, 2]


def test_two_processes_are_inside_a_run_on_different_cores_at_once(start):
    processes = [start(0), start(1)]
    running = [process.stdout.readline() for process in processes]
    assert [finish(process) for process in processes] == [(0, "")] * 2
    assert running == ["running on core 0\n", "running on core 1\n"]


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (
            {"fingerprint": 0x101000052010402},
            2,
            "0x101000016010402, but the bitstream's is 0x101000052010402",
        ),
        ({"core": 2}, 2, "no DPU core 2: the bitstream has 2"),
        ({"edit": lambda content: None}, 2, "not compiled for the DPU"),
        ({"edit": lambda content: content[:100_000]}, 2, "dpu.xmodel is damaged"),
        ({"heads": {"another_head": 13}}, 2, "of another network"),
        ({"heads": dict.fromkeys(HEADS, 13)}, 2, "of another network"),
        ({"preload": ""}, 1, "there is no /dev/dpu"),
    ],
    ids=["fingerprint", "core", "uncompiled", "truncated", "names", "shapes", "no device"],
)
def test_what_would_abort_vart_is_explained(start, fault, status, message):
    returned, errors = finish(start(**{"core": 0} | fault))
    assert message in errors
    assert returned == status
