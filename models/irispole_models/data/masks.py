"""Masks of the visible iris, from the images and shapes that labelling tools save."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Gray, Ints
from irispole.core.tables import read_table, whole_number
from irispole.core.text import read_text
from irispole.sources.images import Encoding, decode
from irispole_models.data.labels.shapes import LabelledPicture, class_name

Colour = tuple[int, ...]  # red, green and blue; a grey level is all three
IRIS, PUPIL = "iris", "pupil"
_AROUND_THE_IRIS = ("background", "sclera")
_VOC_BORDER: Colour = (224, 224, 192)
_MOST_CLASSES = 8  # more levels than this are one class with soft edges, or saved as JPEG
_LEAST_CLASS_SHARE = 0.01  # of the marked area


@dataclass(frozen=True)
class Legend:
    """What the colours of a dataset's masks mean."""

    file: Path
    names: Mapping[Colour, str]

    @classmethod
    def find(cls, folders: Sequence[Path]) -> Legend | None:
        """CVAT's labelmap.txt or Roboflow's _classes.csv, from the first folder that has either."""
        for folder in folders:
            if (file := folder / "labelmap.txt").is_file():
                lines = (line.strip() for line in read_text(file).splitlines())
                fields = [line.split(":") for line in lines if ":" in line and not line.startswith("#")]
                named = [(colour or _voc_colour(n), name) for n, (name, colour, *_) in enumerate(fields)]
            elif (file := folder / "_classes.csv").is_file():
                named = [
                    (row["pixel value"], row["class"]) for row in read_table(file, ["pixel value", "class"])
                ]
            else:
                continue
            return cls(file, {_colour(colour, file): class_name(name) for colour, name in named if colour})
        return None

    def iris_colours(self) -> list[Colour]:
        marked = {
            colour: name for colour, name in self.names.items() if name not in (*_AROUND_THE_IRIS, PUPIL)
        }
        colours = [colour for colour, name in marked.items() if name == IRIS or len(marked) == 1]
        if not colours:
            raise UsageError(
                f"{self.file}: none of its classes ({', '.join(self.names.values())}) is {IRIS!r}"
            )
        return colours


def _voc_colour(index: int) -> str:
    """Of a class that states none. The index's bits are dealt to red, green and blue, from their top bits."""
    levels = (sum((index >> (3 * n + channel) & 1) << (7 - n) for n in range(8)) for channel in range(3))
    return ",".join(map(str, levels))


def _colour(text: str, file: Path) -> Colour:
    levels = [whole_number(level.strip()) for level in text.split(",")]
    if None in levels or len(levels) not in (1, 3):
        raise UsageError(f"{file}: {text!r} is not a grey level such as 1, or a colour such as 128,0,0")
    return tuple(int(level or 0) for level in levels * (3 // len(levels)))


def read_mask(path: Path, legend: Legend | None = None) -> Gray:
    """As 0 and 255, whether the file marks the iris with 255, 1 or a colour."""
    pixels = decode(path, Encoding())
    levels = pixels if pixels.ndim == 2 else pixels.max(axis=2)
    bright = (levels > levels.max() // 2).astype(np.uint8) * 255
    if (
        not legend
        and pixels.ndim == 2
        and np.count_nonzero(levels == levels.max()) == np.count_nonzero(levels)
    ):
        return bright  # the usual mask, of one level
    classes = _classes(pixels)
    if classes is None:
        if _has_middle_class(levels):
            raise UsageError(f"the mask {path} has several classes with blurred levels; save it as PNG")
        return bright
    if legend:
        if strange := classes.keys() - {*legend.names, (0, 0, 0), _VOC_BORDER}:
            raise UsageError(
                f"the mask {path} holds {_written(min(strange))}, which {legend.file} does not name"
            )
        irises = [classes[colour] for colour in legend.iris_colours() if colour in classes]
        return np.bitwise_or.reduce([np.zeros_like(bright), *irises])
    # A class has an inside, which the levels of a smoothed edge have not.
    solid = {c: mask for c, mask in classes.items() if any(c) and cv2.erode(mask, np.ones((3, 3))).any()}
    if len(solid) > 1:
        sizes = " and ".join(f"{_written(c)} ({cv2.countNonZero(mask)} pixels)" for c, mask in solid.items())
        example = "', '".join(f"CLASS:{_written(colour)}" for colour in solid)
        raise UsageError(
            f"the mask {path} has the classes {sizes}: which is the iris? Put a labelmap.txt in the "
            f"dataset's folder with the lines '{example}', with iris, pupil or sclera for CLASS"
        )
    return bright


def _classes(pixels: Ints) -> dict[Colour, Gray] | None:
    """The mask of each colour, or None if there are too many for them to be classes."""
    channels = [pixels] * 3 if pixels.ndim == 2 else [pixels[..., channel] for channel in (2, 1, 0)]
    left, classes = np.ones(pixels.shape[:2], bool), dict[Colour, Gray]()
    while left.any():
        if len(classes) == _MOST_CLASSES:
            return None
        first = np.unravel_index(left.argmax(), left.shape)
        same = np.logical_and.reduce([channel == channel[first] for channel in channels])
        classes[tuple(int(channel[first]) for channel in channels)] = same.astype(np.uint8) * 255
        left &= ~same
    return classes


def _has_middle_class(levels: Ints) -> bool:
    """Whether a broad area is neither dark nor bright. A soft edge is never broad and flat."""
    shares = levels.astype(np.float32) / levels.max()
    flat = cv2.morphologyEx(shares, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)) < 0.1
    middle = np.count_nonzero(flat & (abs(shares - 0.5) < 0.25))
    return bool(middle > _LEAST_CLASS_SHARE * np.count_nonzero(shares > 0.25))


def _written(colour: Colour) -> str:
    return ",".join(map(str, colour[:1] if len(set(colour)) == 1 else colour))


def check_classes(picture: LabelledPicture) -> None:
    for shape in picture.shapes:
        if shape.label not in (IRIS, PUPIL, *_AROUND_THE_IRIS):
            raise UsageError(f"{picture.source}: the class {shape.label!r} is not one of iris, pupil, sclera")


def drawn_mask(picture: LabelledPicture, shape: tuple[int, ...]) -> Gray:
    """A polygon cannot have a hole, so the pupil may be a shape of its own on top of the iris."""
    layers = {IRIS: np.zeros(shape, np.uint8), PUPIL: np.zeros(shape, np.uint8)}
    for each in picture.shapes:
        if each.region and each.label in layers:
            try:
                layers[each.label] |= each.region.drawn(shape)
            except ValueError as error:
                raise UsageError(
                    f"{picture.source}: {picture.image} is {shape[1]}x{shape[0]}, but {error}"
                ) from None
    return cv2.subtract(layers[IRIS], layers[PUPIL])
