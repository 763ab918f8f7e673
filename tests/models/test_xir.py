"""Against AMD's own library, and AMD's own outputs."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from irispole.core.bundle import XMODEL_FILE, Bundle
from irispole_models.catalogue import shipped
from irispole_models.engine import OnnxEngine
from irispole_models.networks.graph import Graph, Layer
from irispole_models.quant import dpu
from irispole_models.quant.integer import Fixed, IntegerGraph
from support import dpu_oracle
from support.command import irispole

xir = pytest.importorskip("xir", reason="run through 'make test-models', which builds AMD's xir module")

OPS = {
    **dict.fromkeys(["data", "data-fix"], "input"),
    **dict.fromkeys(["conv2d", "conv2d-fix"], "conv"),
    **dict.fromkeys(["depthwise-conv2d", "depthwise-conv2d-fix"], "depthwise"),
    **dict.fromkeys(["maxpool2d", "pool-fix"], "maxpool"),
    **dict.fromkeys(["resize", "upsample-fix"], "upsample"),
    **dict.fromkeys(["concat", "concat-fix"], "concat"),
    **dict.fromkeys(["add", "eltwise-fix"], "add"),
    "transposed-conv2d": "deconv",
}


def read_xmodel(path):
    """A compiled or an uncompiled xmodel as an integer graph, with the shapes that XIR infers."""
    graph = xir.Graph.deserialize(str(path))
    layers, constants, alias, weights, biases = {}, {}, {}, {}, {}
    for op in graph.toposort():
        name, kind, attrs, tensor = op.get_name(), op.get_type(), op.get_attrs(), op.get_output_tensor()
        given = {role: [alias[each.get_name()] for each in ops] for role, ops in op.get_input_ops().items()}
        fix_point = tensor.get_attr("fix_point") if tensor.has_attr("fix_point") else None
        alias[name] = name if kind in OPS or kind.startswith("const") else given["input"][0]
        if kind.startswith("const"):
            values = np.frombuffer(attrs["data"], np.float32 if kind == "const" else np.int8)
            constants[name] = Fixed(values.reshape(tensor.dims), fix_point)
        elif kind == "fix" and alias[name] in constants:
            real = constants[alias[name]].values
            constants[alias[name]] = Fixed(
                (real * 2 ** attrs["fix_point"]).astype(np.int8), attrs["fix_point"]
            )
        elif kind == "fix":
            assert attrs["round_mode"] == "DPU_ROUND"
            layers[alias[name]] = replace(layers[alias[name]], fix_point=attrs["fix_point"])
        elif kind == "relu":
            layers[alias[name]] = replace(layers[alias[name]], relu=True)
        elif kind in OPS:
            window = attrs.get("kernel", [1])[0], int(attrs.get("stride", attrs.get("scale", [1]))[0])
            shape, relu = (tensor.dims[3], tensor.dims[1]), attrs.get("nonlinear") == "RELU"
            layers[name] = Layer(
                name, OPS[kind], tuple(given.get("input", ())), *shape, *window, relu, fix_point
            )
            if "weights" in given:
                (values, point), biases[name] = constants[given["weights"][0]], constants[given["bias"][0]]
                values = {"depthwise": values.swapaxes(0, 3), "deconv": values[:, ::-1, ::-1]}.get(
                    OPS[kind], values
                )
                weights[name] = Fixed(values, point)
    return IntegerGraph(Graph(list(layers.values())), weights, biases)


def test_the_numpy_model_and_onnx_both_equal_amds_outputs(data):
    model = read_xmodel(data / "dpu/yolox_nano_416_b1024_with_consts.xmodel")
    golden = dict(np.load(data / "dpu/yolox_nano_416_golden.npz"))
    for outputs in (dpu_oracle.run(model, golden["input"]).values(), OnnxEngine(model).run(golden["input"])):
        assert sorted(values.shape[1] for values in outputs) == [13, 26, 52]
        assert all(np.array_equal(values, golden[f"out{values.shape[1]}"]) for values in outputs)
    assert dpu.problems(model) == []  # AMD's compiler made it one subgraph


@pytest.mark.parametrize("profile", ["default", "paper"])
@pytest.mark.parametrize("task", ["detector", "segmenter"])
def test_xir_reads_the_export_back_whole(task, profile, tmp_path):
    irispole("model", "export", task, "--profile", profile, "--out", tmp_path / "net.xmodel")
    model, back = (
        IntegerGraph.from_bundle(Bundle.read(shipped(task, profile))),
        read_xmodel(tmp_path / "net.xmodel"),
    )
    assert set(back.graph) == set(model.graph)
    for ours, theirs in ((model.weights, back.weights), (model.biases, back.biases)):
        for name, (values, fix_point) in ours.items():
            assert np.array_equal(theirs[name].values, values)
            assert theirs[name].fix_point == fix_point


def test_compile_bundles_one_dpu_subgraph_and_refuses_anything_else(data, tmp_path):
    """The stand-in for vai_c_xir answers with whichever file it is given as arch.json."""
    (tmp_path / "compiler.sh").write_text('cp "$4" "$6/$8.xmodel"')
    amds, uncompiled = data / "dpu/yolox_nano_416_b1024.xmodel", tmp_path / "plain.xmodel"
    irispole("model", "export", "detector", "--out", uncompiled)
    command = "model", "compile", "detector", "--out", tmp_path / "out", "--compiler"
    assert "not on the PATH" in irispole(*command, "no-such-compiler", "--arch", amds, status=2).stderr
    assert (
        "0 DPU subgraphs"
        in irispole(*command, f"sh {tmp_path}/compiler.sh", "--arch", uncompiled, status=1).stderr
    )
    irispole(*command, f"sh {tmp_path}/compiler.sh", "--arch", amds)
    assert Bundle.read(tmp_path / "out").files[XMODEL_FILE] == amds.read_bytes()


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the saturating kernels are x86's")
def test_onnx_is_exact_on_a_processor_without_vnni():
    qemu = shutil.which("qemu-x86_64") or pytest.skip("qemu-x86_64 is missing: apt-get install qemu-user")
    tests = Path(__file__).parents[1] / "sim/test_exactness.py"
    chosen = "extreme or (halves and 14) or (shipped and segmenter and default)"
    command = [qemu, "-cpu", "Haswell", sys.executable, "-m", "pytest", tests, "-k", chosen]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "4 passed" in result.stdout, result.stdout
