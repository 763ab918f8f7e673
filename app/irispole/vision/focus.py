"""Focus: how many widths of blur fit across the iris.

The pupil's edge measures blur exactly while there is an edge to see. Beyond that, the whole crop
measures it roughly. Lengths are in pixels of a nominal iris, and blurs are Gaussian sigmas.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from irispole.core.config import FilterSettings
from irispole.core.geometry import Floats
from irispole.core.values import Crop
from irispole.vision.crop import NOMINAL_RADIUS_PX
from irispole.vision.edge_blur import blur_from_slopes, edge_blur
from irispole.vision.resample import block_sums, noise_level

UNKNOWN_FOCUS = 0.0  # the picture is too dark, noisy or flat to tell
LEAST_MATCHABLE_FOCUS = 20.0  # under it, a pattern begins not to match the same eye's sharpest
_WIDTH_PER_SIGMA = 2.355  # at half height
_EDGE_RANGE = 8.0  # the most blur that the pupil's edge can measure
_SURELY_BLURRED, _PLAINLY_BLURRED = 10.0, 16.0  # by the whole crop, which reads up to 7 in a sharp eye
_MOST_BLUR = 60.0

_CELL = 8  # the whole crop is shrunk to cells of about this size, which averages most of its noise away
_FINE, _COARSE = 6.0, 16.0  # smoothing scales
_INNER = slice(3, -3)  # nearer to its edges, smoothing runs off the crop
_LEAST_CELLS = 12
_LEAST_SLOPE = 0.3  # grey levels a cell. On a gentler one, the contours of rounding pass for detail


def focus(crop: Crop) -> float:
    """Higher is sharper."""
    overall = _overall_blur(crop)
    at_edge = None if overall >= _PLAINLY_BLURRED else edge_blur(crop)
    if at_edge is not None and at_edge < _EDGE_RANGE:
        blur = at_edge
    elif at_edge is not None or overall >= _SURELY_BLURRED:
        blur = math.hypot(overall, _EDGE_RANGE)  # the whole crop reads low by about that much
    else:
        return UNKNOWN_FOCUS
    return 2 * NOMINAL_RADIUS_PX / (_WIDTH_PER_SIGMA * blur)


def judge_focus(crop: Crop, settings: FilterSettings) -> tuple[float, str | None]:
    value = focus(crop)
    if value >= settings.least_focus:
        return value, None
    return value, "focus_unknown" if value == UNKNOWN_FOCUS else "out_of_focus"


def _overall_blur(crop: Crop) -> float:
    """The blur that the crop has at least; 0 if it cannot tell.

    Smoothed by s, long edges have slopes whose energy goes as 1 / sqrt(blur² + s²). An eye has finer
    things too, which only make it seem sharper.
    """
    unit = crop.iris.r / NOMINAL_RADIUS_PX
    cell_px = max(round(_CELL * unit), 1)
    if min(crop.pixels.shape) < _LEAST_CELLS * cell_px:
        return 0.0
    cells = block_sums(crop.pixels, cell_px).astype(np.float32) / cell_px**2
    noise_variance = noise_level(cells) ** 2
    fine, coarse = (
        _slope_energy(cells, scale * unit / cell_px, noise_variance) for scale in (_FINE, _COARSE)
    )
    if not (fine and coarse):
        return 0.0
    return min(blur_from_slopes(fine / coarse, _FINE, _COARSE), _MOST_BLUR)


def _slope_energy(cells: Floats, scale_cells: float, noise_variance: float) -> float | None:
    """The mean square, less the noise's part. None if it is too faint to tell."""
    kernel = cv2.getGaussianKernel(2 * math.ceil(3 * scale_cells) + 1, scale_cells, cv2.CV_32F).ravel()
    smooth = cv2.sepFilter2D(cells, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE)[_INNER, _INNER]
    down = cv2.norm(smooth[1:], smooth[:-1], cv2.NORM_L2SQR)
    across = cv2.norm(smooth[:, 1:], smooth[:, :-1], cv2.NORM_L2SQR)
    slope_kernel = kernel[1:] - kernel[:-1]
    noise = 2 * noise_variance * float((slope_kernel @ slope_kernel) * (kernel @ kernel))
    signal = (down + across) / smooth.size - noise
    return signal if signal > noise + _LEAST_SLOPE**2 else None
