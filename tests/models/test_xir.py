"""Against AMD's own library, and AMD's own outputs."""

import json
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


# Stands in for vai_c_xir. Its arch.json names the layers that it leaves to the CPU.
COMPILER = """
import json, sys, xir
_, _, source, _, arch, _, folder, _, name = sys.argv
graph, on_cpu = xir.Graph.deserialize(source), ("pixels", *json.load(open(arch)))
for op in graph.get_ops():
    op.get_output_tensor().set_attr("fix_point", 0)
root = graph.get_root_subgraph()
root.create_child_subgraph()
parts = {part for part in root.get_children() if not next(iter(part.get_ops())).get_name().startswith(on_cpu)}
root.merge_children(parts).set_attr("device", "DPU")
graph.serialize(f"{folder}/{name}.xmodel")
"""


def test_compile_bundles_only_what_the_pole_would_run(data, tmp_path):
    (tmp_path / "compiler.py").write_text(COMPILER)
    (tmp_path / "copy.sh").write_text('cp "$4" "$6/$8.xmodel"')  # answers with its arch.json
    partition, copy = f"{sys.executable} {tmp_path}/compiler.py", f"sh {tmp_path}/copy.sh"
    arch, out, plain = (tmp_path / name for name in ("arch.json", "out", "plain.xmodel"))

    def compile_with(compiler, arch, status):
        options = "--out", out, "--compiler", compiler, "--arch", arch
        return irispole("model", "compile", "segmenter", *options, status=status).stderr

    irispole("model", "export", "segmenter", "--out", plain)
    assert "not on the PATH" in compile_with("no-such-compiler", plain, 2)
    assert "0 DPU subgraphs" in compile_with(copy, plain, 1)
    assert "of another network" in compile_with(copy, data / "dpu/yolox_nano_416_b1024.xmodel", 1)
    *_, head = IntegerGraph.from_bundle(Bundle.read(shipped("segmenter", "default"))).graph
    arch.write_text(json.dumps([head.name]))
    assert f"left layers to the CPU: the DPU should have {head.name}" in compile_with(partition, arch, 1)
    assert not out.exists()

    arch.write_text("[]")
    compile_with(partition, arch, 0)
    assert XMODEL_FILE in Bundle.read(out).files


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the saturating kernels are x86's")
def test_onnx_is_exact_on_a_processor_without_vnni():
    qemu = shutil.which("qemu-x86_64") or pytest.skip("qemu-x86_64 is missing: apt-get install qemu-user")
    tests = Path(__file__).parents[1] / "sim/test_exactness.py"
    chosen = "extreme or (halves and 14) or (shipped and segmenter and default)"
    command = [qemu, "-cpu", "Haswell", sys.executable, "-m", "pytest", tests, "-k", chosen]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "4 passed" in result.stdout, result.stdout
