"""A results folder's images, made small enough for a page."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from irispole.core.errors import UnreadableError
from irispole.core.geometry import Circle, Gray
from irispole.operate.page import data_uri, sketch
from irispole.results.folder import THUMBNAILS
from irispole.results.reader import EyeLine, FrameLine
from irispole.sources.images import jpeg, read_image

_CROP_WIDTH_PX = 320
_UNUSABLE_BGR = 50, 50, 150


def frame_sketch(folder: Path, line: FrameLine) -> dict[str, Any]:
    offset, length = line.thumbnail
    with (folder / THUMBNAILS).open("rb") as file:
        file.seek(offset)
        return sketch(line.shape, file.read(length), map(vars, line.candidates))


@dataclass(frozen=True)
class PicturedEye:
    """What eye.html draws, in the crop's own pixels."""

    line: EyeLine
    size: tuple[int, int]
    crop: str
    mask: str
    circles: list[Circle]
    pattern: str

    @classmethod
    def of(cls, folder: Path, line: EyeLine) -> PicturedEye:
        if not (line.crop and line.crop_placement):
            raise UnreadableError(f"{folder} has no crop of frame {line.frame}")
        crop, to_crop = read_image(folder / line.crop), line.crop_placement.inverse()
        rows, columns = crop.shape
        width = min(_CROP_WIDTH_PX, columns)
        small = cv2.resize(crop, (width, max(rows * width // columns, 1)), interpolation=cv2.INTER_LINEAR)
        mask = _outline(read_image(folder / line.crop_mask)) if line.crop_mask else ""
        circles = [to_crop.circle(found.circle) for found in (line.iris, line.pupil) if found]
        return cls(line, (columns, rows), data_uri(jpeg(small)), mask, circles, _pattern(folder, line))

    @property
    def size_bytes(self) -> int:
        return len(self.crop) + len(self.mask) + len(self.pattern)


def _pattern(folder: Path, line: EyeLine) -> str:
    if not (line.pattern and line.pattern_mask):
        return ""
    pattern = cv2.cvtColor(read_image(folder / line.pattern), cv2.COLOR_GRAY2BGR)
    unusable = read_image(folder / line.pattern_mask) == 0
    pattern[unusable] = pattern[unusable] // 3 + _UNUSABLE_BGR
    return data_uri(jpeg(pattern, 85))


def _outline(mask: Gray) -> str:
    """As an SVG path."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(contour, 1.0, closed=True).ravel() for contour in contours)
    return "".join(f"M{' '.join(map(str, points))}Z" for points in corners)
