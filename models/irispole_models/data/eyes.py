"""Datasets of close-up eyes: an index.csv, or folders of images and masks as IRISSEG ships them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Circle, Gray
from irispole.core.tables import path_in, read_table, whole_number
from irispole.sources.images import image_files, png, read_image
from irispole_models.data.splits import split_named, split_of

_MASK_FOLDERS = ("masks", "mask", "groundtruth", "gt")
# IRISSEG names the mask of 001/01_L.bmp OperatorA_001-A_01.tiff, and that of S1001L01.jpg
# OperatorA_S1001L01.tiff.
_MASK_AFFIXES = re.compile(r"^operator[a-z]_|[_-]mask$|(?<=\d)-[ab](?=_\d+$)")


@dataclass(frozen=True)
class EyeEntry:
    image: Path
    mask: Path | None
    subject: str
    eye: str  # "L", "R", or "" if not known
    split: str
    columns: Mapping[str, str]


@dataclass(frozen=True)
class LabelledEye:
    """An eye with what its mask of visible iris implies."""

    image: Gray
    disc: Gray  # the visible iris and pupil
    pupil: Gray
    iris_circle: Circle
    pupil_circle: Circle

    @property
    def mask(self) -> Gray:
        return cv2.subtract(self.disc, self.pupil)

    @classmethod
    def from_mask(cls, image: Gray, mask: Gray) -> LabelledEye | None:
        """None if the mask is empty, as for a closed eye."""
        points = cv2.findNonZero(mask)
        if points is None:
            return None
        (x, y), radius = cv2.minEnclosingCircle(points)
        # The hull closes a pupil that a lid has cut open. Of the gaps in it, the pupil is the widest.
        gaps = cv2.subtract(cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(points), (255,)), mask)
        gaps = cv2.morphologyEx(gaps, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3)))
        _, depth, _, (column, row) = cv2.minMaxLoc(cv2.distanceTransform(gaps, cv2.DIST_L2, 3))
        regions = cv2.connectedComponents(gaps, connectivity=4)[1]
        pupil = gaps * (regions == regions[row, column])
        circles = Circle(x, y, max(radius, 1)), Circle(column, row, max(depth, 1))
        return cls(image, cv2.max(mask, pupil), pupil, *circles)


def read_mask(path: Path) -> Gray:
    """As 0 and 255, whether the file marks the iris with 255, 1 or a colour."""
    levels = read_image(path)
    return (levels > int(levels.max()) // 2).astype(np.uint8) * 255


def read_labelled(entry: EyeEntry) -> tuple[Gray, Gray]:
    assert entry.mask is not None
    image, mask = read_image(entry.image), read_mask(entry.mask)
    if image.shape != mask.shape:
        sizes = [f"{shape[1]}x{shape[0]}" for shape in (mask.shape, image.shape)]
        raise UsageError(f"the mask {entry.mask} is {sizes[0]}, but its image is {sizes[1]}")
    return np.array(image), mask


def is_eye_dataset(path: Path) -> bool:
    return path.suffix.lower() == ".csv" or (path / "index.csv").is_file() or bool(_mask_folder(path))


def load_eyes(path: Path, need_masks: bool = False) -> list[EyeEntry]:
    """Every entry, checked for missing files and for subjects that cross splits."""
    if not path.exists():
        raise UsageError(f"there is no dataset at {path}")
    index = path if path.is_file() else path / "index.csv"
    entries = list(_indexed(index) if index.is_file() else _paired(path))
    if not entries:
        raise UsageError(f"{path} holds no eye images")
    splits: dict[str, str] = {}
    for entry in entries:
        if not entry.image.is_file():
            raise UsageError(f"{path}: the image {entry.image} is missing")
        if entry.mask and not entry.mask.is_file():
            raise UsageError(f"{path}: the mask {entry.mask} is missing")
        if need_masks and not entry.mask:
            raise UsageError(f"{path}: the image {entry.image} has no mask")
        if (first := splits.setdefault(entry.subject, entry.split)) != entry.split:
            raise UsageError(
                f"{path}: subject {entry.subject} is in both the {first} and {entry.split} splits"
            )
    return entries


def _indexed(index: Path) -> Iterator[EyeEntry]:
    for row in read_table(index, ["image"]):
        image = path_in(index, row["image"])
        named_subject, named_eye = _identity(Path(row["image"].replace("\\", "/")))
        subject = subject_named(row.get("subject") or named_subject)
        split = split_named(row["split"], f"{index}, {image.name}") if row.get("split") else split_of(subject)
        mask = path_in(index, row["mask"]) if row.get("mask") else None
        eye = row.get("eye", named_eye)[:1].upper()
        yield EyeEntry(image, mask, subject, eye if eye in ("L", "R") else "", split, row)


def _paired(root: Path) -> Iterator[EyeEntry]:
    mask_folder = _mask_folder(root)
    masks = {}
    for mask in image_files(mask_folder, recursive=True) if mask_folder else []:
        name = _MASK_AFFIXES.sub("", mask.stem.lower())
        masks[name] = masks[f"{mask.parent.name.lower()}_{name}"] = mask
    for image in image_files(root, recursive=True):
        if mask_folder not in image.parents:
            name = f"{image.parent.name}_{image.stem}".lower()
            keys = (
                name,
                re.sub(r"_[lr]$", "", name),
                image.stem.lower(),
                re.sub(r"_[lr]$", "", image.stem.lower()),
            )
            mask_path = next((masks[key] for key in keys if key in masks), None)
            subject, eye = _identity(image.relative_to(root))
            yield EyeEntry(
                image, mask_path, subject_named(subject), eye, split_of(subject_named(subject)), {}
            )


def _mask_folder(root: Path) -> Path | None:
    return next((path for path in sorted(root.glob("*/")) if path.name.lower() in _MASK_FOLDERS), None)


def _identity(image: Path) -> tuple[str, str]:
    """The subject is the first numbered folder, or else the first number in the file's name."""
    eye = re.search(r"(?<![a-z])(l|r)(?:eft|ight)?(?![a-z])", image.stem.lower())
    number = re.search(r"\d+", image.stem)
    folders = (part for part in image.parts[:-1] if re.search(r"\d", part))
    return next(folders, number[0] if number else image.stem), eye[1].upper() if eye else ""


def subject_named(name: str) -> str:
    """Spreadsheets drop leading zeros and add decimals, so 007, 7 and 7.0 are one person."""
    number = whole_number(name)
    return name.lower() if number is None else str(number)


class EyeWriter:
    """Writes images, masks and the index that `load_eyes` reads."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._rows = [("image", "mask", "subject", "eye")]
        for folder in ("images", "masks"):
            (root / folder).mkdir(parents=True)

    def add(self, name: str, image: Gray, mask: Gray, subject: str, eye: str) -> None:
        self._rows.append((f"images/{name}.png", f"masks/{name}.png", subject, eye))
        for path, pixels in zip(self._rows[-1], (image, mask), strict=False):
            (self._root / path).write_bytes(png(pixels))

    def finish(self) -> None:
        with (self._root / "index.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(self._rows)
