"""Train, validation and test splits that never share a subject."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.text import read_text

SPLITS = ("train", "val", "test")
_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_DECORATIONS = re.compile(r"^obj_|_data$|^instances_")  # of YOLO 1.1's folders and COCO's files


def split_named(name: str, where: str) -> str:
    split = _SPELLINGS.get(name.lower(), name.lower())
    if split not in SPLITS:
        raise UsageError(f"{where}: the split {name!r} is not one of {', '.join(SPLITS)}")
    return split


def split_among(names: Sequence[str]) -> str | None:
    """The split that the first of these folders or files is named after, if any is."""
    plain = (_DECORATIONS.sub("", name.lower()) for name in names)
    return next((_SPELLINGS.get(name, name) for name in plain if name in (*SPLITS, *_SPELLINGS)), None)


def split_of(subject: str) -> str:
    """About 80, 10 and 10%. It depends on the name alone, so adding subjects moves nobody."""
    return {0: "test", 1: "val"}.get(zlib.crc32(subject.encode()) % 10, "train")


def splits_by_subject(subjects: Sequence[str], stated: Sequence[str | None]) -> list[str]:
    """The stated splits, if they keep subjects apart.

    Tools know nothing of subjects: they deal pictures out at random, or call them all "train".
    """
    keeps_apart = len(set(zip(subjects, stated, strict=True))) == len(set(subjects))
    if keeps_apart and None not in stated and set(stated) != {"train"}:
        return [str(split) for split in stated]
    return [split_of(subject) for subject in subjects]


class StatedSplits:
    """What a dataset's folders, or its lists such as train.txt, say about each picture."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listed: dict[str, str] = {}
        for file in [*root.glob("*.txt"), *root.glob("ImageSets/*/*.txt")]:
            if split := split_among([file.stem]):
                names = (line.strip().replace("\\", "/") for line in read_text(file).splitlines())
                self._listed |= {name.rpartition("/")[2]: split for name in names}

    def of(self, image: Path) -> str | None:
        folders = image.relative_to(self._root).parts[:-1] if image.is_relative_to(self._root) else ()
        return split_among(folders) or self._listed.get(image.name) or self._listed.get(image.stem)
