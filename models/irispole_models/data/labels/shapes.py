"""What every labelling tool's files come down to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Floats, Gray, Ints
from irispole.sources.images import MOST_PIXELS

Size = tuple[float, float]  # columns and rows
FRACTIONS: Size = (1, 1)  # the size of any picture, for coordinates that are fractions of it
_SUBPIXEL_BITS = 4
_ELLIPSE_CORNERS = 180


@dataclass(frozen=True)
class Outline:
    points: Floats  # x and y as fractions of the picture, from its corner

    def drawn(self, shape: tuple[int, ...]) -> Gray:
        centres_px = self.points * (shape[1], shape[0]) - 0.5
        corners = np.round(centres_px * 2**_SUBPIXEL_BITS).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (255,), shift=_SUBPIXEL_BITS)


@dataclass(frozen=True)
class Runs:
    """A painted mask, as lengths of pixels that are outside and inside it by turns."""

    lengths: Ints
    shape: tuple[int, int]
    by_column: bool = False
    corner: tuple[int, int] | None = None  # left and top, if it covers only part of the picture

    def __post_init__(self) -> None:
        rows, columns = self.shape
        if not 0 < rows * columns <= MOST_PIXELS or min(self.shape) < 0 or min(self.corner or (0,)) < 0:
            raise ValueError(f"a mask cannot be {columns}x{rows} pixels at {self.corner or (0, 0)}")
        if self.lengths.sum() != rows * columns or self.lengths.min() < 0:
            raise ValueError(f"a mask's runs do not add up to its {columns}x{rows} pixels")

    @classmethod
    def of(cls, mask: Gray, by_column: bool = False) -> Runs:
        inside = mask.ravel("F" if by_column else "C") > 0
        changes = np.flatnonzero(np.diff(inside, prepend=False))
        return cls(np.diff([0, *changes, inside.size]), (mask.shape[0], mask.shape[1]), by_column)

    def drawn(self, shape: tuple[int, ...]) -> Gray:
        """Raises ValueError if it was painted on a picture of another size."""
        rows, columns = self.shape
        levels = np.resize(np.array([0, 255], np.uint8), len(self.lengths))
        patch = np.repeat(levels, self.lengths).reshape(self.shape, order="F" if self.by_column else "C")
        left, top = self.corner or (0, 0)
        below, beside = shape[0] - top - rows, shape[1] - left - columns
        if min(below, beside) < 0 or (self.corner is None and (below or beside)):
            raise ValueError(f"its mask is {left + columns}x{top + rows}")
        return np.pad(patch, ((top, below), (left, beside)))


@dataclass(frozen=True)
class Shape:
    label: str
    box: Box | None  # as fractions of the picture, from its corner
    region: Outline | Runs | None = None

    @classmethod
    def boxed(cls, label: str, box: Box, size: Size) -> Shape:
        columns, rows = size
        scaled = Box(box.x0 / columns, box.y0 / rows, box.x1 / columns, box.y1 / rows)
        if not all(-0.5 <= edge <= 1.5 for edge in scaled):
            raise ValueError(f"the {label} at {box.x:g}, {box.y:g} is far outside its picture")
        if box.width <= 0 or box.height <= 0:
            raise ValueError(f"the box of the {label} at {box.x:g}, {box.y:g} is empty")
        return cls(label, scaled)

    @classmethod
    def outlined(cls, label: str, points: Floats | Sequence[float], size: Size) -> Shape:
        pairs = np.reshape(np.asarray(points, float), (-1, 2))
        return cls(label, cls.boxed(label, bounds(pairs), size).box, Outline(pairs / size))


@dataclass(frozen=True)
class LabelledPicture:
    image: Path
    shapes: tuple[Shape, ...]
    source: Path  # the file that holds its shapes
    split: str | None = None  # if that file states one


def bounds(points: Floats) -> Box:
    return Box(*map(float, points.min(axis=0)), *map(float, points.max(axis=0)))


def corners(box: Box) -> Floats:
    return np.array([(box.x0, box.y0), (box.x1, box.y0), (box.x1, box.y1), (box.x0, box.y1)])


def ellipse(x: float, y: float, x_radius: float, y_radius: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    return np.column_stack([x + x_radius * np.cos(angles), y + y_radius * np.sin(angles)])


def turned(points: Floats, about: tuple[float, float], clockwise_degrees: float) -> Floats:
    return cv2.transform(points[None], cv2.getRotationMatrix2D(about, -clockwise_degrees, 1))[0]


def class_name(name: object) -> str:
    return str(name).strip().lower()


def not_readable(file: Path | str, kind: str, error: Exception) -> UsageError:
    reason = f"{error} is missing" if isinstance(error, KeyError) else error
    return UsageError(f"{file} cannot be read as {kind}: {reason}")
