"""The quantised network: the one source of the ONNX file, the XIR graph and the bundle's weights."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from irispole.core.bundle import GRAPH_FILE, Bundle
from irispole.core.errors import MALFORMED, UsageError
from irispole.core.geometry import Floats
from irispole.core.interfaces import Tensor
from irispole_models.networks.graph import WEIGHTED, Graph, Layer

# The DPU allows output shifts to 16. Beyond 14, float32 could no longer round as it does in ONNX.
MOST_OUTPUT_SHIFT = 14
MOST_BIAS_SHIFT = 15


class Fixed(NamedTuple):
    values: NDArray[np.int8]
    fix_point: int

    @property
    def real(self) -> Floats:
        return self.values.astype(np.float32) * 2.0**-self.fix_point


@dataclass(frozen=True)
class IntegerGraph:
    graph: Graph  # every layer has its fix point
    weights: Mapping[str, Fixed]  # by layer, in `Graph.weight_shape`
    biases: Mapping[str, Fixed]

    def fix_point(self, name: str) -> int:
        fix_point = self.graph[name].fix_point
        assert fix_point is not None
        return fix_point

    def tensor(self, layer: Layer) -> Tensor:
        return Tensor(
            layer.name, (1, layer.size_px, layer.columns, layer.channels), self.fix_point(layer.name)
        )

    @property
    def tensors(self) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Its input and its outputs."""
        return self.tensor(self.graph.input), tuple(map(self.tensor, self.graph.outputs))

    @property
    def parameters(self) -> int:
        return sum(fixed.values.size for fixed in (*self.weights.values(), *self.biases.values()))

    def shifts(self, layer: Layer) -> tuple[int, int]:
        """How far the bias moves left to meet the sum of products, and the result right."""
        product = self.fix_point(layer.inputs[0]) + self.weights[layer.name].fix_point
        return product - self.biases[layer.name].fix_point, product - self.fix_point(layer.name)

    def files(self) -> dict[str, bytes]:
        """Its part of a bundle."""
        layers, arrays = [], {}
        for layer in self.graph:
            entry = asdict(layer)
            if layer.op in WEIGHTED:
                for kind, fixed in (("weight", self.weights[layer.name]), ("bias", self.biases[layer.name])):
                    arrays[f"{layer.name}.{kind}"], entry[f"{kind}_fix_point"] = fixed
            layers.append(entry)
        return {GRAPH_FILE: json.dumps(layers, indent=1).encode(), "weights.npz": pack_arrays(arrays)}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> IntegerGraph:
        try:
            return cls._unpacked(bundle)
        except (BadZipFile, EOFError, OSError, *MALFORMED) as error:
            raise UsageError(
                f"the {bundle.task}'s bundle holds no network that can be read: {error!r}"
            ) from None

    @classmethod
    def _unpacked(cls, bundle: Bundle) -> IntegerGraph:
        arrays = unpack_arrays(bundle.files["weights.npz"])
        layers, weights, biases = [], {}, {}
        for entry in json.loads(bundle.files[GRAPH_FILE]):
            name = entry["name"]
            if entry["op"] in WEIGHTED:
                weights[name] = Fixed(arrays[f"{name}.weight"], entry.pop("weight_fix_point"))
                biases[name] = Fixed(arrays[f"{name}.bias"], entry.pop("bias_fix_point"))
            layers.append(Layer(**entry | {"inputs": tuple(entry["inputs"])}))
        return cls(Graph(layers), weights, biases)


def pack_arrays(arrays: Mapping[str, Floats]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Floats]:
    return dict(np.load(io.BytesIO(content)))
