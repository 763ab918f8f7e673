"""What one person's walk past shows about the pole's aim and focus."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median

import numpy as np

from irispole.core.anatomy import EYE_SPACING_MM, IRIS_MM
from irispole.core.geometry import Gray
from irispole.core.values import LEFT, RIGHT, Crop
from irispole.operate.monitor.light import Light, measure_light
from irispole.sources.compact import CompactFrame
from irispole.vision.detect import Candidate
from irispole.vision.focus import UNKNOWN_FOCUS

FURTHER, NEARER = "further away", "nearer"  # which way to focus the lens
_INWARDS_MM = {RIGHT: EYE_SPACING_MM / 2, LEFT: -EYE_SPACING_MM / 2}
# What a trend in focus needs, before it is evidence.
_LEAST_TREND_LOOKS = 9
_LEAST_APPROACH = 1.3  # of the eyes' size. Over less, they may have left before they reached the focus
_LEAST_STEP, _LEAST_CHANGE = 1.02, 1.15  # of the focus: from one third of the walk to the next, and overall
_ROUGH_FOCUS = 9.0  # under it the measure is rough, and in the dark it is no guide at all


@dataclass(frozen=True)
class WatchedEye:
    """One eye in one frame."""

    frame: CompactFrame
    found: Candidate
    crop: Crop
    focus: float
    sharp: bool
    seen_s: float

    @cached_property
    def light(self) -> Light:
        return measure_light(self.crop)

    @property
    def diameter_px(self) -> float:
        return 2 * self.crop.iris.r * self.crop.placement.scale

    @property
    def place_mm(self) -> complex:
        """From the middle of the picture: right + i down."""
        x, y, _ = self.crop.placement.circle(self.crop.iris)
        rows, columns = self.frame.shape
        return complex(x - columns / 2, y - rows / 2) * IRIS_MM / self.diameter_px

    @property
    def face_right_mm(self) -> float | None:
        """From the middle of the picture to the point between the eyes, if this eye tells."""
        right_mm = self.place_mm.real
        if self.found.side in _INWARDS_MM:
            return right_mm + _INWARDS_MM[self.found.side]
        # The fellow of a sharp eye would have been found, unless it is beyond the picture's edge.
        edge_mm = self.frame.shape[1] / 2 * IRIS_MM / self.diameter_px
        if self.sharp and abs(right_mm) + EYE_SPACING_MM > edge_mm - IRIS_MM:
            return right_mm + float(np.sign(right_mm)) * EYE_SPACING_MM / 2
        return None


@dataclass
class Visit:
    """A passage; or, with no `best`, someone whose eyes were not found. Only its best look keeps pixels."""

    began_s: float
    seen_s: float
    thumbnail: Gray
    best: WatchedEye | None = None
    frames: int = 0
    sharp: Counter[str] = field(default_factory=Counter)  # frames, by side
    passed: bool = False  # the pole's own filter let an eye through
    rights_mm: list[float] = field(default_factory=list)
    downs_mm: list[float] = field(default_factory=list)
    focus_by_size: list[tuple[float, float]] = field(default_factory=list)

    def add(self, looks: list[WatchedEye]) -> None:
        """The eyes of one frame, sharpest first."""
        if not self.best or looks[0].focus > self.best.focus:
            self.best, self.thumbnail = looks[0], looks[0].frame.thumbnail
        self.seen_s, self.frames = looks[0].seen_s, self.frames + 1
        for look in looks:
            if look.sharp:
                self.sharp[str(look.found.side)] += 1
            if (right_mm := look.face_right_mm) is not None:
                self.rights_mm.append(right_mm)
            self.passed |= not look.found.rejected
            self.downs_mm.append(look.place_mm.imag)
            self.focus_by_size.append((look.diameter_px, look.focus))

    @property
    def focus_unknown(self) -> bool:
        """Whether the picture was too poor to judge for so long that it may have been sharp then."""
        unknown = sum(focus == UNKNOWN_FOCUS for _, focus in self.focus_by_size)
        return not self.sharp and 5 * unknown > len(self.focus_by_size)

    @property
    def rough(self) -> bool:
        """Whether the eyes were so blurred that this walk alone proves no trend."""
        return not self.best or self.best.focus < _ROUGH_FOCUS

    @property
    def turn(self) -> str | None:
        """Which way to focus, if focus changed steadily as the eyes came nearer, which their size shows."""
        if len(self.focus_by_size) < _LEAST_TREND_LOOKS or self.focus_unknown:
            return None
        sizes_px, focuses = np.array(sorted(self.focus_by_size)).T
        if np.quantile(sizes_px, 0.95) < _LEAST_APPROACH * np.quantile(sizes_px, 0.05):
            return None
        far, middle, near = (median(third) for third in np.array_split(focuses, 3))
        if self.best and self.best.light.too_dark and max(far, near) < _ROUGH_FOCUS:
            return None
        if _rises(far, middle, near):
            return FURTHER
        return NEARER if _rises(near, middle, far) else None


def _rises(first: float, middle: float, last: float) -> bool:
    steadily = middle > _LEAST_STEP * first and last > _LEAST_STEP * middle
    return steadily and last > _LEAST_CHANGE * first and first != UNKNOWN_FOCUS
