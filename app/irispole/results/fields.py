"""An analysed eye as plain fields and files, the same in a results folder and in a delivery."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from irispole.core.config import IsoSettings
from irispole.sources import iso_record
from irispole.sources.images import png
from irispole.vision import iso_image
from irispole.vision.stages import Analysis


def describe(analysis: Analysis) -> dict[str, Any]:
    """What could not be computed is left out. Circles are in the frame's pixels."""
    crop, found, quality = analysis.crop, analysis.found, analysis.quality
    fields: dict[str, Any] = {}
    if found:
        fields |= {name: crop.placement.circle(circle)._asdict() for name, circle in vars(found).items()}
    if quality:
        fields["quality"] = vars(quality) | {"score": quality.score}
    return plain(fields)


def pattern_files(analysis: Analysis) -> dict[str, bytes]:
    pattern = analysis.pattern
    return {"pattern": png(pattern.pixels), "pattern_mask": png(pattern.mask)} if pattern else {}


def iso_files(analysis: Analysis, side: str, wanted: IsoSettings) -> dict[str, bytes]:
    """By kind, for an eye that gave a pattern."""
    files: dict[str, bytes] = {}
    if analysis.found and analysis.pattern:
        frame = partial(iso_image.framed, analysis.crop, analysis.found.iris)
        if wanted.iso_cropped:
            files["iso_cropped"] = png(frame(iso_image.cropped_window)[0])
        if wanted.iso_vga:
            files["iso_vga"] = png(frame(iso_image.vga_window)[0])
        if wanted.iso_record:
            files["iso_record"] = iso_record.encode(*frame(iso_image.cropped_window), side)
    return files


def plain(value: Any) -> Any:
    """With only the types that JSON has, and no more digits than mean anything."""
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    return round(float(value), 4) if isinstance(value, float | np.floating) else value
