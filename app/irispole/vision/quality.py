"""The image quality measures of ISO/IEC 29794-6, and one score from them to rank an eye's frames."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from irispole.core.geometry import Floats, Gray
from irispole.core.values import PATTERN_SHAPE, Crop, Pattern
from irispole.vision.circles import RAYS, Boundaries, reaches
from irispole.vision.iso_image import cropped_window
from irispole.vision.resample import rays, sample
from irispole.vision.segment import Segmentation

_QUARTER = np.array(
    [[0, 1, 1, 2, 2], [1, 2, 4, 5, 5], [1, 4, 5, 3, 0], [2, 5, 3, -12, -24], [2, 5, 0, -24, -40]]
)
SHARPNESS_KERNEL = np.pad(_QUARTER, (0, 4), mode="reflect")
# The kernel moves four pixels at a time, so it is nine 4x4 tiles, each applied to every 4x4 block.
_TILES = np.pad(SHARPNESS_KERNEL, (0, 3)).reshape(3, 4, 3, 4).swapaxes(1, 2).reshape(9, 16).astype(np.float32)
_TILE_PLACES = list(np.ndindex(3, 3))
_HARMONICS, _BIQT_RAYS = 16, 256  # the sum grows with the rays; our fewer give the same harmonics
_BAND, _DEPTHS = np.linspace(0, 1, 6), np.linspace(0, 1, PATTERN_SHAPE[0])


@dataclass(frozen=True)
class Quality:
    """Percentages, unless the name says otherwise."""

    usable_area: float
    iris_sclera_contrast: float
    iris_pupil_contrast: float
    pupil_circularity: float
    grey_scale_bits: float
    iris_radius_px: float
    dilation: float
    concentricity: float
    margin_adequacy: float
    sharpness_power: float  # P0
    sharpness_constant: float  # c
    sharpness: float

    @property
    def score(self) -> float:
        """0 to 100. More area and sharpness always help; the rest only until they are as recommended."""
        adequacy = (
            self.iris_sclera_contrast / 5,
            self.iris_pupil_contrast / 30,
            self.concentricity / 90,
            self.dilation / 20,
            70 / self.dilation,
            self.margin_adequacy / 80,
        )
        sharp = self.sharpness_power / (self.sharpness_power + self.sharpness_constant)
        return (
            self.usable_area * math.sqrt(sharp) * math.prod(0.8 + 0.2 * min(share, 1) for share in adequacy)
        )


def sharpness_power(image: Gray) -> float:
    """P0: the mean squared response at every fourth pixel, with the kernel inside the image."""
    rows, columns = ((side - 5) // 4 for side in image.shape)
    if min(rows, columns) < 1:
        return 0.0
    padded = cv2.copyMakeBorder(image, 0, 3, 0, 3, cv2.BORDER_CONSTANT)[: 4 * rows + 8, : 4 * columns + 8]
    blocks = np.empty((4, 4, rows + 2, columns + 2), np.float32)
    for column, plane in enumerate(cv2.split(padded.reshape(len(padded), -1, 4))):
        blocks[:, column] = plane.reshape(rows + 2, 4, -1).swapaxes(0, 1)
    parts: Floats = (_TILES @ blocks.reshape(16, -1)).reshape(3, 3, rows + 2, columns + 2)
    response = functools.reduce(
        cv2.add, (parts[i, j, i : i + rows, j : j + columns] for i, j in _TILE_PLACES)
    )
    return cv2.norm(response, cv2.NORM_L2SQR) / response.size


def sharpness(power: float, constant: float) -> float:
    return 100 * power**2 / (power**2 + constant**2)


def measure(
    crop: Crop, segmentation: Segmentation, found: Boundaries, pattern: Pattern, sharpness_constant: float
) -> Quality:
    iris, pupil = found.iris, found.pupil
    rows, columns = crop.pixels.shape
    region = cropped_window(iris).within(crop.pixels.shape).of(crop.pixels)
    counts = cv2.calcHist([region[::2]], [0], None, [256], [0, 256])  # every other row tells as much
    shares = counts[counts > 0] / counts.sum()
    power = sharpness_power(region)
    row_radii = pupil.r + (iris.r - pupil.r) * _DEPTHS
    usable = cv2.reduce(pattern.mask, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() / (255 * PATTERN_SHAPE[1])
    side_gap = min(iris.x + 0.5, columns - 0.5 - iris.x) / iris.r - 1
    vertical_gap = min(iris.y + 0.5, rows - 0.5 - iris.y) / iris.r - 1
    sclera_contrast, pupil_contrast = _contrasts(crop.pixels, found, pattern)
    return Quality(
        usable_area=100 * float(usable @ row_radii / row_radii.sum()),
        iris_sclera_contrast=sclera_contrast,
        iris_pupil_contrast=pupil_contrast,
        pupil_circularity=_circularity(segmentation, found),
        grey_scale_bits=float(-(shares * np.log2(shares)).sum()),
        iris_radius_px=iris.r * crop.placement.scale,
        dilation=100 * pupil.r / iris.r,
        concentricity=100 * max(1 - math.dist(iris[:2], pupil[:2]) / iris.r, 0),
        margin_adequacy=100 * max(min(1, side_gap / 0.6, vertical_gap / 0.2), 0),
        sharpness_power=power,
        sharpness_constant=sharpness_constant,
        sharpness=sharpness(power, sharpness_constant),
    )


def _contrasts(image: Gray, found: Boundaries, pattern: Pattern) -> tuple[float, float]:
    """Of the iris against the sclera, and against the pupil."""
    iris, pupil = found.iris, found.pupil
    step = PATTERN_SHAPE[1] // RAYS
    levels, usable = pattern.pixels[::2, ::step], pattern.mask[::2, ::step] > 0
    half, thickness = len(levels) // 2, max(iris.r - pupil.r, 1)
    inner = slice(min(round(0.1 * pupil.r / thickness * 2 * half), half - 1), half)
    outer = slice(half, max(round((1 - 0.1 * iris.r / thickness) * 2 * half), half + 1))
    dark = _median(sample(image, *rays(pupil.x, pupil.y, 0.8 * pupil.r * np.sqrt(_BAND), RAYS)))
    # Beyond the limbus is sclera only in those directions where the lids leave the limbus in view.
    sclera = _median(sample(image, *rays(iris.x, iris.y, iris.r * (1.1 + 0.1 * _BAND), RAYS))[usable[-3]])
    near, far = (_median(levels[band][usable[band]]) for band in (inner, outer))
    weber = max(near - dark, 0) / (20 + dark)
    sclera_contrast = 100 * (sclera - far) / (sclera + far - 2 * dark) if sclera > far > dark else 0.0
    return sclera_contrast, 100 * weber / (0.75 + weber)


def _median(levels: Floats) -> float:
    return float(np.partition(levels.ravel(), levels.size // 2)[levels.size // 2]) if levels.size else 0.0


def _circularity(segmentation: Segmentation, found: Boundaries) -> float:
    """As BIQT defines it: radii are shares of the pupil's, so the eye's size does not matter."""
    x, y, radius = segmentation.placement.inverse().circle(found.pupil)
    amplitudes = abs(np.fft.rfft(reaches(segmentation.pupil, x, y) / radius)[1 : _HARMONICS + 1]) / RAYS
    return max(100 - _BIQT_RAYS * float((amplitudes**2).sum()), 0)
