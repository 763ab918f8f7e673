"""Simulated contact lenses, laid over real eyes.

The ink borrows the picture's lighting, blur and noise, so that only the ink itself tells a wearer
from a bare eye. Blur is taken to be round: add motion blur and other camera effects after `wear`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from irispole.core.geometry import Circle, Floats, Gray, Window
from irispole_models.data.lens_artwork import CLEAR, FAMILIES, MAX_TONE, REACH, draw_artwork

__all__ = ["CLEAR", "FAMILIES", "Lens", "draw_lens", "wear"]

_MIN_BLUR_PX = 0.6  # the sharpest pictures' pupil edge
_SAMPLING_BLUR_PX = 0.5  # what interpolating and differencing add to a measured edge


@dataclass(frozen=True, eq=False)
class Lens:
    """One lens as it sits on one eye."""

    family: str
    offset_radii: tuple[float, float]  # from the centre of the iris to that of the lens
    artwork: Gray = field(repr=False)  # see `draw_artwork`

    @property
    def textured(self) -> bool:
        return self.family != CLEAR


def draw_lens(rng: np.random.Generator, family: str) -> Lens:
    """A random lens of one of `FAMILIES`, or a `CLEAR` one."""
    if family not in (*FAMILIES, CLEAR):
        raise ValueError(f"unknown lens family {family!r}; known: {', '.join((*FAMILIES, CLEAR))}")
    distance, angle = rng.uniform(0.01, 0.07), rng.uniform(0, math.tau)
    artwork = draw_artwork(rng, family)
    artwork.setflags(write=False)
    return Lens(family, (distance * math.cos(angle), distance * math.sin(angle)), artwork)


def wear(image: Gray, lens: Lens, iris: Circle, pupil: Circle, visible: Gray) -> Gray:
    """A copy of `image` with the lens on. `visible` masks the iris between the lids, without the pupil."""
    side_px = math.ceil(2 * (REACH + 0.1) * iris.r)
    window = Window.around(iris.x, iris.y, side_px, side_px).within(image.shape)
    worn = image.copy()
    if window.of(visible).any():
        iris, pupil = (
            Circle(float(x - window.left), float(y - window.top), float(r)) for x, y, r in (iris, pupil)
        )
        window.of(worn)[:] = _composite(window.of(image), lens, iris, pupil, window.of(visible))
    return worn


def _composite(image: Gray, lens: Lens, iris: Circle, pupil: Circle, visible: Gray) -> Gray:
    eye = image.astype(np.float32)
    blur_px = _blur_px(eye, iris, pupil, visible)
    light = _lighting(eye, visible)
    # Flare and the sensor's pedestal lift black, and no ink is darker than the pupil.
    black = min(float(np.percentile(eye[::3, ::3], 1)), 0.6 * float(light.min()))
    light = np.maximum(light - black, 1)

    opening = _between_lids(iris, pupil, visible).astype(np.float32) / 255
    exposed: Floats = cv2.GaussianBlur(opening, (0, 0), blur_px)
    exposed *= _unobstructed(image, black, light, iris, pupil, blur_px)
    opacity, paint = cv2.split(cv2.GaussianBlur(_placed(lens, iris, image.shape), (0, 0), blur_px))

    # Ink hides the iris but not the sensor's noise, which is what is finer than the optics pass.
    detail = eye - cv2.GaussianBlur(eye, (0, 0), blur_px)
    limit = 3 * cv2.mean(np.abs(detail), visible)[0]
    hidden = eye - black - np.clip(detail, -limit, limit)
    worn: Floats = eye + exposed * (MAX_TONE * paint * light - opacity * hidden)
    worn -= np.minimum(10 * exposed * opacity, 1) * _rounding_noise(eye, visible)
    return cv2.convertScaleAbs(np.maximum(worn, 0))


def _rounding_noise(eye: Floats, visible: Gray) -> Floats:
    """As much of the finest grain as rounding again will add. In a dark picture that is most of it."""
    second_difference = np.array([1.0, -2.0, 1.0]) / math.sqrt(6)  # passes white noise at its own size
    finest = cv2.sepFilter2D(eye, -1, second_difference, second_difference)
    deviation = math.sqrt(math.pi / 2) * cv2.mean(np.minimum(np.abs(finest), 2), visible)[0]
    share = 1 / max(12 * deviation**2, 1)  # rounding has a variance of 1/12
    noise: Floats = (eye - cv2.GaussianBlur(eye, (3, 3), 0)) * (1 - math.sqrt(1 - share))
    return noise


def _placed(lens: Lens, iris: Circle, shape: tuple[int, ...]) -> Floats:
    """The artwork in the picture's pixels, from 0 to 1."""
    side_px = math.ceil(2 * REACH * iris.r)
    artwork = cv2.resize(lens.artwork, (side_px, side_px), interpolation=cv2.INTER_AREA)
    scale = 2 * REACH * iris.r / side_px
    left, top = np.add(iris[:2], np.multiply(lens.offset_radii, iris.r)) - scale * (side_px - 1) / 2
    to_picture = np.array([[scale, 0, left], [0, scale, top]])
    return cv2.warpAffine(artwork.astype(np.float32) / 255, to_picture, (shape[1], shape[0]))


