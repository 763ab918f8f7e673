"""Datasets of pictures with `eye` and `iris` boxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Gray
from irispole.sources.images import read_image
from irispole.vision.detect import CLASSES, EYE, IRIS
from irispole_models.data.labels.find import LAYOUTS, read_pictures, root_of
from irispole_models.data.labels.shapes import LabelledPicture
from irispole_models.data.names import anonymous_recording, carried_subject, plain_names
from irispole_models.data.splits import StatedSplits, split_of, splits_by_subject

_CLASS_NAMES = {"eye": EYE, "eyes": EYE, "iris": IRIS, "iris/pupil": IRIS, "iris-pupil": IRIS}


@dataclass(frozen=True)
class Face:
    """A picture and its boxes. With none, it shows no eye."""

    image: Gray
    eyes: tuple[Box, ...] = ()
    irises: tuple[Box, ...] = ()


@dataclass(frozen=True)
class FaceEntry:
    image: Path
    split: str
    labels: tuple[tuple[int, Box], ...]  # class, and corners as fractions of the picture

    def read(self) -> Face:
        image = read_image(self.image).copy()
        rows, columns = image.shape
        boxes: tuple[list[Box], list[Box]] = [], []
        for kind, (x0, y0, x1, y1) in self.labels:
            boxes[kind].append(Box(x0 * columns - 0.5, y0 * rows - 0.5, x1 * columns - 0.5, y1 * rows - 0.5))
        return Face(image, tuple(sorted(boxes[EYE])), tuple(sorted(boxes[IRIS])))


def is_face_dataset(path: Path) -> bool:
    """Rather than a dataset of masks, or pictures with no labels."""
    pictures = read_pictures(path)
    return bool(pictures) and not shows_masks(pictures)


def shows_masks(pictures: Sequence[LabelledPicture]) -> bool:
    """Regions are masks, unless some are of eyes: then they were drawn for their boxes."""
    shapes = [shape for picture in pictures for shape in picture.shapes]
    has_eyes = any(_CLASS_NAMES.get(shape.label) == EYE for shape in shapes)
    return not has_eyes and any(shape.region for shape in shapes)


def load_faces(path: Path) -> list[FaceEntry]:
    pictures = read_pictures(path)
    if not pictures:
        raise UsageError(f"{path} is not a dataset of boxes in {LAYOUTS}")
    splits = _splits(pictures, StatedSplits(root_of(path)))
    return [FaceEntry(picture.image, splits[picture.image], _labels(picture)) for picture in pictures]


def _labels(picture: LabelledPicture) -> tuple[tuple[int, Box], ...]:
    for shape in picture.shapes:
        if shape.label not in _CLASS_NAMES:
            raise UsageError(
                f"{picture.source}: the class {shape.label!r} is not one of {', '.join(CLASSES)}"
            )
    boxes = tuple((_CLASS_NAMES[shape.label], shape.box) for shape in picture.shapes if shape.box)
    if {shape.label for shape in picture.shapes} != {shape.label for shape in picture.shapes if shape.box}:
        raise UsageError(f"{picture.source}: {picture.image.name} has a painted mask where a box is needed")
    return boxes


def _splits(pictures: Sequence[LabelledPicture], stated: StatedSplits) -> dict[Path, str]:
    splits = {picture.image: picture.split or stated.of(picture.image) for picture in pictures}
    carried = {image: subject for image in splits if (subject := carried_subject(image.stem))}
    by_subject = splits_by_subject(list(carried.values()), [splits[image] for image in carried])
    splits |= zip(carried, by_subject, strict=True)
    named = zip(splits, plain_names([image.stem for image in splits]), strict=True)
    return {image: splits[image] or _unstated_split(name) for image, name in named}


def _unstated_split(stem: str) -> str:
    """The part of a name before the first underscore is the subject. If nobody can tell, none is held out."""
    return "train" if anonymous_recording(stem) else split_of(stem.split("_")[0])
