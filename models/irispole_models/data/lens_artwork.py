"""The artwork of simulated contact lenses, as near infrared shows it.

A cosmetic lens is pad-printed in a few inks. Each ink here is a *screen* (a field of thresholds, which
gives the marks their shape) and a *density* (the share of the surface inked, which gives the design).
Lengths are in iris radii, about 5.9 mm, from the centre of the lens. The ranges follow the dimensions
of lenses on sale; none was measured from an image of one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Floats, Gray

CLEAR = "clear"
REACH = 1.25  # half the side of the artwork
MAX_TONE = 2.0
_SIDE_PX = 480  # about one texel a pixel on the largest iris

_AXIS = ((np.arange(_SIDE_PX) + 0.5) * 2 * REACH / _SIDE_PX - REACH).astype(np.float32)
_X, _Y = np.meshgrid(_AXIS, _AXIS)
_RADIUS = np.hypot(_X, _Y)
_TURNS = np.arctan2(_Y, _X) / (2 * np.pi) + 0.5


class _Ink(NamedTuple):
    where: Floats  # true where inked
    tone: float  # brightness, where the iris is 1
    opacity: float


def draw_artwork(rng: Generator, family: str) -> Gray:
    """A square of two channels: opacity, and opacity times tone over `MAX_TONE`. 255 stands for 1."""
    inks = [_Ink(np.abs(_RADIUS - rng.uniform(1.15, 1.23)) < 0.008, 0.6, rng.uniform(0.1, 0.3))]  # the rim
    if family != CLEAR:
        inner, outer = rng.uniform(0.44, 0.62), rng.uniform(0.98, 1.1)
        inks += _DESIGNS[family](rng, inner, outer)
        if rng.random() < 0.6:
            inks.append(_limbal_ring(rng, outer))
    return _overprint(inks)


def _dots(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """A regular dot matrix in one ink, thinning towards the centre."""
    density = _band(inner, outer, rng.uniform(0.03, 0.25)) * rng.uniform(0.4, 0.7)
    yield _any_ink(rng, _grid_screen(rng, rng.uniform(0.04, 0.08)) < density)


def _stipple(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """Scattered grains, light under dark."""
    band = _band(inner, outer, rng.uniform(0.05, 0.2))
    for ink in (_light_ink, _dark_ink):
        yield ink(rng, _grain_screen(rng, rng.uniform(0.018, 0.036)) < band * rng.uniform(0.3, 0.55))


def _streaks(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """Radial strokes that imitate the fibres of the stroma."""
    band = _band(inner, outer, rng.uniform(0.05, 0.25))
    for ink in (_any_ink, _dark_ink)[: rng.integers(1, 3)]:
        screen = _polar_screen(rng, int(rng.integers(130, 300)), length=rng.uniform(0.1, 0.35))
        yield ink(rng, screen < band * rng.uniform(0.3, 0.55))


def _starburst(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """Two dotted zones of opposite tone that interlock in spikes."""
    spikes = _polar_screen(rng, int(rng.integers(50, 110)), length=2.0) - 0.5
    in_star = _RADIUS + rng.uniform(0.15, 0.35) * spikes < inner + (outer - inner) * rng.uniform(0.35, 0.55)
    density = _band(inner, outer, 0.06) * rng.uniform(0.5, 0.8)
    inked = _grid_screen(rng, rng.uniform(0.038, 0.065)) < density
    light = in_star if rng.random() < 0.5 else ~in_star
    yield _light_ink(rng, inked & light)
    yield _dark_ink(rng, inked & ~light)


def _rings(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """Concentric rows of beads or dashes, each row starting at its own angle."""
    pitch, elongation = rng.uniform(0.045, 0.09), rng.uniform(1, 3)
    rows = _RADIUS / pitch
    row = np.floor(rows)
    marks = np.round(2 * np.pi / elongation * (row + 0.5))
    along = _TURNS * marks + row * row * rng.random()
    density = _band(inner, outer, rng.uniform(0.03, 0.2)) * rng.uniform(0.3, 0.6)
    yield _any_ink(rng, _dot_screen(rows, along) < density)


def _marble(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """A picture of another iris: a wash that hides the wearer's, under a web of veins and crypts."""
    band = _band(inner, outer, rng.uniform(0.04, 0.12))
    grain = _grain_screen(rng, rng.uniform(0.012, 0.02))
    relief = _polar_screen(rng, int(rng.integers(45, 90)), length=rng.uniform(0.08, 0.16))
    yield _Ink(grain < band * 0.9, rng.uniform(0.8, 1.3), rng.uniform(0.7, 0.95))
    yield _light_ink(rng, np.abs(relief - 0.55) < band * rng.uniform(0.08, 0.18))
    yield _dark_ink(rng, relief + 0.3 * grain < band * rng.uniform(0.3, 0.45))