def _blur_px(eye: Floats, iris: Circle, pupil: Circle, visible: Gray) -> float:
    """The sigma of the picture's blur, from the pupil's edge: a step that the optics alone have softened."""
    reach_px = max(round(min(0.16 * iris.r, 0.8 * pupil.r)), 3)
    sectors, rays = 32, 4  # averaging a few rays keeps noise from passing for a steep edge
    angles = np.linspace(0, math.tau, sectors * rays, endpoint=False)[:, None]
    radii = pupil.r + np.arange(-reach_px, reach_px + 1)
    x = (pupil.x + radii * np.cos(angles)).astype(np.float32)
    y = (pupil.y + radii * np.sin(angles)).astype(np.float32)
    profiles = cv2.remap(eye, x, y, cv2.INTER_LINEAR).reshape(sectors, rays, -1).mean(axis=1)
    steps = profiles[:, -2:].mean(axis=1) - profiles[:, :2].mean(axis=1)
    usable = (steps > 0) & cv2.remap(visible, x, y, cv2.INTER_NEAREST)[:, -1].reshape(sectors, rays).all(
        axis=1
    )
    if not usable.any():
        return max(0.02 * iris.r, _MIN_BLUR_PX)  # no edge to judge by, so err on the soft side
    slopes = np.diff(profiles[usable]).max(axis=1)
    measured_px = float(np.median(steps[usable] / slopes)) / math.sqrt(math.tau)
    return math.sqrt(max(measured_px**2 - _SAMPLING_BLUR_PX**2, _MIN_BLUR_PX**2))


def _lighting(eye: Floats, visible: Gray) -> Floats:
    """The iris's brightness without its texture, continued over pupil and sclera."""
    weight = (visible > 0).astype(np.float32)
    total, share = (
        cv2.GaussianBlur(cv2.resize(plane, (24, 24), interpolation=cv2.INTER_AREA), (0, 0), 2.5)
        for plane in (eye * weight, weight)
    )
    prior = 1e-3  # far from any visible iris, fall back on its mean
    coarse = (total + prior * cv2.mean(eye, visible)[0]) / (share + prior)
    return cv2.resize(coarse, (eye.shape[1], eye.shape[0]), interpolation=cv2.INTER_LINEAR)


def _between_lids(iris: Circle, pupil: Circle, visible: Gray) -> Gray:
    """A lens overlaps the sclera, where the mask is silent: there the lids run straight to the corners."""
    outline = np.concatenate(cv2.findContours(visible.copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    _, top, _, height = cv2.boundingRect(outline)
    corners = np.array([[[iris.x + side * iris.r, top + height / 2]] for side in (-1.9, 1.9)], np.int32)
    opening = np.zeros_like(visible)
    cv2.fillConvexPoly(opening, cv2.convexHull(np.concatenate([outline, corners])), 255)
    middle = np.s_[:, max(round(iris.x - 0.6 * iris.r), 0) : max(round(iris.x + 0.6 * iris.r), 0)]
    opening[middle] &= (visible | _disc(pupil, 0.1 * iris.r, visible.shape))[middle]
    return opening


def _unobstructed(
    image: Gray, black: float, light: Floats, iris: Circle, pupil: Circle, blur_px: float
) -> Floats:
    """0 on lashes and glints, which are in front of the ink, and 1 elsewhere."""
    lash = np.clip((0.55 - (image.astype(np.float32) - black) / light) / 0.25, 0, 1)
    lash[_disc(pupil, 0.03 * iris.r + blur_px, image.shape) > 0] = 0
    side_px = 2 * round(0.1 * iris.r + blur_px) + 1
    peaks = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((side_px, side_px), np.uint8))
    # Only a peak that also outshines the iris is a glint; its own bright fibres are not.
    glint = np.clip(np.minimum(peaks, image - light - black) / np.minimum(light, 100) * 3 - 1.5, 0, 1)
    glint[image >= 250] = 1
    clear: Floats = 1 - np.maximum(lash, glint * (peaks > 20))
    return clear


def _disc(circle: Circle, margin_px: float, shape: tuple[int, ...]) -> Gray:
    disc = np.zeros(shape, np.uint8)
    return cv2.circle(disc, (round(circle.x), round(circle.y)), round(circle.r + margin_px), 255, cv2.FILLED)
