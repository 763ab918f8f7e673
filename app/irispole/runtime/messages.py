"""What detectd tells segmentd, as MessagePack. docs/formats.md describes the fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_type_hints

import msgpack
import msgspec
import numpy as np

from irispole.core.geometry import Circle, Placement
from irispole.core.schema import between, checked
from irispole.core.values import MOST_CROP_PX, SIDES, Crop, Sighting

VERSION = 2
MOST_BYTES = MOST_CROP_PX**2 + 8192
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
_SightingRow = tuple[tuple(get_type_hints(Sighting).values())]  # type: ignore[misc,valid-type]


class _Header(msgspec.Struct, array_like=True):
    version: int
    kind: Literal["eye", "tick", "end"]
    stream: str
    sequence: int


class _PackedTick(_Header):
    frame: int


class _PackedEye(_Header):
    sighting: _SightingRow
    geometry: tuple[_Coordinate, _Coordinate, _Scale, _Coordinate, _Coordinate, _Radius]
    shape: tuple[_Length, _Length]
    pixels: bytes

    def unpacked(self) -> SharpEye:
        sighting = Sighting(*self.sighting)
        if sighting.side not in SIDES:
            raise ValueError(f"{sighting.side!r} is not a side")
        pixels = np.frombuffer(self.pixels, np.uint8).reshape(self.shape)
        crop = Crop(pixels, Placement(*self.geometry[:3]), Circle(*self.geometry[3:]))
        return SharpEye(sighting, crop)


def encode(message: Message, sequence: int) -> bytes:
    """`sequence` is how many eyes were sent before, so that a gap shows a loss."""
    body: list[Any] = []
    match message:
        case SharpEye(sighting, Crop(pixels, placement, iris)):
            geometry = [float(value) for value in (*vars(placement).values(), *iris)]
            body = [[*vars(sighting).values()], geometry, pixels.shape, pixels.tobytes()]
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
