"""The lens network's view of an eye, and its answer.

The network gives a logit for each sector of the pattern. A lens is inked all the way round, and lashes are
not, so the answer is the mean over the sectors, each counting as much as its outer iris can be seen.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats, Gray
from irispole.core.interfaces import Engine
from irispole.core.values import PATTERN_SHAPE
from irispole.vision.resample import clipped
from irispole.vision.stages import Analysis
from irispole.vision.unroll import rubber_sheet

SECTOR_PX = 32
_ROWS, _COLUMNS = PATTERN_SHAPE
_LID_GRID = _ROWS // 4, _COLUMNS // 8
STEPS_PER_LOG = 128  # int8 then spans from 0.37 to 2.7 times the iris's level
_PEDESTAL = 4  # grey levels; keeps the noise of a dark iris small
_OUTSIDE_LOGIT = -8.0


def view(eye: Analysis) -> NDArray[np.int8]:
    """The pattern as log ratios to its mean, so that exposure does not matter. Lids are blank."""
    assert eye.pattern
    level = round(cv2.mean(eye.pattern.pixels, eye.pattern.mask)[0])
    ratios = cv2.LUT(eye.pattern.pixels, _log_ratios(level))
    return cv2.bitwise_and(ratios, _between_lids(eye)).view(np.int8)


def sector_weights(usable: Gray) -> Floats:
    """From a pattern's mask, or from whole sectors of one."""
    outer = usable[_ROWS // 2 :]
    shares = cv2.resize(outer, (outer.shape[1] // SECTOR_PX, 1), interpolation=cv2.INTER_AREA)[0] / 255
    weights: Floats = shares**2 + 1e-6
    return weights


@dataclass(frozen=True)
class LensNetwork:
    engine: Engine
    simulated: bool = False  # the only lenses that it has seen were simulated

    def logit(self, eye: Analysis) -> float | None:
        """Above zero is textured. None if the eye shows too little to judge."""
        if eye.pattern is None:
            return None
        (cells,) = self.engine.run(view(eye)[None, :, :, None])
        sectors = cells[0, :, :, 0].mean(axis=0) * 2.0 ** -self.engine.outputs[0].fix_point
        weights = sector_weights(eye.pattern.mask)
        return float(sectors @ weights / weights.sum())


@functools.cache
def _log_ratios(level: int) -> Gray:
    steps = STEPS_PER_LOG * np.log((np.arange(256) + _PEDESTAL) / (level + _PEDESTAL))
    return clipped(np.rint(steps), -128, 127).astype(np.int8).view(np.uint8)


def _between_lids(eye: Analysis) -> Gray:
    """Not the pattern's own mask, which takes the darkest ink for lashes."""
    assert eye.found
    x, y = eye.segmentation.placement.inverse().point(*rubber_sheet(eye.found, _LID_GRID))  # type: ignore[arg-type]
    logits = cv2.remap(eye.segmentation.disc, x, y, cv2.INTER_LINEAR, borderValue=(_OUTSIDE_LOGIT,))  # type: ignore[call-overload]
    return cv2.compare(cv2.resize(logits, (_COLUMNS, _ROWS)), np.array(0.0), cv2.CMP_GT)
