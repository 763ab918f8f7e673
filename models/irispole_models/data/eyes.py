"""Datasets of close-up eyes: an index.csv, folders of images and masks, or a labelling tool's shapes."""

from __future__ import annotations

import functools
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.geometry import Circle, Gray
from irispole.core.tables import path_in, read_table, whole_number
from irispole.sources.images import image_files, read_image
from irispole_models.data.faces import shows_masks
from irispole_models.data.labels.find import read_pictures, root_of
from irispole_models.data.labels.label_studio import refuse_nameless_masks
from irispole_models.data.labels.pictures import MASK_FOLDERS, pictures_in
from irispole_models.data.labels.shapes import LabelledPicture
from irispole_models.data.masks import Legend, check_classes, drawn_mask, read_mask
from irispole_models.data.names import anonymous_recording, carried_subject, plain_names
from irispole_models.data.splits import StatedSplits, split_named, split_of, splits_by_subject

# IRISSEG names the mask of 001/01_L.bmp OperatorA_001-A_01.tiff, and that of S1001L01.jpg
# OperatorA_S1001L01.tiff.
_MASK_AFFIXES = re.compile(r"^operator[a-z]_|[_-]mask$|(?<=\d)-[ab](?=_\d+$)")
_SIDE_IN_NAME = re.compile(r"(?<![a-z])(l|r)(?:eft|ight)?(?![a-z])")
_SAMPLED_MASKS = 12
# As shares of the iris's radius. No pupil is so small, and a solid disc so deep has room for one.
_LEAST_PUPIL, _OPEN_EYE_DEPTH = 0.06, 0.55


@dataclass(frozen=True)
class EyeEntry:
    image: Path
    mask: Path | None  # an image, or the file that `drawing` is from
    subject: str
    eye: str  # "L", "R", or "" if not known
    split: str
    columns: Mapping[str, str]
    legend: Legend | None = None
    drawing: LabelledPicture | None = None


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

    @property
    def hides_pupil(self) -> bool:
        """Whether the mask of an open eye was painted over its pupil."""
        if self.pupil_circle.r > max(_LEAST_PUPIL * self.iris_circle.r, 1):
            return False
        depth = cv2.distanceTransform(self.disc, cv2.DIST_L2, 3).max()
        return bool(depth > _OPEN_EYE_DEPTH * self.iris_circle.r)


def read_labelled(entry: EyeEntry) -> tuple[Gray, Gray]:
    assert entry.mask is not None
    image = read_image(entry.image)
    mask = drawn_mask(entry.drawing, image.shape) if entry.drawing else read_mask(entry.mask, entry.legend)
    if image.shape != mask.shape:
        sizes = [f"{shape[1]}x{shape[0]}" for shape in (mask.shape, image.shape)]
        raise UsageError(f"the mask {entry.mask} is {sizes[0]}, but its image is {sizes[1]}")
    return np.array(image), mask


def load_eyes(path: Path, need_masks: bool = False) -> list[EyeEntry]:
    """Every entry, checked for missing files, subjects that cross splits, and masks of the wrong thing."""
    entries = _entries(path)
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
    _check_masks(path, [entry for entry in entries if entry.mask])
    return entries


def _entries(path: Path) -> list[EyeEntry]:
    root, pictures = root_of(path), read_pictures(path)
    index = path if path.is_file() and path.name != "labelmap.txt" else path / "index.csv"
    if pictures and not shows_masks(pictures):
        raise UsageError(f"{path} is a dataset of boxes, where eyes with masks are needed")
    if pictures:
        return _named(root, list(_drawn(pictures)))
    if index.is_file():
        return list(_indexed(index))
    refuse_nameless_masks(root)
    return _named(root, list(_paired(root)))


