"""Tells which tool's labels a folder holds, and reads them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from irispole.core.errors import UsageError
from irispole.core.text import read_text
from irispole_models.data.labels import coco, cvat, label_studio, yolo
from irispole_models.data.labels.pictures import PictureFinder
from irispole_models.data.labels.shapes import LabelledPicture, not_readable

LAYOUTS = "YOLO, COCO, Pascal VOC, CVAT's XML or Label Studio's JSON"
_LABEL_SUFFIXES = (".json", ".xml", ".yaml", ".yml", ".names", ".txt")


def root_of(path: Path) -> Path:
    """A dataset is named by its folder, or by the one file in it that is to be read."""
    if not path.exists():
        raise UsageError(f"there is no dataset at {path}")
    if path.suffix.lower() == ".zip" and path.is_file():
        raise UsageError(f"{path} is an archive; unzip it, and name the folder")
    if path.is_dir():
        return path
    return path.parent.parent if path.parent.name.lower() == "annotations" else path.parent


def read_pictures(path: Path) -> list[LabelledPicture]:
    """Empty if no labelling tool's shapes are there."""
    root = root_of(path)
    if path.is_dir():
        files = _label_files(root)
    else:
        files = [path] if path.suffix.lower() in _LABEL_SUFFIXES and path.name != "labelmap.txt" else []
    if not files:
        return []
    if files[0].suffix.lower() not in (".json", ".xml"):
        return list(yolo.read(files[0]))
    finder, pictures = PictureFinder(root), list[LabelledPicture]()
    for file in files:
        if file.suffix.lower() == ".xml":
            pictures += cvat.read(file, finder)
        elif label_studio.is_tasks(content := _json(file)):
            pictures += label_studio.read(file, content, finder)
        else:
            pictures += coco.read(file, content, finder)
    if not pictures:
        raise UsageError(f"{files[0]} holds no labelled pictures")
    return pictures


def _label_files(root: Path) -> list[Path]:
    """Of the one set of labels there. Of two, one is likely the other corrected, but which?"""
    loose = [(file, _json(file)) for file in _matching(root, "*.json", "*.JSON")]
    sets = [
        yolo.class_files(root)[:1],
        *([file] for file, content in loose if coco.is_coco(content) or label_studio.is_tasks(content)),
        _matching(root, "*/*.coco.json"),
        _matching(root, "annotations/instances_*.json"),
        [file for file in _matching(root, "*.xml") if cvat.is_cvat(file)],
    ]
    has_index, has_voc_masks = (root / "index.csv").is_file(), any(root.glob("SegmentationClass/*"))
    sets = [files for files in sets if files]
    if has_index or (root / "masks").is_dir():  # our own COCO file then only repeats the masks, for CVAT
        sets = [files for files in sets if not all(_is_our_coco(file) for file in files)]
    if not sets and not has_index and not has_voc_masks:
        return _matching(root, "Annotations/**/*.xml")
    rivals = [files[0] for files in sets]
    rivals += [root / "index.csv"] * has_index + [root / "labelmap.txt"] * has_voc_masks
    if len(rivals) > 1:
        raise UsageError(
            f"{root} holds two sets of labels; name the one to read in place of the folder: "
            f"{rivals[0]} or {rivals[1]}"
        )
    return sets[0] if sets else []


def _matching(root: Path, *patterns: str) -> list[Path]:
    files = {file for pattern in patterns for file in root.glob(pattern)}
    return sorted(file for file in files if not file.name.startswith("."))


def _is_our_coco(file: Path) -> bool:
    return file.suffix == ".json" and coco.is_coco(content := _json(file)) and coco.is_ours(content)


def _json(file: Path) -> Any:
    try:
        return json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise not_readable(file, "JSON", error) from None
