"""Datasets of pictures with `eye` and `iris` boxes, in the YOLO and COCO layouts that Roboflow exports."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Gray
from irispole.core.text import read_text, read_yaml
from irispole.sources.images import image_files, read_image
from irispole.vision.detect import CLASSES, EYE, IRIS
from irispole_models.data.splits import is_split, split_named, split_of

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


def is_face_dataset(root: Path) -> bool:
    return (root / "data.yaml").is_file() or any(_coco_files(root))


def load_faces(root: Path) -> list[FaceEntry]:
    if not is_face_dataset(root):
        raise UsageError(f"{root} is not a dataset of boxes: it has no data.yaml and no *.coco.json")
    entries = list(_yolo(root) if (root / "data.yaml").is_file() else _coco(root))
    if not entries:
        raise UsageError(f"{root} holds no images")
    return entries


def _coco_files(root: Path) -> list[Path]:
    return sorted([*root.glob("*.coco.json"), *root.glob("*/*.coco.json")])


def _class_named(name: object, where: Path) -> int:
    kind = _CLASS_NAMES.get(str(name).strip().lower())
    if kind is None:
        raise UsageError(f"{where}: the class {name!r} is not one of {', '.join(CLASSES)}")
    return kind


def _split(root: Path, image: Path) -> str:
    """Its folder's split. Without one, the part of its name before the first underscore is the subject."""
    folder = next((part for part in image.relative_to(root).parts[:-1] if is_split(part)), None)
    return split_named(folder, str(image)) if folder else split_of(image.stem.split("_")[0])


def _yolo(root: Path) -> Iterator[FaceEntry]:
    description = read_yaml(root / "data.yaml")
    names = description.get("names") if isinstance(description, dict) else None
    if not isinstance(names, list | dict):
        raise UsageError(f"{root / 'data.yaml'}: 'names' must list the classes")
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    kinds = {float(number): _class_named(name, root / "data.yaml") for number, name in numbered}
    for image in image_files(root, recursive=True):
        parts = image.relative_to(root).parts
        if "images" in parts:
            file = root.joinpath(*("labels" if part == "images" else part for part in parts)).with_suffix(
                ".txt"
            )
            # By the format's convention, a picture with no label file shows nothing.
            lines = read_text(file).splitlines() if file.is_file() else []
            labels = (
                _yolo_label(line, kinds, f"{file}, line {n}")
                for n, line in enumerate(lines, 1)
                if line.strip()
            )
            yield FaceEntry(image, _split(root, image), tuple(labels))


def _yolo_label(line: str, kinds: dict[float, int], where: str) -> tuple[int, Box]:
    try:
        number, *values = map(float, line.replace(",", ".").split())
    except ValueError:
        raise UsageError(f"{where}: expected numbers, found {line.strip()!r}") from None
    if number not in kinds:
        raise UsageError(f"{where}: data.yaml names no class {number:g}")
    if len(values) < 4 or len(values) % 2 or not all(-0.5 <= value <= 1.5 for value in values):
        raise UsageError(f"{where}: expected 'class x y width height', as fractions of the picture")
    xs, ys = values[::2], values[1::2]  # more than four values are a polygon
    box = Box.around(*values) if len(values) == 4 else Box(min(xs), min(ys), max(xs), max(ys))
    if box.width <= 0 or box.height <= 0:
        raise UsageError(f"{where}: the box is empty")
    return kinds[number], box


def _coco(root: Path) -> Iterator[FaceEntry]:
    for file in _coco_files(root):
        try:
            content = json.loads(read_text(file))
            names = {category["id"]: category["name"] for category in content["categories"]}
            images = {image["id"]: image for image in content["images"]}
            labels: dict[object, list[tuple[int, Box]]] = {number: [] for number in images}
            for note in content["annotations"]:  # Roboflow adds a parent category that nothing uses
                x, y, width, height = map(float, note["bbox"])
                columns, rows = (images[note["image_id"]][size] for size in ("width", "height"))
                box = Box(x / columns, y / rows, (x + width) / columns, (y + height) / rows)
                if not all(-0.5 <= edge <= 1.5 for edge in box) or min(width, height) <= 0:
                    raise UsageError(f"{file}: the box {note['bbox']} is empty or far outside its picture")
                labels[note["image_id"]].append((_class_named(names[note["category_id"]], file), box))
            paths = {number: file.parent / image["file_name"] for number, image in images.items()}
        except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
            raise UsageError(f"{file} is not a COCO annotation file: {error!r}") from None
        for number, path in paths.items():
            if not path.is_file():
                raise UsageError(f"{file}: the image {path} is missing")
            yield FaceEntry(path, _split(root, path), tuple(labels[number]))
