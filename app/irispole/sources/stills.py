"""Files of still pictures: an image holds one, and an ISO record may hold several."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from irispole.core.geometry import Gray
from irispole.core.values import UNKNOWN
from irispole.sources import iso_record
from irispole.sources.images import Encoding, is_image, mapped, read_image


class Still(NamedTuple):
    pixels: Gray
    side: str = UNKNOWN
    representation: int | None = None  # its place in an ISO record, from 1


def is_still_file(path: Path) -> bool:
    return is_image(path) or _is_record(path)


def read_stills(path: Path, encoding: Encoding) -> list[Still]:
    if not _is_record(path):
        return [Still(read_image(path, encoding))]
    eyes = iso_record.decode(mapped(path), str(path))
    return [Still(pixels, side, number) for number, (pixels, side) in enumerate(eyes, 1)]


def _is_record(path: Path) -> bool:
    """By its first bytes, since vendors agree on no suffix."""
    if is_image(path) or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(iso_record.MARK)) == iso_record.MARK
    except OSError:
        return path.suffix.lower() == iso_record.SUFFIX  # so that reading it names the fault
