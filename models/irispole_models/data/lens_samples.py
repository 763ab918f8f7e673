"""Endless training views for the lens network: a few sectors of an eye, so that no one place can decide."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats, Gray
from irispole.vision.circles import Boundaries
from irispole.vision.lens.network import STEPS_PER_LOG, sector_weights, view
from irispole.vision.stages import Analysis
from irispole.vision.unroll import unroll
from irispole_models.data.camera import log_uniform, pick, smooth_noise


@dataclass(frozen=True)
class Sectors:
    steps: Floats  # as the network's view, but not rounded
    weights: Floats  # of each sector
    textured: bool


@dataclass(frozen=True)
class LensSamples:
    eyes: Sequence[tuple[Analysis, bool]]  # each with a pattern, and whether it is textured

    def draw(self, rng: Generator, columns: int) -> Sectors:
        eye, textured = pick(rng, self.eyes)
        eye = _misread(rng, eye) if rng.random() < 0.5 else eye
        assert eye.pattern
        taken = rng.integers(eye.pattern.mask.shape[1]) + rng.choice([-1, 1]) * np.arange(columns)
        steps, usable = (plane.take(taken, axis=1, mode="wrap") for plane in (view(eye), eye.pattern.mask))
        ratios = steps * np.float32(log_uniform(rng, 0.65, 1.5) / STEPS_PER_LOG)
        seen = usable / np.float32(255)
        if rng.random() < 0.3:
            ratios += seen * _collarette(rng, seen.shape)
        if rng.random() < 0.12:
            ratios += seen * _nodules(rng, seen.shape)
        if rng.random() < 0.1:
            ratios += seen * _texture(rng, seen.shape) * np.float32(rng.uniform(0, 0.025))  # a sensor's own
        if not textured and rng.random() < 0.15:
            ratios, textured = _inked(rng, ratios, seen), True
        return Sectors((ratios * STEPS_PER_LOG).clip(-128, 127), sector_weights(usable), textured)


def _misread(rng: Generator, eye: Analysis) -> Analysis:
    """As on a sensor that the segmenter does not know: its circles stray, and lids pass for iris."""
    assert eye.found
    error_px = eye.found.iris.r * log_uniform(rng, 0.01, 0.06)
    iris, pupil = rng.normal(eye.found.iris, error_px), rng.normal(eye.found.pupil, error_px / 2)
    found = Boundaries(Circle(*iris.tolist()), Circle(*pupil.tolist()))
    reach_cells = int(rng.choice([1, 1, 3, 7, 13]))
    disc = cv2.dilate(eye.segmentation.disc, np.ones((reach_cells, reach_cells), np.uint8))
    segmentation = replace(eye.segmentation, disc=disc)
    crop = replace(eye.crop, pixels=_striped(rng, eye.crop.pixels)) if rng.random() < 0.25 else eye.crop
    return Analysis(crop, segmentation, found, unroll(crop, segmentation, found))


def _striped(rng: Generator, pixels: Gray) -> Gray:
    """Interlaced fields, uneven columns and electrical interference repeat, as ink does."""
    rows, columns = (np.arange(side, dtype=np.float32) for side in pixels.shape)
    lines = pick(rng, [rows[:, None], columns])
    gains = 1 + rng.uniform(0, 0.06) * (lines % 2 - 0.5) + rng.normal(0, rng.uniform(0, 0.015), lines.shape)
    down, across = (np.cos(axis * np.float32(rng.uniform(0.8, math.pi))) for axis in (rows, columns))
    ripple = down[:, None] * across * np.float32(rng.uniform(-3, 3))
    return cv2.convertScaleAbs(pixels * gains.astype(np.float32) + ripple)


def _collarette(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """Near the pupil a real iris may have any texture and another tone, up to a ragged edge."""
    inner = 1 - _beyond(rng, shape, rng.uniform(0.15, 0.45))
    return inner * (np.float32(rng.normal(0, 0.12)) + _texture(rng, shape) * np.float32(rng.uniform(0, 0.1)))


def _nodules(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """Many a light iris has a ring of soft, pale spots."""
    rows, columns = shape
    spots, depth = np.zeros(shape, np.float32), rng.uniform(0.55, 0.82)
    for column in rng.integers(columns, size=round(columns / rng.uniform(5, 25))).tolist():
        centre = column, round(rows * rng.normal(depth, 0.06))
        radii_px = int(rng.integers(1, 4)), int(rng.integers(2, 6))
        cv2.ellipse(spots, centre, radii_px, 0, 0, 360, (rng.uniform(0.3, 1),), cv2.FILLED)
    return cv2.GaussianBlur(spots, (0, 0), rng.uniform(1, 2)) * np.float32(rng.uniform(0.1, 0.35))


def _inked(rng: Generator, ratios: Floats, seen: Floats) -> Floats:
    """Any strong texture over the outer iris, so that the network learns more than a few designs."""
    zone = seen * _beyond(rng, seen.shape, rng.uniform(0.1, 0.55))
    ink = _texture(rng, seen.shape) * np.float32(rng.uniform(0.09, 0.22)) + np.float32(
        rng.normal(-0.05, 0.15)
    )
    inked: Floats = ratios + zone * (ink - np.float32(rng.uniform(0, 0.5)) * ratios)
    return inked


def _beyond(rng: Generator, shape: tuple[int, ...], depth: float) -> Floats:
    """1 beyond a wavy edge, at about this share of the way from pupil to limbus."""
    depths = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None]
    waves = smooth_noise(rng, (1, shape[1]), (1, round(shape[1] / rng.uniform(4, 30))))
    edge = np.float32(depth) + waves * np.float32(rng.uniform(0, 0.06))
    return ((depths - edge) / np.float32(rng.uniform(0.04, 0.25)) + 0.5).clip(0, 1)


def _texture(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """Of unit variance: grains, blots, streaks, threads or a lattice."""
    width_px = log_uniform(rng, 1.5, 7)
    height_px = min(width_px * log_uniform(rng, 0.8, 5), 16)
    field = smooth_noise(rng, shape, (round(shape[0] / height_px), round(shape[1] / width_px)))
    if rng.random() < 0.3:
        rows, columns = np.indices(shape, np.float32) * np.float32(math.tau / rng.uniform(3.5, 9))
        angle = np.float32(rng.uniform(0, math.pi))
        cos, sin = np.cos(angle), np.sin(angle)
        field = np.cos(cos * columns + sin * rows) + np.cos(cos * rows - sin * columns) + field / 3
    elif rng.random() < 0.25:
        field = np.abs(field)
    field = np.tanh((field - np.float32(rng.uniform(0, 0.8))) * np.float32(log_uniform(rng, 0.5, 5)))
    field = cv2.GaussianBlur(field, (0, 0), rng.uniform(0.5, 1.3))
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(field))
    return (field - mean) * np.float32(rng.choice([-1, 1]) / (spread + 1e-6))
