"""A results folder's images, made small enough for a page."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2

from irispole.core.geometry import Circle, Gray, Placement
from irispole.operate.page import data_uri
from irispole.results.folder import THUMBNAILS
from irispole.sources.images import jpeg, read_image

_CROP_WIDTH_PX = 320
_UNUSABLE_BGR = 50, 50, 150


def thumbnail(folder: Path, frame: Mapping[str, Any]) -> bytes:
    offset, length = frame["thumbnail"]
    with (folder / THUMBNAILS).open("rb") as file:
        file.seek(offset)
        return file.read(length)


def eye_pictures(folder: Path, eye: Mapping[str, Any]) -> dict[str, Any]:
    """What eye.html draws for a line of results, in the crop's own pixels."""
    crop, to_crop = read_image(folder / eye["crop"]), Placement(**eye["crop_placement"]).inverse()
    rows, columns = crop.shape
    width = min(_CROP_WIDTH_PX, columns)
    small = cv2.resize(crop, (width, max(rows * width // columns, 1)), interpolation=cv2.INTER_LINEAR)
    pictures = {
        "size": (columns, rows),
        "crop": data_uri(jpeg(small)),
        "mask": _outline(read_image(folder / eye["crop_mask"])) if eye.get("crop_mask") else "",
        "circles": [to_crop.circle(Circle(**eye[name])) for name in ("iris", "pupil") if eye[name]],
        "pattern": "",
    }
    if eye["pattern"]:
        pattern = cv2.cvtColor(read_image(folder / eye["pattern"]), cv2.COLOR_GRAY2BGR)
        unusable = read_image(folder / eye["pattern_mask"]) == 0
        pattern[unusable] = pattern[unusable] // 3 + _UNUSABLE_BGR
        pictures["pattern"] = data_uri(jpeg(pattern, 85))
    return pictures


def size_bytes(pictures: Mapping[str, Any]) -> int:
    return sum(len(pictures[name]) for name in ("crop", "mask", "pattern"))


def _outline(mask: Gray) -> str:
    """As an SVG path."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(contour, 1.0, closed=True).ravel() for contour in contours)
    return "".join(f"M{' '.join(map(str, points))}Z" for points in corners)
