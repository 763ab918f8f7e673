"""What detectd tells segmentd, as MessagePack. docs/formats.md describes the fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, get_type_hints

import msgpack
import numpy as np

from irispole.core.geometry import Circle, Placement
from irispole.core.values import MOST_CROP_PX, SIDES, Crop, Sighting

VERSION = 1
MOST_BYTES = MOST_CROP_PX**2 + 8192
_SIGHTING_TYPES = tuple(get_type_hints(Sighting).values())
_MOST_COORDINATE = 1e6


@dataclass(frozen=True)
class SharpEye:
    stream: str  # new for each recording, and each time that detectd starts
    sighting: Sighting
    crop: Crop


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


def encode(message: Message, sequence: int) -> bytes:
    """`sequence` is how many eyes were sent before, so that a gap shows a loss."""
    body: list[Any] = []
    match message:
        case SharpEye(_, sighting, Crop(pixels, placement, iris)):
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
    except (ValueError, msgpack.UnpackException) as error:
        raise MalformedError(f"not MessagePack: {error}") from None
    match fields:
        case [int(version), *_] if version != VERSION:
            raise MalformedError(f"version {version}, where {VERSION} is expected")
        case [int(), "end", str(stream), int(sequence)]:
            return End(stream), sequence
        case [int(), "tick", str(stream), int(sequence), int(frame)]:
            return Tick(stream, frame), sequence
        case [
            int(),
            "eye",
            str(stream),
            int(sequence),
            list(seen),
            list(geometry),
            [int(rows), int(columns)],
            bytes(pixels),
        ]:
            return SharpEye(stream, _sighting(seen), _crop(geometry, rows, columns, pixels)), sequence
    raise MalformedError("not an eye, a tick or an end")


def _sighting(fields: list[Any]) -> Sighting:
    if tuple(map(type, fields)) != _SIGHTING_TYPES or Sighting(*fields).side not in SIDES:
        raise MalformedError("a bad sighting")
    return Sighting(*fields)


def _crop(geometry: list[Any], rows: int, columns: int, pixels: bytes) -> Crop:
    if len(geometry) != 6 or not all(isinstance(v, float) and abs(v) < _MOST_COORDINATE for v in geometry):
        raise MalformedError("bad geometry")
    placement, iris = Placement(*geometry[:3]), Circle(*geometry[3:])
    if not (0 < rows <= MOST_CROP_PX and 0 < columns <= MOST_CROP_PX and len(pixels) == rows * columns):
        raise MalformedError("a bad crop size")
    if not (placement.scale > 0 and 0 < iris.r < MOST_CROP_PX):
        raise MalformedError("bad geometry")
    return Crop(np.frombuffer(pixels, np.uint8).reshape(rows, columns), placement, iris)
