"""What detectd tells segmentd, as MessagePack. docs/formats.md describes the fields."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_type_hints

import msgpack
import msgspec
import numpy as np

from irispole.core.geometry import Circle, Placement
from irispole.core.schema import between, checked
from irispole.core.values import MOST_CROP_PX, SIDES, SURROUND_PX, Crop, Sighting

VERSION = 2
MOST_BYTES = MOST_CROP_PX**2 + math.prod(SURROUND_PX) + 8192
_MOST_COORDINATE = 1e6


@dataclass(frozen=True)
class SharpEye:
    sighting: Sighting
    crop: Crop

    @property
    def stream(self) -> str:
        return self.sighting.stream


@dataclass(frozen=True)
class Tick:
    """Every eye of `frame` has been sent."""

    stream: str
    frame: int


@dataclass(frozen=True)
class End:
    """There is no more input."""

    stream: str


Message = SharpEye | Tick | End
_KINDS = {SharpEye: "eye", Tick: "tick", End: "end"}


class MalformedError(ValueError):
    pass


_Coordinate = Annotated[float, between(-_MOST_COORDINATE, _MOST_COORDINATE)]
_Scale = Annotated[float, msgspec.Meta(gt=0, le=_MOST_COORDINATE)]
_Radius = Annotated[float, msgspec.Meta(gt=0, lt=MOST_CROP_PX)]
_Length = Annotated[int, between(1, MOST_CROP_PX)]
_SurroundLength = Annotated[int, between(1, max(SURROUND_PX))]
_Geometry = tuple[_Coordinate, _Coordinate, _Scale, _Coordinate, _Coordinate, _Radius]
_SightingRow = tuple[tuple(get_type_hints(Sighting).values())]  # type: ignore[misc,valid-type]


class _Header(msgspec.Struct, array_like=True):
    version: int
    kind: Literal["eye", "tick", "end"]
    stream: str
    sequence: int


class _PackedTick(_Header):
    frame: int


class _PackedSurround(msgspec.Struct, array_like=True):
    geometry: _Geometry
    shape: tuple[_SurroundLength, _SurroundLength]
    pixels: bytes


class _PackedEye(_Header):
    sighting: _SightingRow  # type: ignore[valid-type]
    geometry: _Geometry
    shape: tuple[_Length, _Length]
    pixels: bytes
    surround: _PackedSurround | None = None

    def unpacked(self) -> SharpEye:
        sighting = Sighting(*self.sighting)
        if sighting.side not in SIDES:
            raise ValueError(f"{sighting.side!r} is not a side")
        return SharpEye(sighting, _unpacked(self, _unpacked(self.surround) if self.surround else None))


def _unpacked(packed: _PackedEye | _PackedSurround, surround: Crop | None = None) -> Crop:
    pixels = np.frombuffer(packed.pixels, np.uint8).reshape(packed.shape)
    return Crop(pixels, Placement(*packed.geometry[:3]), Circle(*packed.geometry[3:]), surround)


def _packed(crop: Crop) -> list[Any]:
    geometry = [float(value) for value in (*vars(crop.placement).values(), *crop.iris)]
    fields = [geometry, crop.pixels.shape, crop.pixels.tobytes()]
    return [*fields, _packed(crop.surround)] if crop.surround else fields


def encode(message: Message, sequence: int) -> bytes:
    """`sequence` is how many eyes were sent before, so that a gap shows a loss."""
    body: list[Any] = []
    match message:
        case SharpEye(sighting, crop):
            body = [[*vars(sighting).values()], *_packed(crop)]
        case Tick(_, frame):
            body = [frame]
    # File names need not be valid Unicode.
    fields = [VERSION, _KINDS[type(message)], message.stream, sequence, *body]
    return bytes(msgpack.packb(fields, unicode_errors="surrogateescape"))


def decode(data: bytes) -> tuple[Message, int]:
    try:
        fields = msgpack.unpackb(data, max_array_len=16, max_map_len=0, unicode_errors="surrogateescape")
        header = checked(fields, _Header)
        if header.version != VERSION:
            raise ValueError(f"version {header.version}, where {VERSION} is expected")
        if header.kind == "eye":
            return checked(fields, _PackedEye).unpacked(), header.sequence
        if header.kind == "tick":
            return Tick(header.stream, checked(fields, _PackedTick).frame), header.sequence
        return End(header.stream), header.sequence
    except (ValueError, msgpack.UnpackException) as error:
        raise MalformedError(str(error)) from None
