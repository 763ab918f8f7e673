"""Whether an eye is a picture of one, on paper or on a display.

A live eye spans a far wider range than a picture can: its pupil is a hole, and its glint is a lamp in a
mirror. So the evidence is the pupil's level over the brightest level near it, which neither a dim exposure
nor a dark iris changes. The limits were set on simulated prints and on real and simulated live eyes.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from irispole.core.geometry import Circle, Gray, Window
from irispole.vision.circles import Boundaries
from irispole.vision.stages import Analysis

_GREYEST_LIVE_PUPIL = 0.22  # of the brightest level
_LOGITS_PER_LOG = 6.0
_LEAST_LOGIT = -8.0  # so that no single frame outvotes the rest of a passage
_PUPIL_QUANTILE = 0.15  # low, since a lid or glints may cover most of it
_CLIPPED_LEVEL = 235  # where video levels end
_CLIPPED_GAIN = 1.5  # a clipped glint is brighter than it reads, which clears a pupil behind hazy glasses
_HALFTONE_GAIN = 2.0  # toner is darker than other inks, so a halftone lets a pupil this much darker count
_PLAIN_SPIKE, _HALFTONE_SPIKE = 15, 27  # times the power at nearby frequencies
_PATCH_PX = 64
_TAPER = cv2.createHanningWindow((_PATCH_PX, _PATCH_PX), cv2.CV_32F)


def _screen_frequencies() -> Gray:
    """Not along the rows or the columns, where a sensor's banding and JPEG's blocks repeat."""
    across = np.abs(np.fft.fftfreq(_PATCH_PX))
    down = across[:, None]
    slanted = np.minimum(across, down) > 1.5 / _PATCH_PX
    fine = (np.hypot(across, down) > 1 / 12) & (np.maximum(across, down) < 1 / 2.4)
    screens: Gray = (slanted & fine).astype(np.uint8)
    return screens


_SCREEN_FREQUENCIES = _screen_frequencies()


def print_logit(eye: Analysis) -> float | None:
    """Above zero is printed. None if the eye shows too little to judge."""
    if eye.found is None or eye.pattern is None:
        return None
    pixels = eye.crop.pixels
    brightest = float(_around(pixels, eye.found.iris, 2.4, 2).max())
    if brightest >= _CLIPPED_LEVEL:
        brightest *= _CLIPPED_GAIN
    greyness = (_pupil_level(pixels, eye.found.pupil) + 1) / (brightest + 1)
    greyness *= _HALFTONE_GAIN ** _halftone(pixels, eye.found)
    return max(_LOGITS_PER_LOG * math.log(greyness / _GREYEST_LIVE_PUPIL), _LEAST_LOGIT)


def _around(pixels: Gray, circle: Circle, width_radii: float, height_radii: float) -> Gray:
    width, height = (math.ceil(radii * circle.r) for radii in (width_radii, height_radii))
    return Window.around(circle.x, circle.y, width, height).within(pixels.shape).of(pixels)


def _pupil_level(pixels: Gray, pupil: Circle) -> int:
    inside = _around(pixels, pupil, math.sqrt(2), math.sqrt(2))
    counts = cv2.calcHist([inside], [0], None, [256], [0, 256]).ravel().cumsum()
    return int(counts.searchsorted(_PUPIL_QUANTILE * counts[-1]))


def _halftone(pixels: Gray, found: Boundaries) -> float:
    """From 0 to 1: how plainly the iris repeats below the pupil, where lashes are fewest."""
    centre = found.pupil.x, found.pupil.y + (found.pupil.r + found.iris.r) / 2
    patch = cv2.getRectSubPix(pixels, _TAPER.shape, tuple(map(round, centre)), patchType=cv2.CV_32F)
    detail = (patch - cv2.blur(patch, (7, 7))) * _TAPER
    power = cv2.transform(cv2.dft(detail, flags=cv2.DFT_COMPLEX_OUTPUT) ** 2, np.ones((1, 2))) + 1e-3
    spike = cv2.minMaxLoc(power / cv2.blur(power, (11, 11)), _SCREEN_FREQUENCIES)[1]
    return min(max((spike - _PLAIN_SPIKE) / (_HALFTONE_SPIKE - _PLAIN_SPIKE), 0), 1)
