"""Endless pairs of patterns of one iris, each as another camera on another day would have unrolled it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats, Gray, Placement
from irispole.core.values import Crop, Pattern, Rejected
from irispole.vision.circles import Boundaries, fit_circles
from irispole.vision.resample import halved
from irispole.vision.segment import Segmentation
from irispole.vision.unroll import unroll
from irispole_models.data import camera, hard_eyes
from irispole_models.data.eyes import LabelledEye

_CAMERAS = 11  # for each image. A view costs more than a step on it, so each is kept and used again.
_HARD_CHANCE = 0.27
_SURE_LOGIT = 8.0
_MASK_CELL_PX = 3


class EncoderSamples:
    def __init__(self, eyes: Iterable[tuple[Hashable, LabelledEye]]) -> None:
        """Each eye comes with whose iris it is."""
        irises: defaultdict[Hashable, list[LabelledEye]] = defaultdict(list)
        for iris, eye in eyes:
            with suppress(Rejected):
                found = fit_circles(_segmentation(eye, Placement()))
                irises[iris].append(replace(eye, iris_circle=found.iris, pupil_circle=found.pupil))
        self.irises = list(irises.values())
        self._owners = [number for number, images in enumerate(self.irises) for _ in images]
        self._views: dict[tuple[int, int, int], Pattern] = {}

    def draw(self, rng: Generator) -> tuple[int, list[Pattern]]:
        """An iris's number, and two patterns of it at half size: from two images, if it has two."""
        iris = camera.pick(rng, self._owners)
        images = rng.choice(count := len(self.irises[iris]), 2, replace=count < 2)
        cameras = rng.choice(_CAMERAS, 2, replace=False)
        mirrored = rng.random() < 0.5  # which makes it another iris
        views = [self._view(iris, image, number) for image, number in zip(images, cameras, strict=True)]
        return iris, [_stretched(rng, view, mirrored) for view in views]

    def _view(self, iris: int, image: int, camera_number: int) -> Pattern:
        key = iris, image, camera_number
        if key not in self._views:
            rng = np.random.default_rng([*key, *b"encoder"])
            pattern = _unrolled(rng, _photographed(rng, self.irises[iris][image]))
            self._views[key] = Pattern(halved(pattern.pixels), halved(pattern.mask))
        return self._views[key]


def _photographed(rng: Generator, eye: LabelledEye) -> LabelledEye:
    if rng.random() < 0.6:
        eye = replace(eye, image=_fainter(rng, eye))
    eye = hard_eyes.harden(rng, eye, hard_eyes.some_kinds(rng, _HARD_CHANCE))
    image: Floats = eye.image.astype(np.float32)
    if rng.random() < 0.6:
        image = cv2.GaussianBlur(image, (0, 0), eye.iris_circle.r * rng.uniform(0.005, 0.025))
    image *= np.float32(rng.uniform(70, 130) / max(cv2.mean(image, eye.mask)[0], 1))
    if rng.random() < 0.5:
        image = camera.relight(rng, image)
    return replace(eye, image=camera.sense(rng, image, most_noise=3))


def _fainter(rng: Generator, eye: LabelledEye) -> Gray:
    """Many irises are nearly smooth, above all towards the limbus."""
    x, y, r = eye.iris_circle
    weight, size = eye.mask / np.float32(255), (round(0.16 * r) | 1,) * 2
    smooth = cv2.blur(eye.image * weight, size) / (cv2.blur(weight, size) + np.float32(1e-3))
    outwards = 1 - camera.ellipse(weight.shape, x, y, (r, r), 0.6)
    fade = (rng.uniform(0, 0.55) + rng.uniform(0, 0.4) * outwards) * cv2.blur(weight, (5, 5)) * weight
    return camera.to_bytes(camera.blend(eye.image.astype(np.float32), smooth, fade))


def _unrolled(rng: Generator, eye: LabelledEye) -> Pattern:
    """With the errors that a segmenter makes in its circles and at the lids."""
    error_px = eye.iris_circle.r * camera.log_uniform(rng, 0.004, 0.018)
    iris = Circle(*rng.normal(eye.iris_circle, error_px * np.array([1, 1.6, 1])))
    pupil = Circle(*rng.normal(eye.pupil_circle, 0.5 * error_px))
    lids = _segmentation(eye, Placement(*rng.normal(0, (error_px, 3 * error_px)).tolist()))
    return unroll(Crop(eye.image, Placement(), iris), lids, Boundaries(iris, pupil))


def _segmentation(eye: LabelledEye, error: Placement) -> Segmentation:
    """The labels as a segmenter would give them."""
    scale = 1 / _MASK_CELL_PX
    disc, pupil = (
        cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for mask in (eye.disc, eye.pupil)
    )
    placement = error.of(Placement.at_corner(0, 0, _MASK_CELL_PX))
    return Segmentation(_logits(disc), _logits(pupil), placement)


def _logits(shares: Gray) -> Floats:
    return (shares / np.float32(127.5) - 1) * np.float32(_SURE_LOGIT)


def _stretched(rng: Generator, pattern: Pattern, mirrored: bool) -> Pattern:
    """Turned a little, and unevenly stretched as living tissue is."""
    shape = pattern.pixels.shape
    rows, columns = np.indices(shape, np.float32)
    phase = columns * np.float32(math.tau / shape[1])
    bulge = np.sin(rows * np.float32(math.pi / (shape[0] - 1)))

    def ripple(size_px: float) -> Floats:
        return size_px * rng.normal() * np.sin(rng.integers(1, 6) * phase + rng.uniform(0, math.tau))

    x = (columns + rng.uniform(-3, 3) + ripple(0.35) + ripple(0.35) * bulge).astype(np.float32)
    x = np.mod(-x if mirrored else x, shape[1])
    y = (rows + (rng.normal(0, 0.3) + ripple(0.3)) * bulge).clip(0, shape[0] - 1).astype(np.float32)
    return Pattern(
        cv2.remap(pattern.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP),
        cv2.remap(pattern.mask, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP),
    )
