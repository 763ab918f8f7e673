"""Whether what the segmenter outlined is an iris at all.

It has seen little but eyes, so it outlines any two nested discs. These checks ask the pixels instead.
Their limits are well under the least that dark, soft and half-covered real eyes show.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from irispole.core.geometry import Circle, Floats, Gray, Window
from irispole.core.values import PATTERN_SHAPE, Crop, Pattern
from irispole.vision.circles import RAYS, Boundaries
from irispole.vision.resample import noise_level, ranked, rays, sample, spread

_INSIDE, _OUTSIDE = np.array([0.7, 0.8]), np.array([1.15, 1.25])  # of a circle, in its radii
_DARK_SHARE = 0.2  # of a pupil's rim, which is all that a lid and glints may leave of it
_LEAST_PUPIL_STEP = 0.09  # of the whole rise from the pupil to beyond the limbus

_CLEAR_ROWS = slice(8, 56)  # of a pattern: a circle that is a little off puts its edge in the others
_BANDS, _SECTORS = 2, 32  # patches this large keep their texture under blur, and lose their noise
_LEAST_PATCHES = 5
_LEAST_TEXTURE = 0.009  # of the iris's level
_LEAST_OVER_NOISE = 2.0


def implausible(crop: Crop, found: Boundaries, pattern: Pattern) -> str | None:
    """Why this is no iris, if it is not."""
    if not has_dark_pupil(crop.pixels, found):
        return "no_pupil"
    return "no_texture" if _is_plain(crop.pixels, found, pattern) else None


def has_dark_pupil(image: Gray, found: Boundaries) -> bool:
    """False if the "iris" is a pupil, and its "pupil" a glint or a shadow in it."""
    pupil, iris = _level(image, found.pupil, _INSIDE, _DARK_SHARE), _level(image, found.pupil, _OUTSIDE)
    beyond = _level(image, found.iris, _OUTSIDE)
    return iris - pupil > _LEAST_PUPIL_STEP * max(beyond - pupil, 0)


def _level(image: Gray, circle: Circle, radii: Floats, rank: float = 0.5) -> float:
    """By rank round a ring, since glints and lids spoil some of it."""
    return ranked(sample(image, *rays(circle.x, circle.y, circle.r * radii, RAYS)).mean(1), rank)


def _is_plain(image: Gray, found: Boundaries, pattern: Pattern) -> bool:
    """Texture is how a patch differs from those two along on each side. Rings and uneven light have none."""
    usable = pattern.mask[_CLEAR_ROWS]
    totals, shares = (
        cv2.resize(plane.astype(np.float32), (_SECTORS, _BANDS), interpolation=cv2.INTER_AREA)
        for plane in (pattern.pixels[_CLEAR_ROWS] & usable, usable & 1)
    )
    levels = np.where(shares > 0.5, totals / np.maximum(shares, 0.5), np.nan)
    bends = (2 * levels - np.roll(levels, 2, 1) - np.roll(levels, -2, 1)) / math.sqrt(6)
    measured = np.isfinite(bends)
    if measured.sum() < _LEAST_PATCHES:  # too much is covered to tell
        return False
    texture = spread(bends[measured])
    least = max(
        _LEAST_TEXTURE * ranked(levels[measured], 0.5), _LEAST_OVER_NOISE * _patch_noise(image, found)
    )
    return texture <= least


def _patch_noise(image: Gray, found: Boundaries) -> float:
    iris, pupil = found.iris, found.pupil
    strip = Window.around(iris.x, iris.y, round(2 * iris.r), round(iris.r / 4)).within(image.shape).of(image)
    clear_share = (_CLEAR_ROWS.stop - _CLEAR_ROWS.start) / PATTERN_SHAPE[0]
    patch_px = math.pi * (iris.r**2 - pupil.r**2) * clear_share / (_BANDS * _SECTORS)
    return noise_level(strip.astype(np.float32)) / math.sqrt(max(patch_px, 1))
