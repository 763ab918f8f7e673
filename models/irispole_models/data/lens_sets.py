"""Datasets of eyes with and without textured lenses: a CSV, or folders as IIIT-D CLI is laid out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.tables import path_in, read_table
from irispole.sources.images import image_files, read_image
from irispole.vision.stages import Analysis
from irispole.vision.stills import StillSegmenter
from irispole_models.data.eyes import subject_named
from irispole_models.data.splits import split_named

NORMAL, TRANSPARENT, COLORED = "Normal", "Transparent", "Colored"
SIMULATED = "yes"  # in the column of that name
FOLDS = 5
_KINDS = {
    **dict.fromkeys(["normal", "none", "genuine", "0"], NORMAL),
    **dict.fromkeys(["transparent", "clear", "soft"], TRANSPARENT),
    **dict.fromkeys(["colored", "coloured", "textured", "1"], COLORED),
}


@dataclass(frozen=True)
class LensEntry:
    image: Path
    subject: str
    kind: str
    family: str = ""  # of the artwork, if known
    split: str = ""  # if the CSV names one
    held_out: bool = False
    simulated: bool = False  # its lens is

    @property
    def textured(self) -> bool:
        return self.kind == COLORED

    @property
    def network_split(self) -> str:
        """A network is measured on what it did not train on, and leaves a named test split alone."""
        return self.split or ("val" if self.held_out else "train")


def load_lens_set(path: Path, seed: int = 0) -> list[LensEntry]:
    """A fifth of the subjects are held out, unless the CSV names a test split."""
    if not path.exists():
        raise UsageError(f"there is no dataset at {path}")
    index = path if path.is_file() else path / "index.csv"
    entries = list(_indexed(index) if index.is_file() else _in_folders(path))
    if not entries:
        raise UsageError(f"{path} holds no images in SUBJECT/{NORMAL}, {TRANSPARENT} or {COLORED} folders")
    tested = {entry.subject for entry in entries if entry.held_out}
    if shared := tested & {entry.subject for entry in entries if not entry.held_out}:
        raise UsageError(f"{path}: subject {min(shared)} is both in the test split and outside it")
    if not tested:
        # Wearers are drawn apart from the rest, so that both classes land on both sides.
        wearers, rng = {entry.subject for entry in entries if entry.textured}, np.random.default_rng(seed)
        for group in (wearers, {entry.subject for entry in entries} - wearers):
            tested.update(rng.permutation(sorted(group))[: round(len(group) / 5)].tolist())
    return [replace(entry, held_out=entry.subject in tested) for entry in entries]


def check_trainable(entries: list[LensEntry], name: Path) -> None:
    for textured, label in ((True, "textured"), (False, "genuine")):
        members = [entry for entry in entries if entry.textured == textured]
        if not members:
            raise UsageError(f"{name} has only one class: there are no {label} eyes")
        training, testing = (
            len({e.subject for e in members if e.held_out == side}) for side in (False, True)
        )
        if training < FOLDS or not testing:
            raise UsageError(
                f"{name} has too few subjects with {label} eyes: {training} to train on "
                f"and {testing} to test on, where {FOLDS} and 1 are needed"
            )


def medium_of(row: Mapping[str, str]) -> str:
    """What an image in a CSV is printed on. It is empty for a live eye."""
    medium = row.get("print", "").lower()
    return "" if medium in ("none", "no", "live", "0") else medium


def lens_of(row: Mapping[str, str]) -> str | None:
    """`NORMAL`, `TRANSPARENT` or `COLORED`; None for a word that is not known."""
    return _KINDS.get(row.get("lens", row.get("label", "normal")).lower())


def analysed(
    segmenter: StillSegmenter, entries: Sequence[LensEntry], skipped: Callable[[str], None] | None = None
) -> Iterator[tuple[LensEntry, Analysis]]:
    """Those that give a pattern. An unreadable image is an error, unless `skipped` is there to be told."""
    for entry in tqdm(entries, unit="image", delay=1, leave=False, disable=None):
        try:
            eye = segmenter.analyse(read_image(entry.image))
        except UnreadableError as error:
            if skipped is None:
                raise
            skipped(str(error))
            continue
        if eye and eye.pattern:
            yield entry, eye


def _indexed(index: Path) -> Iterator[LensEntry]:
    for row in read_table(index, ["image", "subject"], ids="subject"):
        image, label = path_in(index, row["image"]), row.get("lens", row.get("label"))
        if label is None:
            raise UsageError(f"{index} needs a 'lens' column: normal, transparent or colored")
        if label.lower() not in _KINDS:
            raise UsageError(
                f"{index}, {image.name}: the lens {label!r} is not normal, transparent or colored"
            )
        if not image.is_file() or not row["subject"]:
            raise UsageError(
                f"{index}: the image {image} {'has no subject' if image.is_file() else 'is missing'}"
            )
        split = split_named(row["split"], str(index)) if row.get("split") else ""
        if not medium_of(row):  # a print teaches nothing about lenses
            yield LensEntry(
                image,
                subject_named(row["subject"]),
                _KINDS[label.lower()],
                row.get("family", ""),
                split,
                held_out=split == "test",
                simulated=row.get("simulated", "").lower() == SIMULATED,
            )


def _in_folders(root: Path) -> Iterator[LensEntry]:
    for image in image_files(root, recursive=True):
        folders = [part.lower() for part in image.relative_to(root).parts[:-1]]
        depth = next(
            (n for n, name in enumerate(folders) if n and name in _KINDS and not name.isdigit()), None
        )
        if depth is not None:
            yield LensEntry(image, subject_named(folders[depth - 1]), _KINDS[folders[depth]])
