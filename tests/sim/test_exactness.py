from dataclasses import replace

import numpy as np
import pytest

from irispole.core.bundle import Bundle
from irispole_models.catalogue import FOLDER, shipped
from irispole_models.engine import OnnxEngine
from irispole_models.networks.graph import Graph
from irispole_models.quant import dpu
from irispole_models.quant.integer import MOST_OUTPUT_SHIFT, Fixed, IntegerGraph
from support import dpu_oracle
from support.command import irispole


def shipped_model(task, profile):
    return IntegerGraph.from_bundle(Bundle.read(shipped(task, profile)))


def assert_exact(model, pixels):
    engine, expected = OnnxEngine(model), dpu_oracle.run(model, pixels)
    for tensor, values in zip(engine.outputs, engine.run(pixels), strict=True):
        assert np.array_equal(values, expected[tensor.name])
    assert max(len(np.unique(values)) for values in expected.values()) > 2


@pytest.mark.parametrize(
    ("task", "profile"), [path.stem.split("-") for path in sorted(FOLDER.glob("*.irismodel"))]
)
def test_each_shipped_model_fits_the_dpu_and_onnx_equals_its_arithmetic(task, profile):
    model = shipped_model(task, profile)
    assert dpu.problems(model) == []
    (_, rows, columns, channels), rng = model.tensors[0].shape, np.random.default_rng(0)
    blotches = np.kron(rng.integers(-140, 140, (rows // 16, columns // 16, channels)), np.ones((16, 16, 1)))
    assert_exact(model, (blotches + rng.normal(0, 8, blotches.shape)).clip(-128, 127).astype(np.int8)[None])


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("shift", range(MOST_OUTPUT_SHIFT + 1))
def test_halves_and_their_neighbours_round_as_the_dpu_does_at_every_shift(shift, relu):
    """Biases put the sums at multiples of a half over the whole range, and pixels step around them."""
    graph = Graph.with_input(16)
    layer = replace(graph.conv(graph.input, 256, kernel=1), relu=relu, fix_point=0)
    graph = Graph([replace(graph.input, fix_point=0), layer])
    weights = np.ones((256, 1, 1, 1), np.int8)
    pixels = np.arange(-128, 128, dtype=np.int8).reshape(1, 16, 16, 1)
    for bias_fix_point in {0, min(1, shift)}:
        bias = Fixed(np.arange(-128, 128, dtype=np.int8), bias_fix_point)
        assert_exact(IntegerGraph(graph, {layer.name: Fixed(weights, shift)}, {layer.name: bias}), pixels)


def test_extreme_products_do_not_saturate():
    graph = Graph.with_input(8)
    first = graph.conv(graph.input, 16)
    graph.head(first, "out", 16, 0)
    graph = Graph([replace(layer, fix_point=0) for layer in graph])
    rng = np.random.default_rng(0)
    weights = {
        name: Fixed(rng.choice(np.int8([-128, 127]), graph.weight_shape(graph[name])), 9)
        for name in (first.name, "out")
    }
    biases = dict.fromkeys(weights, Fixed(np.zeros(16, np.int8), 0))
    assert_exact(IntegerGraph(graph, weights, biases), rng.choice(np.int8([-128, 127]), (1, 8, 8, 1)))


def test_the_default_networks_are_within_their_cycle_budgets():
    def cycles(task, profile):
        return dpu.total_cycles(shipped_model(task, profile).graph)

    assert cycles("segmenter", "default") <= cycles("segmenter", "paper") / 10
    assert cycles("detector", "default") <= cycles("detector", "paper") / 2
    assert (
        f"{dpu.milliseconds(cycles('segmenter', 'paper')):.1f} ms, 12% under"
        in irispole("model", "check", "segmenter").stdout
    )


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("conv002", {"kernel": 17}, "conv002: its kernel is 17"),
        ("conv002", {"op": "sigmoid"}, "conv002: the DPU has no sigmoid"),
        ("conv003", {"fix_point": 30}, "conv003: its output shift"),
        ("concat014", {"fix_point": 9}, "concat014: its inputs and output must share"),
    ],
)
def test_check_names_the_layer_that_does_not_fit(tmp_path, name, change, message):
    model = shipped_model("segmenter", "default")
    graph = Graph([replace(layer, **change) if layer.name == name else layer for layer in model.graph])
    Bundle("segmenter", "default", replace(model, graph=graph).files()).write(tmp_path / "bad")
    assert message in irispole("model", "check", tmp_path / "bad", status=1).stderr
