"""What a B1024 DPU can run as one subgraph, and about how long it takes.

The limits are those of AMD's target description and UG1414. Only AMD's compiler has the last word.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from irispole_models.networks.graph import MOVING, WEIGHTED, Graph, Layer
from irispole_models.quant.integer import MOST_BIAS_SHIFT, MOST_OUTPUT_SHIFT, IntegerGraph

CLOCK_HZ = 150e6
MEASURED_PAPER_UNET_MS = 25.5  # published, on this DPU at this clock
_CHANNELS = 8  # in and out, at once
_CONV_ROWS, _ALU_ROWS = 8, 4  # pixels at once
_BANK_DEPTH = 2048


def problems(model: IntegerGraph) -> list[str]:
    """Each names its layer. With none, the whole network should run on the DPU."""
    found = [f"{layer.name}: {problem}" for layer in model.graph for problem in _layer_problems(model, layer)]
    names = [layer.name for layer in model.graph.outputs]
    clashes = [(a, b) for a in names for b in names if a != b and a in b]
    return found + [
        f"{a}: VART finds outputs by substring, and would confuse it with {b}" for a, b in clashes
    ]


def cycles(graph: Graph, layer: Layer) -> int:
    """Of arithmetic alone: memory traffic is left out, so real times are longer."""
    groups, taps = math.ceil(layer.channels / _CHANNELS), layer.kernel**2
    if layer.op in ("conv", "deconv"):
        taps //= layer.stride**2 if layer.op == "deconv" else 1
        depth = math.ceil(graph.source(layer).channels / _CHANNELS)
        return math.ceil(layer.size_px / _CONV_ROWS) * layer.columns * taps * depth * groups
    if layer.op in ("depthwise", "maxpool", "add", "upsample"):
        return math.ceil(layer.size_px / _ALU_ROWS) * layer.columns * taps * groups
    return 0


def total_cycles(graph: Graph) -> int:
    return sum(cycles(graph, layer) for layer in graph)


def milliseconds(cycle_count: int) -> float:
    return 1000 * cycle_count / CLOCK_HZ


def _layer_problems(model: IntegerGraph, layer: Layer) -> Iterator[str]:
    if layer.op not in ("input", "add", *WEIGHTED, *MOVING):
        yield f"the DPU has no {layer.op} operation, so it would run on the CPU"
        return
    sources = [model.graph[name] for name in layer.inputs]
    dense = layer.op in ("conv", "deconv")
    limits = {"kernel": (layer.kernel, 16 if dense else 256), "stride": (layer.stride, 8 if dense else 256)}
    if layer.op in WEIGHTED:
        limits["number of channels"] = max(layer.channels, sources[0].channels), _BANK_DEPTH
    if dense:
        limits["weight bank depth"] = (
            layer.kernel**2 * math.ceil(sources[0].channels / _CHANNELS),
            _BANK_DEPTH,
        )
    else:
        limits["padding"] = layer.padding, 15
    yield from (
        f"its {name} is {value}; the limit is {most}"
        for name, (value, most) in limits.items()
        if value > most
    )
    if layer.op in WEIGHTED:
        shifts = zip(
            ("bias", "output"), model.shifts(layer), (MOST_BIAS_SHIFT, MOST_OUTPUT_SHIFT), strict=True
        )
        yield from (
            f"its {name} shift is {n}, outside 0 to {most}" for name, n, most in shifts if not 0 <= n <= most
        )
    if layer.op in MOVING and any(source.fix_point != layer.fix_point for source in sources):
        yield "its inputs and output must share one fix point"
