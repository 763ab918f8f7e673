"""Simulated prints: an eye on paper or on an e-ink display, as near infrared shows it.

A print can be no brighter than its paper and no darker than its ink, so the pupil turns grey and a glint
is as white as the sclera. Each medium then adds its own fine structure. Lengths are in iris radii, about
5.9 mm. The ranges follow common printers and displays; none was measured from an image of a print.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats
from irispole_models.data import camera

_RADII_PER_INCH = 25.4 / 5.9
_E_INK_GREYS = 16
_FINEST_PERIOD_PX = 2.5  # the camera's optics erase what is finer


@dataclass(frozen=True)
class Print:
    """One sheet or display, before any picture is on it."""

    medium: str
    black: float  # how much the densest ink returns, where bare paper returns 1
    gamma: float  # above 1, as when ink spreads, the middle tones darken
    paper_level: float  # of bare paper, where the picture's white was 1
    seed: int  # of its fine structure

    def tones(self, picture: Floats) -> Floats:
        """The picture from far away. Both are in grey levels."""
        return self._reflected(self._paper_share(picture))

    def showing(self, picture: Floats, iris_radius_px: float) -> Floats:
        """The picture from as near as the pole sees it."""
        rng = np.random.default_rng(self.seed)
        softened = cv2.GaussianBlur(picture, (0, 0), iris_radius_px * rng.uniform(0.002, 0.012))
        levels = self._reflected(_MEDIA[self.medium](rng, self._paper_share(softened), iris_radius_px))
        fibres = _grain(rng, picture.shape, iris_radius_px * rng.uniform(0.01, 0.04))
        return levels * (1 + np.float32(rng.uniform(0, 0.02)) * fibres)

    def _paper_share(self, picture: Floats) -> Floats:
        return cv2.pow((picture / 255).clip(0, 1), self.gamma)

    def _reflected(self, paper_share: Floats) -> Floats:
        return np.float32(255 * self.paper_level) * (self.black + (1 - self.black) * paper_share)


def draw_print(rng: Generator, medium: str) -> Print:
    if medium not in MEDIA:
        raise ValueError(f"unknown medium {medium!r}; known: {', '.join(MEDIA)}")
    black, gamma = rng.uniform(0.22, 0.55), camera.log_uniform(rng, 0.6, 1.5)
    return Print(medium, black, gamma, paper_level=rng.uniform(0.65, 0.95), seed=int(rng.integers(2**32)))


def with_edge(rng: Generator, levels: Floats, iris: Circle, sheet: Print) -> Floats:
    """The picture ends near the eye in a bare margin, beyond which is whatever was behind the sheet."""
    angle = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.1)
    beyond_px = _along(levels.shape, angle) - (iris.x * math.cos(angle) + iris.y * math.sin(angle))
    beyond_px -= iris.r * rng.uniform(1.15, 1.7)
    levels = camera.blend(levels, 255 * sheet.paper_level, beyond_px.clip(0, 1))
    return camera.blend(levels, rng.uniform(5, 160), (beyond_px - iris.r * rng.uniform(0, 0.4)).clip(0, 1))


def _laser(rng: Generator, paper_share: Floats, radius_px: float) -> Floats:
    """Dots of toner on a grid, which grow with the darkness."""
    period_px = radius_px * _RADII_PER_INCH / rng.uniform(85, 190)
    angle = rng.choice([0, math.pi / 4, math.pi / 12]) + rng.normal(0, 0.08)
    dots = _grid(paper_share.shape, angle, period_px) * np.float32(rng.uniform(0.1, 0.8))
    return _banded(rng, paper_share + dots * _middle_tones(paper_share), radius_px)


def _inkjet(rng: Generator, paper_share: Floats, radius_px: float) -> Floats:
    """Scattered droplets, in the stripes that the head leaves."""
    droplets = _grain(rng, paper_share.shape, radius_px * rng.uniform(0.008, 0.025))
    grainy = paper_share + droplets * _middle_tones(paper_share) * np.float32(rng.uniform(0.02, 0.2))
    return _banded(rng, grainy, radius_px)


def _photo(rng: Generator, paper_share: Floats, _radius_px: float) -> Floats:
    """Continuous tone, under a gloss that mirrors some of the light."""
    sheen = rng.uniform(0, 0.1) * (1 + camera.smooth_noise(rng, paper_share.shape, (3, 3))).clip(0, 2)
    return paper_share + sheen


def _e_ink(rng: Generator, paper_share: Floats, radius_px: float) -> Floats:
    """Square pixels of a few greys. A display that makes its own light shows nothing in near infrared."""
    pitch_px = radius_px * _RADII_PER_INCH / rng.uniform(167, 300)
    rows, columns = paper_share.shape
    pixels = cv2.resize(paper_share, None, fx=1 / pitch_px, fy=1 / pitch_px, interpolation=cv2.INTER_AREA)
    greys = np.rint(pixels * (_E_INK_GREYS - 1)) / (_E_INK_GREYS - 1)
    return cv2.resize(greys, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)


_MEDIA: dict[str, Callable[[Generator, Floats, float], Floats]] = {
    "laser": _laser,
    "inkjet": _inkjet,
    "photo": _photo,
    "e-ink": _e_ink,
}
MEDIA = tuple(_MEDIA)


def _middle_tones(paper_share: Floats) -> Floats:
    """Solid ink and bare paper have no structure."""
    weight: Floats = np.sqrt(paper_share * (1 - paper_share))
    return weight


def _banded(rng: Generator, paper_share: Floats, radius_px: float) -> Floats:
    angle, period_px = rng.choice([0, math.pi / 2]) + rng.normal(0, 0.05), radius_px * rng.uniform(0.05, 0.4)
    stripes = np.sin(_along(paper_share.shape, angle) * np.float32(math.tau / period_px))
    return (paper_share + np.float32(rng.uniform(0, 0.03)) * stripes * (1 - paper_share)).clip(0, 1)


def _grid(shape: tuple[int, ...], angle: float, period_px: float) -> Floats:
    """From -1 to 1."""
    if period_px < _FINEST_PERIOD_PX:
        return np.zeros(shape, np.float32)
    phases = (_along(shape, angle + turn) * np.float32(math.tau / period_px) for turn in (0, math.pi / 2))
    grid: Floats = np.mean([np.cos(phase) for phase in phases], axis=0)
    return grid


def _grain(rng: Generator, shape: tuple[int, ...], size_px: float) -> Floats:
    rows, columns = (math.ceil(side / max(size_px, 1)) for side in shape)
    return camera.smooth_noise(rng, shape, (rows, columns))


def _along(shape: tuple[int, ...], angle: float) -> Floats:
    """How far each pixel lies from the top left corner, in this direction."""
    rows, columns = (np.arange(side, dtype=np.float32) for side in shape)
    return columns * np.float32(math.cos(angle)) + rows[:, None] * np.float32(math.sin(angle))
