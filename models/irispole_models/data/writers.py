"""Writes datasets that both irispole and the labelling tools read. All pictures go in one folder."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

from irispole.core.geometry import Box, Gray
from irispole.sources.images import png
from irispole.vision.detect import CLASSES, EYE, IRIS
from irispole_models.data import masks
from irispole_models.data.faces import Face
from irispole_models.data.labels import coco, label_studio, yolo
from irispole_models.data.labels.shapes import LabelledPicture, Runs, Shape, Size
from irispole_models.data.splits import split_of


class _Writer:
    def __init__(self, root: Path, classes: Sequence[str]) -> None:
        self._root, self._classes = root, classes
        self._pictures: list[LabelledPicture] = []
        self._sizes: dict[Path, Size] = {}
        (root / "images").mkdir(parents=True)

    def _add_picture(self, name: str, pixels: Gray, shapes: Sequence[Shape], split: str | None) -> None:
        image = self._root / "images" / f"{name}.png"
        image.write_bytes(png(pixels))
        self._pictures.append(LabelledPicture(image, tuple(shapes), self._root, split))
        self._sizes[image] = pixels.shape[1], pixels.shape[0]

    def write_tasks(self, file: Path) -> None:
        """For Label Studio, which must serve local files from the folder that holds the dataset."""
        label_studio.write(file, self._root.parent, self._classes, self._pictures, self._sizes)


class FaceWriter(_Writer):
    """Pictures with boxes, as YOLO or COCO."""

    def __init__(self, root: Path, as_coco: bool = False) -> None:
        super().__init__(root, CLASSES)
        self._as_coco = as_coco

    def add(self, name: str, face: Face, subject: str) -> None:
        rows, columns = face.image.shape
        shapes = []
        for kind, boxes in ((EYE, face.eyes), (IRIS, face.irises)):
            for box in boxes:
                # Tools measure from the picture's corner, and want boxes inside it.
                edges = zip(box, (columns, rows) * 2, strict=True)
                inside = Box(*(min(max(float(edge) + 0.5, 0), most) for edge, most in edges))
                if inside.width > 0 and inside.height > 0:
                    shapes.append(Shape.boxed(CLASSES[kind], inside, (columns, rows)))
        self._add_picture(name, face.image, shapes, split_of(subject))

    def finish(self) -> None:
        if self._as_coco:
            coco.write(self._root, CLASSES, self._pictures, self._sizes)
        else:
            yolo.write(self._root, CLASSES, self._pictures)


class EyeWriter(_Writer):
    """Images, masks and their index, with the masks once more as COCO, for CVAT."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, [masks.IRIS])
        self._rows = [("image", "mask", "subject", "eye")]
        (root / "masks").mkdir()

    def add(self, name: str, image: Gray, mask: Gray, subject: str, eye: str) -> None:
        self._add_picture(name, image, [Shape(masks.IRIS, None, Runs.of(mask))] if mask.any() else [], None)
        (self._root / "masks" / f"{name}.png").write_bytes(png(mask))
        self._rows.append((f"images/{name}.png", f"masks/{name}.png", subject, eye))

    def finish(self) -> None:
        with (self._root / "index.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(self._rows)
        coco.write(self._root, self._classes, self._pictures, self._sizes)
