"""Blur, from the width of the pupil's edge.

In near infrared that edge is a clean step in every eye, so its width depends on the optics alone:
not on exposure, contrast or how much texture the iris has. A step blurred by sigma and then smoothed
by s has a slope proportional to 1 / sqrt(sigma² + s²), so the slopes at two scales give sigma.

Lengths are in pixels of a nominal iris. Every smoothing is a matrix, applied to all sectors at once.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from irispole.core.geometry import Floats, Gray, Window
from irispole.core.values import Crop
from irispole.vision.crop import NOMINAL_RADIUS_PX
from irispole.vision.resample import halved, ranked, rays

_SECTORS, _RAYS_PER_SECTOR = 48, 3
_DIRECTIONS = 6  # opposite sectors share one
_SECTOR = np.arange(_SECTORS)
_SECTOR_OF_RAY = (np.arange(_RAYS_PER_SECTOR * _SECTORS) + 1) // _RAYS_PER_SECTOR % _SECTORS
_RAY_BEFORE_SECTOR = _RAYS_PER_SECTOR * _SECTOR - 1
_IN_DIRECTION = np.eye(_DIRECTIONS, dtype=np.float32)[_SECTOR * 2 * _DIRECTIONS // _SECTORS % _DIRECTIONS]

_FINE, _MIDDLE, _COARSE = 1.5, 4.0, 6.0  # smoothing scales
_LEAST_BLUR, _MOST_BLUR = 0.5, 20.0
_NOISE_MARGIN = 2.2  # median deviations, or one and a half standard errors
_LEAST_SHARE_OF_STEEPEST = 0.3  # a direction with less of an edge is under a lid
_LEAST_DIRECTIONS = 2
_LEAST_OVER_NOISE = 2.3  # of an edge's coarse slope. Among weaker ones, noise that looks like an edge wins
_LEAST_STEP_LEVELS = 3.0  # or it may be a contour that rounding has drawn on a smooth slope
_LEAST_SLOPE = _RAYS_PER_SECTOR * _LEAST_STEP_LEVELS / (math.sqrt(math.tau) * _COARSE)
# Motion smears one direction and does matching less harm, so the typical one may be this much softer.
# The first admits about 20 px of smear, as at 0.9 m/s across the picture. Directions of a faint edge
# differ by noise alone, so it is allowed less.
_MOTION_ALLOWANCE, _FAINT_MOTION_ALLOWANCE = 2.5, 1.5
_FAINT_OVER_NOISE = 10.0
_SMEARED_BLUR = 5.0  # about 13 px of motion. Walking towards the pole gives up to 10
_SMEAR_IN_SHARPEST = 0.12  # the share of its variance that reaches them, since each spans 30 degrees
# In a clean sector, each side of the edge is no brighter than is usual by more than this share of the step.
_PUPIL_SLACK, _IRIS_SLACK = 0.4, 0.6


def _slopes(positions: Floats, centres: Floats, sigma: float) -> Floats:
    """A matrix from samples at these positions to their smoothed slope at each centre."""
    offsets = positions[:, None] - centres
    weights = np.exp(-((offsets / sigma) ** 2) / 2)
    offsets = offsets - (offsets * weights).sum(0) / weights.sum(0)  # so that a flat level has none
    return (offsets * weights / (offsets**2 * weights).sum(0)).astype(np.float32)


# Along a ray, to find the edge.
_SEARCH = np.arange(5, 124, 2, dtype=np.float32)
_SOUGHT = slice(6, -6)  # the edge is not sought nearer to the ends
_SEARCH_SLOPES = _slopes(_SEARCH, _SEARCH[_SOUGHT], 3.0)
_SURELY_IRIS = -10  # a sample beyond nearly any pupil
_DARK_OFFSET = 0.3  # of the iris's level, so that a black pupil's noise is no rise
_THIRDS = np.full(3, 1 / 3, np.float32)

# Across the edge, to measure it.
_WINDOW = np.arange(-18, 19, dtype=np.float32)
_NEAR_EDGE, _CLEAR_OF_EDGE = np.arange(-4, 5), np.array([-13, -9, 9, 13])
_EDGE_SLOPES = np.hstack([_slopes(_WINDOW, _NEAR_EDGE, sigma) for sigma in (_MIDDLE, _FINE, _COARSE)])
_NOISE_SLOPES = _slopes(_WINDOW, _CLEAR_OF_EDGE, _FINE)
_PUPIL_SPOTS, _IRIS_SPOTS = [-14, -9], [4, 9, 14]
_SPOT_LEVELS = (abs(_WINDOW[:, None] - (_PUPIL_SPOTS + _IRIS_SPOTS)) <= 2).astype(np.float32)


class _Edge(NamedTuple):
    """Its blur in the sharpest directions, and in the typical one."""

    sharpest: float
    typical: float
    faint: bool


def edge_blur(crop: Crop) -> float | None:
    """Sigma. None if no edge stands clear of the noise."""
    if not (edge := _measure(crop)):
        return None
    sharpest, typical, faint = edge
    if faint:
        return max(sharpest, typical / _FAINT_MOTION_ALLOWANCE)
    defocus_variance = sharpest**2 - _SMEAR_IN_SHARPEST * (typical**2 - sharpest**2)
    return math.sqrt(max(defocus_variance, (typical / _MOTION_ALLOWANCE) ** 2))


def is_smeared(crop: Crop) -> bool:
    """Whether motion has wiped out fine detail, though the eye may be in focus."""
    edge = _measure(crop)
    return edge is not None and edge.typical > max(_SMEARED_BLUR, _FAINT_MOTION_ALLOWANCE * edge.sharpest)


def _measure(crop: Crop) -> _Edge | None:
    profiles, differences = _across_edge(crop)
    noise = ranked(np.abs(differences @ _NOISE_SLOPES).ravel(), 0.5)
    sigmas, steepest = _blur_by_direction(profiles, noise)
    if len(sigmas) < _LEAST_DIRECTIONS:
        return None
    return _Edge((sigmas[0] + sigmas[1]) / 2, sigmas[len(sigmas) // 2], steepest < _FAINT_OVER_NOISE * noise)


def blur_from_slopes(fine_over_coarse: float, fine: float, coarse: float) -> float:
    """Sigma, from the ratio of two slopes and the scales that they were smoothed by."""
    ratio = max(fine_over_coarse, 1.001) ** 2
    return math.sqrt(max((coarse**2 - ratio * fine**2) / (ratio - 1), 0))


def _across_edge(crop: Crop) -> tuple[Floats, Floats]:
    """For each sector, the sum of its three rays; and how the outer two differ, which is noise."""
    x, y, r = crop.iris
    unit = float(r) / NOMINAL_RADIUS_PX
    distances = (_pupil_edge(crop, unit)[:, None] + _WINDOW) * np.float32(unit)
    samples = _nearest(crop.pixels, *rays(x, y, distances.take(_SECTOR_OF_RAY, 0), len(_SECTOR_OF_RAY)))
    before = samples.take(_RAY_BEFORE_SECTOR, 0)
    middle, after = samples[::_RAYS_PER_SECTOR], samples[1::_RAYS_PER_SECTOR]
    return before + middle + after, before - after


def _pupil_edge(crop: Crop, unit: float) -> Floats:
    """Roughly how far out each sector leaves the pupil."""
    x, y, r = crop.iris
    window = Window.around(x, y, int(2 * r) + 2, int(2 * r) + 2).within(crop.pixels.shape)
    x, y = (x - window.left - 0.5) / 2, (y - window.top - 0.5) / 2
    profiles = _nearest(halved(window.of(crop.pixels)), *rays(x, y, _SEARCH * (unit / 2), _SECTORS))
    wrapped = cv2.copyMakeBorder(profiles, 1, 1, 0, 0, cv2.BORDER_WRAP)
    smooth = cv2.sepFilter2D(wrapped, -1, _THIRDS, _THIRDS)[1:-1]
    # The darkest level from here outwards: it rises at the pupil's edge, but not at a glint inside.
    floor = np.minimum.accumulate(smooth[:, ::-1], axis=1)[:, ::-1] - smooth.min()
    offset = _DARK_OFFSET * cv2.mean(floor[:, _SURELY_IRIS, None])[0] + 1
    # Dividing by the level favours a rise from the dark.
    rise = cv2.divide(floor @ _SEARCH_SLOPES, floor[:, _SOUGHT] + offset)
    return _SEARCH[_SOUGHT][rise.argmax(1)] + 1


def _blur_by_direction(profiles: Floats, noise: float) -> tuple[list[float], float]:
    """Sigma in each direction that shows an edge, the least first; and the steepest one's coarse slope."""
    slopes = (profiles @ _EDGE_SLOPES).reshape(_SECTORS, -1, len(_NEAR_EDGE))
    # The middle scale finds the very edge. At the fine one, a spike of noise would pass for it.
    _, fine, coarse = slopes[_SECTOR, :, slopes[:, 0].argmax(1)].T
    # Summing slopes before dividing them averages out noise.
    clean = _clean(profiles).astype(np.float32)
    sectors, fine, coarse = np.array([clean, clean * fine, clean * coarse]) @ _IN_DIRECTION
    fine -= _NOISE_MARGIN * noise * np.sqrt(sectors)  # a slope counts only as far as it stands above noise
    least_slope = max(_LEAST_OVER_NOISE * noise, _LEAST_SLOPE)
    seen = coarse > np.maximum(least_slope * sectors, _LEAST_SHARE_OF_STEEPEST * abs(coarse.max()))
    blurs = (blur_from_slopes(ratio, _FINE, _COARSE) for ratio in (fine[seen] / coarse[seen]).tolist())
    steepest = float((coarse / np.maximum(sectors, 1)).max())
    return sorted(min(max(blur, _LEAST_BLUR), _MOST_BLUR) for blur in blurs), steepest


def _clean(profiles: Floats) -> Floats:
    """Which sectors step from pupil to iris, with no lid or glint in the way."""
    levels = (profiles @ _SPOT_LEVELS).T
    inside, outside = levels[: len(_PUPIL_SPOTS)].max(0), levels[len(_PUPIL_SPOTS) :].max(0)
    pupil, iris = ranked(inside, 0.25), ranked(outside, 0.5)
    step = iris - pupil
    return (inside < pupil + _PUPIL_SLACK * step) & (outside < iris + _IRIS_SLACK * step)


def _nearest(image: Gray, x: Floats, y: Floats) -> Floats:
    return cv2.remap(image, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
