"""A network as data. Training, the integer model and every export interpret this one description."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from irispole.vision.resample import INPUT_FIX_POINT

WEIGHTED = ("conv", "depthwise", "deconv")
MOVING = ("maxpool", "upsample", "concat")  # they move values and keep their scale


@dataclass(frozen=True)
class Layer:
    """One operation, and the tensor that it writes."""

    name: str
    op: str  # "input", "add", or one of WEIGHTED or MOVING
    inputs: tuple[str, ...]
    channels: int
    size_px: int  # rows
    kernel: int = 1
    stride: int = 1
    relu: bool = False
    # A real value is integer * 2**-fix_point. Quantisation chooses those left as None.
    fix_point: int | None = None
    aspect: int = 1  # columns for each row

    @property
    def columns(self) -> int:
        return self.size_px * self.aspect

    @property
    def padding(self) -> int:
        return 0 if self.op == "deconv" else (self.kernel - 1) // 2


class Graph:
    """Layers in the order that they run. Those that nothing reads are the outputs."""

    def __init__(self, layers: list[Layer]) -> None:
        self._layers = {layer.name: layer for layer in layers}

    @classmethod
    def with_input(cls, size_px: int, channels: int = 1, aspect: int = 1) -> Graph:
        return cls(
            [Layer("pixels", "input", (), channels, size_px, fix_point=INPUT_FIX_POINT, aspect=aspect)]
        )

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._layers.values())

    def __getitem__(self, name: str) -> Layer:
        return self._layers[name]

    @property
    def input(self) -> Layer:
        return next(iter(self))

    @property
    def outputs(self) -> list[Layer]:
        read = {name for layer in self for name in layer.inputs}
        return [layer for layer in self if layer.name not in read]

    def source(self, layer: Layer) -> Layer:
        return self[layer.inputs[0]]

    def weight_shape(self, layer: Layer) -> tuple[int, int, int, int]:
        """Output channels, rows, columns, input channels."""
        depth = 1 if layer.op == "depthwise" else self.source(layer).channels
        return layer.channels, layer.kernel, layer.kernel, depth

    def conv(self, x: Layer, channels: int, kernel: int = 3, stride: int = 1) -> Layer:
        return self._append("conv", [x], channels, x.size_px // stride, kernel, stride, relu=True)

    def depthwise(self, x: Layer, stride: int = 1) -> Layer:
        return self._append("depthwise", [x], x.channels, x.size_px // stride, 3, stride, relu=True)

    def deconv(self, x: Layer, channels: int) -> Layer:
        return self._append("deconv", [x], channels, x.size_px * 2, 2, 2)

    def maxpool(self, x: Layer, kernel: int, stride: int) -> Layer:
        return self._append("maxpool", [x], x.channels, x.size_px // stride, kernel, stride)

    def upsample(self, x: Layer) -> Layer:
        return self._append("upsample", [x], x.channels, x.size_px * 2, stride=2)

    def concat(self, *parts: Layer) -> Layer:
        return self._append("concat", list(parts), sum(part.channels for part in parts), parts[0].size_px)

    def add(self, a: Layer, b: Layer) -> Layer:
        return self._append("add", [a, b], a.channels, a.size_px)

    def head(self, x: Layer, name: str, channels: int, fix_point: int) -> None:
        """An output. Its fix point is set here, because only part of a logit's range matters."""
        self._layers[name] = Layer(
            name, "conv", (x.name,), channels, x.size_px, fix_point=fix_point, aspect=x.aspect
        )

    def _append(
        self,
        op: str,
        inputs: list[Layer],
        channels: int,
        size_px: int,
        kernel: int = 1,
        stride: int = 1,
        relu: bool = False,
    ) -> Layer:
        name = f"{op}{len(self._layers):03}"
        sources = tuple(source.name for source in inputs)
        self._layers[name] = Layer(
            name, op, sources, channels, size_px, kernel, stride, relu, aspect=self.input.aspect
        )
        return self._layers[name]
