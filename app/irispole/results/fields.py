"""An analysed eye as plain fields and images, the same in a results folder and in a delivery."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from irispole.core.geometry import Gray
from irispole.vision import iso_image
from irispole.vision.stages import Analysis


def describe(analysis: Analysis, iso_kinds: Iterable[str]) -> tuple[dict[str, Any], dict[str, Gray]]:
    """What could not be computed is left out. Circles are in the frame's pixels."""
    crop, found, pattern, quality = analysis.crop, analysis.found, analysis.pattern, analysis.quality
    fields: dict[str, Any] = {}
    images = {}
    if found:
        fields |= {name: crop.placement.circle(circle)._asdict() for name, circle in vars(found).items()}
    if quality:
        fields["quality"] = vars(quality) | {"score": quality.score}
    if found and pattern:
        images = {"pattern": pattern.pixels, "pattern_mask": pattern.mask}
        images |= {
            kind: iso_image.framed(crop.pixels, iso_image.WINDOWS[kind](found.iris)) for kind in iso_kinds
        }
    return plain(fields), images


def plain(value: Any) -> Any:
    """With only the types that JSON has, and no more digits than mean anything."""
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    return round(float(value), 4) if isinstance(value, float | np.floating) else value