def _patches(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """Coarse blots with ragged edges."""
    blots = _grain_screen(rng, rng.uniform(0.045, 0.1)) + 0.25 * _grain_screen(rng, 0.02)
    band = _band(inner, outer, rng.uniform(0.03, 0.2))
    yield _any_ink(rng, blots < band * rng.uniform(0.5, 0.75))


def _medley(rng: Generator, inner: float, outer: float) -> Iterator[_Ink]:
    """Two or three fainter inks, each with any screen and its own wavy zone: what no other family is."""
    for number in range(rng.integers(2, 4)):
        waves = _polar_screen(rng, int(rng.integers(12, 90)), length=2.0) - 0.5
        start = inner + rng.uniform(0, 0.25 if number else 0.1)
        zone = _band(start, outer, rng.uniform(0.02, 0.25)) * (_RADIUS + rng.uniform(0, 0.3) * waves > start)
        ink = _any_ink(rng, _any_screen(rng) < zone * rng.uniform(0.3, 0.7))
        yield ink._replace(opacity=ink.opacity * rng.uniform(0.55, 1))


_DESIGNS: dict[str, Callable[[Generator, float, float], Iterator[_Ink]]] = {
    "dots": _dots,
    "stipple": _stipple,
    "streaks": _streaks,
    "starburst": _starburst,
    "rings": _rings,
    "marble": _marble,
    "patches": _patches,
    "medley": _medley,
}
FAMILIES = tuple(_DESIGNS)


def _limbal_ring(rng: Generator, outer: float) -> _Ink:
    """Solid at its outer edge, breaking up inwards."""
    width = rng.uniform(0.1, 0.24)
    inked = _grain_screen(rng, rng.uniform(0.014, 0.028)) < _band(outer - width, outer, 0.7 * width)
    return _Ink(inked, rng.uniform(0.25, 0.6), rng.uniform(0.6, 0.95))


def _dark_ink(rng: Generator, where: Floats) -> _Ink:
    return _Ink(where, rng.uniform(0.3, 0.7), rng.uniform(0.6, 0.95))


def _light_ink(rng: Generator, where: Floats) -> _Ink:
    return _Ink(where, rng.uniform(1.25, 1.7), rng.uniform(0.6, 0.95))


def _any_ink(rng: Generator, where: Floats) -> _Ink:
    return (_dark_ink if rng.random() < 0.6 else _light_ink)(rng, where)


def _band(inner: float, outer: float, fade: float) -> Floats:
    """1 between two radii, rising over `fade` from the inner one."""
    band: Floats = np.clip(np.minimum((_RADIUS - inner) / fade, (outer - _RADIUS) / 0.03), 0, 1)
    return band


def _dot_screen(u: Floats, v: Floats) -> Floats:
    """One round dot in each unit cell, whose area is the density."""
    screen: Floats = np.pi * ((u - np.floor(u) - 0.5) ** 2 + (v - np.floor(v) - 0.5) ** 2)
    return screen


def _grid_screen(rng: Generator, pitch: float) -> Floats:
    """A square or staggered grid at any angle, its dots as uneven as a pad leaves them."""
    angle = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)) / pitch, float(np.sin(angle)) / pitch
    u, v = cos * _X + sin * _Y, cos * _Y - sin * _X
    stagger = 0.5 if rng.random() < 0.5 else 0.0
    return _dot_screen(u + stagger * np.floor(v), v) + rng.uniform(0.05, 0.3) * _grain_screen(rng, pitch)


def _grain_screen(rng: Generator, size: float) -> Floats:
    cells = round(2 * REACH / size)
    noise = rng.random((cells, cells), dtype=np.float32)
    return np.clip(cv2.resize(noise, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_CUBIC), 0, 1)


def _polar_screen(rng: Generator, per_turn: int, length: float) -> Floats:
    """Smooth noise with `per_turn` cells around the lens, each `length` long."""
    noise = rng.random((int(2 * REACH / length) + 4, per_turn), dtype=np.float32)
    rows = _RADIUS / length + rng.random()
    screen = cv2.remap(noise, _TURNS * per_turn, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    return np.clip(screen, 0, 1)


def _any_screen(rng: Generator) -> Floats:
    match rng.integers(4):
        case 0:
            return _grid_screen(rng, rng.uniform(0.03, 0.09))
        case 1:
            return _grain_screen(rng, rng.uniform(0.018, 0.06))
        case 2:
            return _polar_screen(rng, int(rng.integers(70, 260)), length=rng.uniform(0.03, 0.2))
    return 3 * np.abs(_grain_screen(rng, rng.uniform(0.05, 0.12)) - 0.5)  # winding threads


def _overprint(inks: Iterable[_Ink]) -> Gray:
    opacity, paint = np.zeros_like(_RADIUS), np.zeros_like(_RADIUS)
    for ink in inks:
        cover = ink.where * np.float32(ink.opacity)
        opacity += cover * (1 - opacity)
        paint += cover * (ink.tone / MAX_TONE - paint)
    return cv2.convertScaleAbs(cv2.merge([opacity, paint]), alpha=255)
