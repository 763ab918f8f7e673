"""Questions to a walk-by's ground truth."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

TRUTH = "truth.json"


def usable(eye: Mapping[str, Any]) -> bool:
    return bool(eye["in_frame"] and eye["in_focus"] and not eye["lids"] and not eye.get("hidden"))


def eye_at(eyes: Sequence[Mapping[str, Any]], x: float, y: float) -> Mapping[str, Any] | None:
    """Eyes are listed from far to near, and the nearest is the one that shows."""
    there = (
        eye
        for eye in reversed(eyes)
        if math.dist((x, y), (eye["iris"]["x"], eye["iris"]["y"])) < eye["iris"]["r"]
    )
    return next(there, None)
