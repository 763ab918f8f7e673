"""Which eyes are too poor to be safe.

A likeness already allows for a small or smooth iris, so these limits are far below ISO's recommendations,
which would refuse many ordinary eyes. They keep out what the strangers' scores were never measured on.
"""

from __future__ import annotations

from typing import NamedTuple

from irispole.vision.stages import Analysis


class _Limits(NamedTuple):
    iris_px: float  # across
    usable_percent: float
    focus: float


_TO_ENROL = _Limits(iris_px=80, usable_percent=30, focus=22)
_TO_SEARCH = _Limits(iris_px=64, usable_percent=20, focus=16)


def unfit(analysis: Analysis, focus: float | None, enrolling: bool) -> str | None:
    """The reason, if there is one. An enrolled eye meets every later probe, so it is held to more."""
    least, quality = _TO_ENROL if enrolling else _TO_SEARCH, analysis.quality
    if not analysis.pattern or not quality:
        return analysis.rejected
    if 2 * quality.iris_radius_px < least.iris_px:
        return "iris_too_small"
    if (focus or 0) < least.focus:
        return "out_of_focus"
    if quality.usable_area < least.usable_percent:
        return "occluded"
    return None
