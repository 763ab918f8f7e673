"""Finds a dataset's pictures by the names that a tool has for them."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from irispole.core.errors import UsageError
from irispole.sources.images import image_files
from irispole_models.data.names import plain_name

# In order of preference. Pascal VOC's SegmentationObject numbers objects, not classes.
MASK_FOLDERS = ("segmentationclass", "masks", "mask", "groundtruth", "gt", "segmentationobject")


def pictures_in(root: Path) -> list[Path]:
    """Every image that is not in a folder of masks."""
    return [
        image
        for image in image_files(root, recursive=True)
        if not any(folder.lower() in MASK_FOLDERS for folder in image.parts[len(root.parts) : -1])
    ]


class PictureFinder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for image in pictures_in(root):
            self._by_name[plain_name(image.stem)].append(image)

    def find(self, reference: str, source: Path) -> Path:
        """`reference` is a path or address in the file `source`, perhaps as another machine knew it."""
        named = PurePosixPath(reference.replace("\\", "/"))
        if (source.parent / named).is_file():
            return source.parent / named
        address = PurePosixPath(re.sub(r"\?d=|\?.*", "", unquote(str(named))))
        found = self._by_name.get(plain_name(named.stem)) or self._by_name.get(plain_name(address.stem))
        if not found:
            raise UsageError(
                f"{source}: the image {reference} is missing; "
                f"export with images, or copy them into {self._root}"
            )
        # Of several, the one that shares most of its path with the reference and with the source's name.
        hints = {*address.parts, source.stem.removeprefix("instances_")}
        likeness = {image: len(hints.intersection(image.relative_to(self._root).parts)) for image in found}
        best = [image for image in found if likeness[image] == max(likeness.values())]
        if len(best) > 1:
            raise UsageError(f"{source}: the image {reference} could be {best[0]} or {best[1]}")
        return best[0]