def _check_masks(path: Path, entries: Sequence[EyeEntry]) -> None:
    """A few masks show what all were meant to mark."""
    sampled: dict[Path, LabelledEye] = {}
    for entry in entries[:: len(entries) // _SAMPLED_MASKS + 1]:
        with suppress(UnreadableError):  # which is reported if the entry is ever used
            if eye := LabelledEye.from_mask(*read_labelled(entry)):
                sampled[entry.image] = eye
    faults: dict[str, Callable[[LabelledEye], bool]] = {
        "marks all but the iris: the iris must be lighter than the rest": _is_inverted,
        "covers the pupil, which must be a hole in it, or a class of its own": lambda eye: eye.hides_pupil,
    }
    for fault, has_fault in faults.items():
        images = [image for image, eye in sampled.items() if has_fault(eye)]
        if 2 * len(images) > len(sampled):
            raise UsageError(f"{path}: like most, the mask of {images[0].name} {fault}")


def _is_inverted(eye: LabelledEye) -> bool:
    return bool(eye.mask[[0, 0, -1, -1], [0, -1, 0, -1]].all())  # no iris reaches all four corners


def _indexed(index: Path) -> Iterator[EyeEntry]:
    legend = Legend.find([index.parent])
    for row in read_table(index, ["image"], ids="subject"):
        if not row["image"]:
            raise UsageError(f"{row.where}: the row names no image")
        typed = Path(row["image"].replace("\\", "/"))
        named_subject, named_eye = _identity(typed.parent, typed.stem)
        subject = subject_named(row.get("subject") or named_subject)
        split = split_named(row["split"], row.where) if row.get("split") else split_of(subject)
        mask = path_in(index, row["mask"]) if row.get("mask") else None
        eye = unicodedata.normalize("NFKC", row.get("eye", named_eye))[:1].upper()
        eye = eye if eye in ("L", "R") else ""
        yield EyeEntry(path_in(index, row["image"]), mask, subject, eye, split, row, legend)


def _drawn(pictures: Sequence[LabelledPicture]) -> Iterator[EyeEntry]:
    """With no subjects yet, and only such splits as are stated."""
    for picture in pictures:
        check_classes(picture)
        if picture.shapes and not any(shape.region for shape in picture.shapes):
            raise UsageError(f"{picture.source}: {picture.image.name} has a box where a mask is needed")
        yield EyeEntry(picture.image, picture.source, "", "", picture.split or "", {}, drawing=picture)


def _paired(root: Path) -> Iterator[EyeEntry]:
    """With no subjects or splits yet. A mask is in a folder of them, or beside its image as NAME_mask."""
    images = pictures_in(root)
    beside = {image for image in images if image.stem.lower().endswith(("_mask", "-mask"))}
    masks: dict[str, Path] = {}
    for mask in [*sorted(beside), *_in_mask_folders(root)]:
        name, folder = _MASK_AFFIXES.sub("", mask.stem.lower()), _own_folder(mask)
        masks[name] = masks[f"{folder}_{name}"] = mask
    legend_in = functools.cache(lambda folder: Legend.find([folder, root]))
    for image in images:
        if image not in beside:
            names = f"{_own_folder(image)}_{image.stem.lower()}", image.stem.lower()
            keys = (key for name in names for key in (name, re.sub(r"_[lr]$", "", name)))
            found = next((masks[key] for key in keys if key in masks), None)
            yield EyeEntry(image, found, "", "", "", {}, legend_in(found.parent) if found else None)


def _in_mask_folders(root: Path) -> list[Path]:
    """Of the first kind of folder that is there."""
    images = image_files(root, recursive=True)
    folders = {image: {name.lower() for name in image.parts[len(root.parts) : -1]} for image in images}
    kinds = ([image for image in images if kind in folders[image]] for kind in MASK_FOLDERS[:-1])
    return next(filter(None, kinds), [])


def _own_folder(image: Path) -> str:
    """The nearest folder that an image and its mask would both be in, such as a subject's or a split's."""
    folders = (folder.name.lower() for folder in image.parents)
    return next(name for name in folders if name not in (*MASK_FOLDERS, "images", "jpegimages"))


def _named(root: Path, entries: Sequence[EyeEntry]) -> list[EyeEntry]:
    """With the subjects and sides that their paths give, and with splits that keep the subjects apart."""
    stated = StatedSplits(root)
    folders = [Path(os.path.relpath(entry.image.parent, root)) for entry in entries]
    names = plain_names([entry.image.stem for entry in entries])
    identities = list(map(_identity, folders, names))
    subjects = [subject_named(subject) for subject, _ in identities]
    splits = splits_by_subject(subjects, [entry.split or stated.of(entry.image) for entry in entries])
    named = []
    for entry, name, subject, (_, eye), split in zip(
        entries, names, subjects, identities, splits, strict=True
    ):
        # Where nobody can tell who is in a picture, holding it out could test on someone trained on.
        named.append(
            replace(entry, subject=subject, eye=eye, split="train" if anonymous_recording(name) else split)
        )
    return named


def _identity(folder: Path, name: str) -> tuple[str, str]:
    """The subject is carried in the name, or is the first numbered folder, or the name's first number."""
    if recording := anonymous_recording(name):
        return recording, ""
    if subject := carried_subject(name):
        return subject, _side(name.rpartition("_")[2])
    numbered = [part for part in folder.parts if re.search(r"\d", part)] + re.findall(r"\d+", name)
    return numbered[0] if numbered else name, _side(name)


def _side(name: str) -> str:
    side = _SIDE_IN_NAME.search(name.lower())
    return side[1].upper() if side else ""


def subject_named(name: str) -> str:
    """Spreadsheets drop leading zeros and add decimals, so 007, 7 and 7.0 are one person."""
    number = whole_number(name)
    return name.lower() if number is None else str(number)
