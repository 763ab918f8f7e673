"""Writes pictures with boxes as a YOLO or COCO dataset."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import yaml

from irispole.core.geometry import Box
from irispole.sources.images import png
from irispole.vision.detect import CLASSES, EYE, IRIS
from irispole_models.data.faces import Face
from irispole_models.data.splits import split_of


class FaceWriter:
    """Writes a dataset as Roboflow lays it out, for `load_faces` and for labelling tools."""

    def __init__(self, root: Path, coco: bool = False) -> None:
        self._root, self._coco = root, coco
        self._written: defaultdict[Path, list[tuple[str, Face]]] = defaultdict(list)
        root.mkdir(parents=True)

    def add(self, name: str, face: Face, subject: str) -> None:
        folder = self._root / split_of(subject).replace("val", "valid")
        _write(folder / ("" if self._coco else "images") / f"{name}.png", png(face.image))
        self._written[folder].append((name, face))

    def finish(self) -> None:
        for folder, pictures in self._written.items():
            if self._coco:
                _write(folder / "_annotations.coco.json", json.dumps(_as_coco(pictures)).encode())
            for name, face in [] if self._coco else pictures:
                _write(folder / "labels" / f"{name}.txt", _as_yolo(face).encode())
        if not self._coco:
            folders = {"train": "train/images", "val": "valid/images", "test": "test/images"}
            _write(
                self._root / "data.yaml", yaml.safe_dump(folders | {"nc": 2, "names": list(CLASSES)}).encode()
            )


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _boxes(face: Face) -> Iterator[tuple[int, Box]]:
    """Measured from the picture's corner and kept inside it, as labelling tools expect."""
    rows, columns = face.image.shape
    for kind, boxes in ((EYE, face.eyes), (IRIS, face.irises)):
        for box in boxes:
            yield (
                kind,
                Box(*(min(max(v + 0.5, 0), most) for v, most in zip(box, (columns, rows) * 2, strict=True))),
            )


def _as_yolo(face: Face) -> str:
    rows, columns = face.image.shape
    return "".join(
        f"{kind} {box.x / columns:.5f} {box.y / rows:.5f} {box.width / columns:.5f} {box.height / rows:.5f}\n"
        for kind, box in _boxes(face)
    )


def _as_coco(pictures: list[tuple[str, Face]]) -> dict[str, object]:
    images: list[object] = []
    notes: list[object] = []
    for number, (name, face) in enumerate(pictures, 1):
        rows, columns = face.image.shape
        images.append({"id": number, "file_name": f"{name}.png", "width": columns, "height": rows})
        for kind, box in _boxes(face):
            shape = {
                "bbox": [box.x0, box.y0, box.width, box.height],
                "area": box.width * box.height,
                "iscrowd": 0,
            }
            notes.append({"id": len(notes) + 1, "image_id": number, "category_id": kind + 1, **shape})
    categories = [{"id": kind + 1, "name": name} for kind, name in enumerate(CLASSES)]
    return {"images": images, "annotations": notes, "categories": categories}
