"""Endless training views for the segmenter, as other sensors, framings and lenses would show an eye."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats, Gray
from irispole.vision.segment import VIEW_PX
from irispole_models.data import camera, hard_eyes, infrared, lenses
from irispole_models.data.camera import log_uniform, pick
from irispole_models.data.eyes import LabelledEye

_FINE_PX = 2 * VIEW_PX  # views are cut at twice the size and averaged down, as on the pole
_HARD_CHANCES = {
    "pupil": 0.3,
    "gaze": 0.15,
    "lids": 0.55,
    "lashes": 0.6,
    "glints": 0.45,
    "glasses": 0.15,
    "small": 0.3,
}


@dataclass(frozen=True)
class View:
    pixels: Gray
    disc: Floats  # the share of each pixel, 0 to 1
    pupil: Floats
    known: Floats  # zero where the iris may go on beyond the edge of the labelled picture


@dataclass(frozen=True)
class SegmenterSamples:
    datasets: Sequence[Sequence[LabelledEye]]
    shares: Sequence[float]  # how often each dataset is drawn
    scenes: Sequence[Gray]  # pictures with no visible iris
    view_radii: float

    def draw(self, rng: Generator) -> View:
        if self.scenes and rng.random() < 0.03:
            return self._empty(rng)
        eyes = self.datasets[rng.choice(len(self.datasets), p=np.divide(self.shares, sum(self.shares)))]
        eye = pick(rng, eyes)
        if rng.random() < 0.55:
            kinds = [kind for kind, chance in _HARD_CHANCES.items() if rng.random() < chance]
            eye = hard_eyes.harden(rng, eye, kinds)
        image = eye.image
        if rng.random() < 0.08:
            lens = lenses.draw_lens(rng, str(rng.choice([*lenses.FAMILIES, lenses.CLEAR])))
            image = lenses.wear(image, lens, eye.iris_circle, eye.pupil_circle, eye.mask)
        matrix = self._framing(rng, eye.iris_circle)
        plain = rng.random() < 0.4  # the rest are disguised as other sensors
        pixels, disc, pupil = (_cut(x, matrix, cv2.BORDER_REPLICATE) for x in (image, eye.disc, eye.pupil))
        x, y = (matrix @ [*eye.pupil_circle[:2], 1] - 0.5) / 2
        iris = Circle(x, y, eye.iris_circle.r * math.sqrt(abs(np.linalg.det(matrix[:, :2]))) / 2)
        pictured = _cut(np.full_like(image, 255), matrix, cv2.BORDER_CONSTANT) / 255
        known = np.maximum(pictured, camera.ellipse(pixels.shape, x, y, (1.3 * iris.r,) * 2, 1) == 0)
        disc, pupil = disc / 255, pupil / 255
        if plain:
            pixels = 255 * (pixels / 255) ** np.float32(log_uniform(rng, 0.8, 1.25))
            return View(camera.to_bytes(pixels), disc, pupil, known)
        if rng.random() < 0.25:  # the picture ends in a border, or is set into another
            pixels = camera.blend(pixels, rng.uniform(0, 230), 1 - pictured)
            known = np.ones_like(known)
            disc, pupil = (_cut(x, matrix, cv2.BORDER_CONSTANT) / 255 for x in (eye.disc, eye.pupil))
        return View(_disguised(rng, pixels, disc, pupil, iris), disc, pupil, known)

    def _framing(self, rng: Generator, iris: Circle) -> Floats:
        """Mostly as well as the detector frames an iris; sometimes as badly as a first guess in a still."""
        rough = rng.random() < 0.15
        zoom = log_uniform(rng, 0.5, 1.35) if rough else math.exp(rng.normal(0, 0.06))
        centre = rng.normal(iris[:2], iris.r * self.view_radii * (0.135 if rough else 0.025))
        angle, stretch = math.radians(rng.normal(0, 15 if rough else 6)), math.exp(rng.normal(0, 0.025))
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        linear = (
            turn * [rng.choice([-1, 1]) * stretch, 1 / stretch] * zoom * _FINE_PX / (self.view_radii * iris.r)
        )
        return np.column_stack([linear, (_FINE_PX - 1) / 2 - linear @ centre])

    def _empty(self, rng: Generator) -> View:
        scene = pick(rng, self.scenes)
        x, y = rng.uniform(0.2, 0.8, 2) * scene.shape[::-1]
        matrix = self._framing(rng, Circle(x, y, min(scene.shape) * rng.uniform(0.1, 0.3)))
        pixels = camera.sense(rng, camera.relight(rng, _cut(scene, matrix, cv2.BORDER_REPLICATE)), 8)
        nothing = np.zeros(pixels.shape, np.float32)
        return View(pixels, nothing, nothing, nothing + 1)


def _cut(image: Gray, matrix: Floats, border: int) -> Floats:
    fine = cv2.warpAffine(image, matrix, (_FINE_PX, _FINE_PX), borderMode=border)
    return cv2.resize(fine, (VIEW_PX, VIEW_PX), interpolation=cv2.INTER_AREA).astype(np.float32)


def _disguised(rng: Generator, image: Floats, disc: Floats, pupil: Floats, iris: Circle) -> Gray:
    x, y, r = iris
    ring = disc - pupil
    level = float((image * ring).sum() / (ring.sum() + 1))
    image = image * np.float32(110 / max(level, 40))
    if rng.random() < 0.4:  # less texture, thinner lashes
        smooth = cv2.GaussianBlur(cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((3, 3))), (0, 0), 1.2)
        image = camera.blend(image, smooth, (1 - cv2.dilate(pupil, np.ones((5, 5)))) * rng.uniform(0.3, 1))
    if rng.random() < 0.5:  # a paler or darker iris, with a soft limbus
        soft = cv2.GaussianBlur(disc, (0, 0), rng.uniform(0.7, 2.5)) * (1 - pupil)
        image *= 1 + soft * np.float32(rng.uniform(-0.4, 0.35))
    if rng.random() < 0.4:  # light returning from the retina, or haze
        image += pupil * np.float32(rng.uniform(0, 40))
    if rng.random() < 0.25:  # the shadow of brow or nose
        shadow = camera.ellipse(image.shape, rng.normal(x, r), rng.normal(y - r, r), (3 * r, 1.5 * r), 0.7)
        image *= 1 - shadow * np.float32(rng.uniform(0.2, 0.65))
    for _ in range(rng.integers(4)):
        glint_x, glint_y = rng.normal((x, y), r * rng.choice([0.22, 0.7]))
        infrared.glint(rng, image, glint_x, glint_y, r * log_uniform(rng, 0.03, 0.2), rng.uniform(220, 500))
    if rng.random() < 0.6:
        motion_px = rng.normal(0, 1.5, 2)
        image = camera.blur(image, log_uniform(rng, 1, 7), (motion_px[0], motion_px[1]))
    return camera.sense(rng, camera.relight(rng, image), most_noise=8)
