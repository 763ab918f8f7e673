"""Changes of scale that keep track of where each pixel came from, and the networks' input levels."""

from __future__ import annotations

import functools
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats, Gray, Ints, Placement, Window
from irispole.core.interfaces import THUMBNAIL_PX

INPUT_FIX_POINT = 5  # int8 then spans four standard deviations each way
_LEAST_SPREAD = 3.0  # grey levels; keeps the noise of an empty picture small
_SIGMA_PER_MEDIAN_DEVIATION = 1.483
_LEVELS = np.arange(256, dtype=np.float32)


def clipped(values: Floats, low: float, high: float) -> Floats:
    """`np.clip` costs the pole's NumPy ten times as much, however small the array."""
    return np.minimum(np.maximum(values, low), high)


def ranked(values: Floats, share: float) -> float:
    """A quantile of a flat array, at a fraction of the cost of NumPy's."""
    rank = int(share * len(values))
    return float(values[values.argpartition(rank)[rank]])


def spread(deviations: Floats) -> float:
    """A standard deviation about zero that outliers do not move."""
    return _SIGMA_PER_MEDIAN_DEVIATION * ranked(np.abs(deviations).ravel(), 0.5) if deviations.size else 0.0


def noise_level(image: Floats) -> float:
    """From the checkerboard in each square of four pixels, of which a picture itself has little."""
    down = image[1::2] - image[:-1:2]
    return spread(down[:, 1::2] - down[:, :-1:2]) / 2


def halved(image: Gray) -> Gray:
    """The mean of each 2x2 block, which is by far the cheapest way to shrink."""
    rows, columns = (max(side // 2, 1) for side in image.shape)
    return cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def block_sums(image: Gray, factor: int) -> Ints:
    """Of each square block. Ragged edges are left out."""
    rows, columns = image.shape[0] // factor, image.shape[1] // factor
    strips = image[: rows * factor, : columns * factor].reshape(rows, factor, -1)
    # Rows first: adding whole rows is the only pass over all the pixels, and it vectorises.
    sums = np.add.reduce(strips, axis=1, dtype=np.uint16)
    return cv2.boxFilter(sums, cv2.CV_32S, (factor, 1), anchor=(0, 0), normalize=False)[:, ::factor]


def box_filter(image: Gray, factor: int) -> Gray:
    """The mean of each block, halves rounded up as the fabric does."""
    return ((block_sums(image, factor) + factor**2 // 2) // factor**2).astype(np.uint8)


def thumbnail_factor(shape: tuple[int, ...]) -> int:
    return math.ceil(max(shape) / THUMBNAIL_PX)


def thumbnail(frame: Gray) -> Gray:
    """At most 256x256. For the sensor's frame it is `(sum of 16x16 + 128) >> 8`."""
    return box_filter(frame, thumbnail_factor(frame.shape))


def square_view(image: Gray, x: float, y: float, side: float, size_px: int) -> tuple[Gray, Placement]:
    """The square around (x, y), resampled to `size_px`. Beyond the image, its edge pixels repeat."""
    halvings = max(math.floor(math.log2(max(side, 1) / (2 * size_px))), 0)
    side_px = max(round(side / 2**halvings), 2) << halvings
    wanted = Window.around(x, y, side_px, side_px)
    found = wanted.within(image.shape)
    pixels = found.of(image)
    if found != wanted:
        top, left = (min(max(gap, 0), side_px - 1) for gap in (-wanted.top, -wanted.left))
        bottom, right = side_px - top - pixels.shape[0], side_px - left - pixels.shape[1]
        pixels = cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_REPLICATE)
    for _ in range(halvings):
        pixels = halved(pixels)
    # The exact methods give the network the same bytes on Arm. Before averaging, nearest will do.
    method = cv2.INTER_NEAREST_EXACT if side_px >= 2 * size_px else cv2.INTER_LINEAR_EXACT
    pixels = halved(cv2.resize(pixels, (2 * size_px, 2 * size_px), interpolation=method))
    return pixels, Placement.at_corner(wanted.left, wanted.top, side_px / size_px)


@functools.cache
def _directions(count: int) -> Floats:
    """Columns of unit steps in x and y, from three o'clock, clockwise on screen."""
    angles = np.arange(count)[:, None] * (2 * np.pi / count)
    return np.array([np.cos(angles), np.sin(angles)], np.float32)


def rays(x: float, y: float, distances: Floats, count: int) -> tuple[Floats, Floats]:
    """Positions for `sample`: a row for each ray from (x, y), a column for each distance.

    The distances are one row for all rays, or a row for each.
    """
    lengths = distances.astype(np.float32, copy=False)
    across, down = _directions(count) * lengths
    across += np.float32(x)
    down += np.float32(y)
    return across, down


def sample(image: Floats, x: Floats, y: Floats) -> Floats:
    """Bilinear values at the given positions, which are float32."""
    # In 32nds of a pixel, as the pole's OpenCV 4 always works. OpenCV 5 would otherwise give other values.
    whole, fraction = cv2.convertMaps(x, y, cv2.CV_16SC2)
    return cv2.remap(image, whole, fraction, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def standardise(image: Gray) -> NDArray[np.int8]:
    """Zero mean and unit variance at `INPUT_FIX_POINT`, so that exposure and gain do not matter."""
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(image))
    levels = (_LEVELS - mean) * (2**INPUT_FIX_POINT / max(spread, _LEAST_SPREAD))
    table = clipped(np.rint(levels), -128, 127).astype(np.int8)
    return cv2.LUT(image, table.view(np.uint8)).view(np.int8)
