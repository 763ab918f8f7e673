"""Iris image records of ISO/IEC 19794-6:2011, in which vendors exchange people.

The layout follows NIST's libbiomeval and MOSIP's bio-utils. The standard's own text was not to hand.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from irispole.core.errors import UnreadableError
from irispole.core.geometry import Circle, Gray, Ints
from irispole.core.values import LEFT, RIGHT, UNKNOWN
from irispole.sources.images import png, to_gray

MARK, SUFFIX = b"IIR\0", ".iso"
MOST_EYES = 64
_VERSION = b"020\0"
_SIDES = (UNKNOWN, RIGHT, LEFT)  # by their codes
_CROPPED = 3
_RAW, _JPEG_2000, _PNG = 2, 10, 14
_UPRIGHT, _FLIPPED = 1, 2  # in two bits for left and right, and the next two for top and bottom
_UNDEFINED_ANGLE = 0xFFFF
_UNKNOWN_TIME = b"\xff" * 9

_GENERAL = struct.Struct(">4s4sIHBB")  # mark, version, length, representations, certified, sides known
_CAPTURE = struct.Struct(">I9sBHHB")  # length, time, technology, vendor, device, quality blocks
_QUALITY_BLOCK_BYTES = 5
_IMAGE = struct.Struct(">HBBBBHHBHHH12sI")


class _Image(NamedTuple):
    """What stands between a representation's quality blocks and its pixels."""

    number: int
    side: int
    kind: int
    format: int
    properties: int
    columns: int
    rows: int
    bit_depth: int
    range_mm: int
    roll: int
    roll_doubt: int
    iris: bytes  # the least and greatest of its x, y and diameter
    length: int


def encode(cropped: Gray, iris: Circle, side: str) -> bytes:
    """Of one image in ISO's cropped framing. A quality score would need a vendor's registered number."""
    content = png(cropped)
    bounds = (bound(value) for value in (iris.x, iris.y, 2 * iris.r) for bound in (math.floor, math.ceil))
    image = _Image(
        number=1,
        side=_SIDES.index(side),
        kind=_CROPPED,
        format=_PNG,
        properties=_UPRIGHT | _UPRIGHT << 2,
        columns=cropped.shape[1],
        rows=cropped.shape[0],
        bit_depth=8,
        range_mm=0,
        roll=_UNDEFINED_ANGLE,
        roll_doubt=_UNDEFINED_ANGLE,
        iris=struct.pack(">6H", *bounds),
        length=len(content),
    )
    length = _CAPTURE.size + _IMAGE.size + len(content)
    general = _GENERAL.pack(MARK, _VERSION, _GENERAL.size + length, 1, 0, side != UNKNOWN)
    return general + _CAPTURE.pack(length, _UNKNOWN_TIME, 0, 0, 0, 0) + _IMAGE.pack(*image) + content


def decode(data: Ints, name: str) -> list[tuple[Gray, str]]:
    """Each image, upright, with its side."""
    try:
        return [(_pixels(image, content, name), _SIDES[image.side]) for image, content in _images(data, name)]
    except struct.error:
        raise UnreadableError(f"{name}: the ISO record is cut short") from None


def _images(data: Ints, name: str) -> Iterator[tuple[_Image, Ints]]:
    """By the images' own lengths, since some writers get the others wrong."""
    _, version, _, count, _, _ = _GENERAL.unpack_from(data.data)
    if version != _VERSION:
        edition = "is of 2005" if version == b"010\0" else "is not known"
        raise UnreadableError(f"{name}: this ISO record's edition {edition}; only 19794-6:2011 can be read")
    if not 0 < count <= MOST_EYES:
        raise UnreadableError(
            f"{name}: the ISO record states {count} images, and 1 to {MOST_EYES} can be read"
        )
    offset = _GENERAL.size
    for _ in range(count):
        *_, quality_blocks = _CAPTURE.unpack_from(data.data, offset)
        offset += _CAPTURE.size + quality_blocks * _QUALITY_BLOCK_BYTES
        image = _Image(*_IMAGE.unpack_from(data.data, offset))
        start = offset + _IMAGE.size
        offset = start + image.length
        if offset > len(data):
            raise struct.error
        if image.side >= len(_SIDES) or image.format not in (_RAW, _JPEG_2000, _PNG):
            raise UnreadableError(
                f"{name}: image {image.number} has the eye {image.side} and the format {image.format}, "
                "which are not both in ISO/IEC 19794-6:2011"
            )
        yield image, data[start:offset]


def _pixels(image: _Image, content: Ints, name: str) -> Gray:
    name = f"{name}, image {image.number}"
    pixels = _raw(image, content) if image.format == _RAW else _decompressed(content)
    if pixels is None or pixels.shape[:2] != (image.rows, image.columns):
        raise UnreadableError(
            f"{name}: damaged, or not the {image.columns}x{image.rows} pixels that it states"
        )
    # JPEG 2000 and raw pixels keep the camera's depth, but a PNG's are stretched to 16 bits.
    is_native = image.format != _PNG and 8 < image.bit_depth <= 16
    pixels = to_gray(pixels, image.bit_depth if is_native else 16, name)
    flipped_axes = [axis for axis, shift in ((1, 0), (0, 2)) if image.properties >> shift & 0b11 == _FLIPPED]
    return np.ascontiguousarray(np.flip(pixels, tuple(flipped_axes)))


def _raw(image: _Image, content: Ints) -> Ints | None:
    width = 1 if image.bit_depth <= 8 else 2
    if len(content) != width * image.rows * image.columns:
        return None
    return content.view(f">u{width}").astype(f"u{width}").reshape(image.rows, image.columns)


def _decompressed(content: Ints) -> Ints | None:
    try:
        return cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        return None
