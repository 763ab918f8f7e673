"""Daugman's rubber sheet: the ring between two circles as a rectangle, with a mask of what is usable."""

from __future__ import annotations

import functools

import cv2
import numpy as np

from irispole.core.geometry import Floats, Gray
from irispole.core.values import PATTERN_SHAPE, Crop, Pattern
from irispole.vision.circles import Boundaries
from irispole.vision.resample import sample
from irispole.vision.segment import Segmentation

_ROWS, _COLUMNS = PATTERN_SHAPE
_ZERO = np.array(0.0)
_GLINT_SPREADS, _LASH_SPREADS = 5.0, 4.5
_NEARLY_WHITE = 0.975  # of the brightest level, which leaves room for compression's ripples
_HALO = np.ones((3, 5), np.uint8)  # rows and columns that an unusable pixel spoils


def rubber_sheet(found: Boundaries, shape: tuple[int, int] = PATTERN_SHAPE) -> tuple[Floats, Floats]:
    """The x and y that each pixel of the pattern comes from, or each pixel of a coarser grid over it."""
    shares, across, down = _grid(*shape)
    circles = np.array([found.pupil, found.iris], np.float32)
    return shares @ circles[:, ::2] @ across, shares @ circles[:, 1:] @ down


def unroll(crop: Crop, segmentation: Segmentation, found: Boundaries) -> Pattern:
    """One resampling, straight from the native pixels."""
    pixels = sample(crop.pixels, *rubber_sheet(found))
    # Logits are smooth, so a coarser sheet does for them, and for how far inside the crop it lies.
    x, y = rubber_sheet(found, (_ROWS // 2, _COLUMNS // 4))
    to = segmentation.placement.inverse()
    logits = cv2.remap(segmentation.iris, *to.point(x, y), cv2.INTER_LINEAR, borderValue=(-8.0,))  # type: ignore[call-overload, arg-type]
    rows, columns = crop.pixels.shape
    inside = np.minimum(columns / 2 - abs(x - (columns - 1) / 2), rows / 2 - abs(y - (rows - 1) / 2))
    mask = cv2.compare(cv2.resize(np.minimum(logits, inside), (_COLUMNS, _ROWS)), _ZERO, cv2.CMP_GT)
    unusable = cv2.bitwise_or(_glints_and_lashes(pixels, mask), _clipped(pixels, crop.pixels))
    return Pattern(pixels, cv2.subtract(mask, cv2.dilate(unusable, _HALO)))


@functools.cache
def _grid(rows: int, columns: int) -> tuple[Floats, ...]:
    """How much of each circle is in a row; and what a centre and a radius add to each column's x and y."""
    depths = (np.arange(rows) + 0.5) / rows
    angles = 2 * np.pi * ((np.arange(columns) + 0.5) / columns - 0.5 / _COLUMNS)
    factors = (
        np.c_[1 - depths, depths],
        [np.ones(columns), np.cos(angles)],
        [np.ones(columns), np.sin(angles)],
    )
    return tuple(np.array(factor, np.float32) for factor in factors)


def _glints_and_lashes(pixels: Gray, visible: Gray) -> Gray:
    """What is far brighter or darker than this iris's own texture ever is."""
    counts = cv2.calcHist([pixels], [0], visible, [256], [0, 256]).ravel().cumsum()
    low, middle, high = np.searchsorted(counts, counts[-1] * np.array([0.25, 0.5, 0.75])).tolist()
    spread = max((high - low) / 1.349, 0.04 * middle, 1.0)
    darkest = max(middle - _LASH_SPREADS * spread, 0.45 * middle)
    brightest = middle + _GLINT_SPREADS * spread
    ordinary = cv2.inRange(pixels, np.array(float(darkest)), np.array(float(brightest)))
    return cv2.bitwise_not(ordinary)


def _clipped(pixels: Gray, source: Gray) -> Gray:
    """What the sensor clipped has no texture, so it looks alike in everyone.

    The limits are the source's own extremes, since video and scaled pictures clip short of 0 and 255.
    """
    black, white, _, _ = cv2.minMaxLoc(source)
    return cv2.bitwise_not(cv2.inRange(pixels, np.array(black + 1), np.array(_NEARLY_WHITE * white)))
