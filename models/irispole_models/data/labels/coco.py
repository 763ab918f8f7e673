"""COCO: one JSON file of boxes, polygons and painted masks."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from irispole.core.geometry import Box
from irispole_models.data.labels.pictures import PictureFinder
from irispole_models.data.labels.shapes import LabelledPicture, Runs, Shape, Size, class_name, not_readable
from irispole_models.data.splits import split_among

_WRITER = "irispole"


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "annotations" in content and "images" in content


def is_ours(content: Mapping[str, Any]) -> bool:
    """Whether `write` made it, and no tool has written it since."""
    return isinstance(content.get("info"), dict) and content["info"].get("contributor") == _WRITER


def read(file: Path, content: Mapping[str, Any], finder: PictureFinder) -> Iterator[LabelledPicture]:
    try:
        labels = {category["id"]: class_name(category["name"]) for category in content["categories"]}
        images = {image["id"]: image for image in content["images"]}
        shapes = defaultdict[object, list[Shape]](list)
        for note in content["annotations"]:
            image = images[note["image_id"]]
            size = float(image["width"]), float(image["height"])
            shapes[note["image_id"]] += _shapes(note, labels[note["category_id"]], size)
        names = {number: str(image["file_name"]) for number, image in images.items()}
    except (KeyError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
        raise not_readable(file, "COCO annotations", error) from None
    for number, name in names.items():
        yield LabelledPicture(finder.find(name, file), tuple(shapes[number]), file, split_among([file.stem]))


def _shapes(note: Mapping[str, Any], label: str, size: Size) -> list[Shape]:
    """The box, and then each piece of the region."""
    region = note.get("segmentation") or []
    if isinstance(region, dict):
        counts = _unpacked(region["counts"]) if isinstance(region["counts"], str) else region["counts"]
        rows, columns = map(int, region["size"])
        runs = Runs(np.array(counts, np.int64), (rows, columns), by_column=True)
        if not runs.lengths[1::2].any():
            return []
        pieces = [Shape(label, None, runs)]
    else:
        pieces = [Shape(label, None, Shape.outlined(label, points, size).region) for points in region]
    x, y, width, height = map(float, note["bbox"])
    return [Shape.boxed(label, Box(x, y, x + width, y + height), size), *pieces]


def _unpacked(text: str) -> list[int]:
    """COCO's compressed runs: signed numbers, five bits to a character with the low bits first."""
    lengths: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        value |= (bits & 0b11111) << shift
        shift += 5
        if not bits & 0b100000:  # the number's last character, whose top bit is its sign
            value -= (1 << shift) if bits & 0b10000 else 0
            # From the fourth on, each is relative to the last run of its own kind.
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = shift = 0
    return lengths


def write(
    root: Path, classes: Sequence[str], pictures: Sequence[LabelledPicture], sizes: Mapping[Path, Size]
) -> None:
    """For pictures in `root/images`: a file for each split, where CVAT looks for it."""
    (root / "annotations").mkdir()
    categories = [{"id": n, "name": name, "supercategory": ""} for n, name in enumerate(classes, 1)]
    for split in {picture.split for picture in pictures} or {None}:
        images: list[dict[str, Any]] = []
        notes: list[dict[str, Any]] = []
        for number, picture in enumerate((each for each in pictures if each.split == split), 1):
            columns, rows = size = sizes[picture.image]
            images.append({"id": number, "file_name": picture.image.name, "width": columns, "height": rows})
            for shape in picture.shapes:
                ids = {
                    "id": len(notes) + 1,
                    "image_id": number,
                    "category_id": classes.index(shape.label) + 1,
                }
                notes.append(ids | _geometry(shape, size))
        info = {"contributor": _WRITER, "description": "Model-labelled"}
        content = {
            "info": info,
            "licenses": [],
            "categories": categories,
            "images": images,
            "annotations": notes,
        }
        file = root / "annotations" / f"instances_{split or 'default'}.json"
        file.write_text(json.dumps(content), encoding="utf-8")


def _geometry(shape: Shape, size: Size) -> dict[str, Any]:
    if isinstance(shape.region, Runs):
        mask = shape.region.drawn(shape.region.shape)
        region = {"counts": Runs.of(mask, by_column=True).lengths.tolist(), "size": mask.shape}
        return {
            "segmentation": region,
            "bbox": cv2.boundingRect(mask),
            "area": cv2.countNonZero(mask),
            "iscrowd": 1,
        }
    assert shape.box is not None
    box = Box(*(edge * side for edge, side in zip(shape.box, size * 2, strict=True)))
    bbox = box.x0, box.y0, box.width, box.height
    return {"segmentation": [], "bbox": bbox, "area": box.width * box.height, "iscrowd": 0}
