"""Draws a head in near infrared. Its eyes are set in afterwards, as they are into real faces."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.anatomy import IRIS_MM
from irispole.core.geometry import Box, Floats
from irispole_models.data.camera import blend, ellipse, smooth_noise, to_bytes
from irispole_models.data.faces import Face

_PX_PER_MM = 2.0
_SHAPE = (720, 560)


def draw_face(rng: Generator, skin: float) -> Face:
    def spot(x_mm: float, y_mm: float, across_mm: float, down_mm: float, soft: float = 1.0) -> Floats:
        """An ellipse, placed from the point between the eyes."""
        return ellipse(_SHAPE, *at(x_mm, y_mm), (across_mm * _PX_PER_MM, down_mm * _PX_PER_MM), soft)

    def at(x_mm: float, y_mm: float) -> tuple[float, float]:
        return _SHAPE[1] / 2 + x_mm * _PX_PER_MM, 0.4 * _SHAPE[0] + y_mm * _PX_PER_MM

    width, height, eye_mm = rng.uniform(68, 79), rng.uniform(105, 120), rng.uniform(29, 34)
    strands = (1 + 0.25 * smooth_noise(rng, _SHAPE, (8, 160))).clip(0.3, 2)
    hair = skin * rng.uniform(0.15, 0.6) * strands
    image = np.full(_SHAPE, rng.uniform(6, 16), np.float32)
    image = blend(image, hair, spot(0, rng.uniform(-25, 10), width + rng.uniform(6, 18), height, 0.08))
    image = blend(image, skin * rng.uniform(0.3, 0.9), spot(0, 235, 190, 85, 0.05))
    image = blend(image, skin * 0.6, spot(0, 125, 50, 75, 0.15))

    shade = (
        0.55
        + 0.5 * np.sqrt(spot(0, 0, width * 1.05, height * 1.2))
        + 0.02 * smooth_noise(rng, _SHAPE, (24, 18))
    )
    nose, mouth = rng.uniform(38, 47), rng.uniform(66, 76)
    shade += (
        0.12 * spot(0, nose - 20, 7, 34) + 0.1 * spot(0, nose - 5, 11, 9) - 0.2 * spot(0, nose + 7, 20, 6)
    )
    shade -= 0.2 * spot(0, mouth, rng.uniform(24, 30), 10, 0.5) + 0.45 * spot(0, mouth - 1, 26, 1.6, 0.7)
    brows = np.zeros(_SHAPE, np.uint8)
    brow_mm, brow_px = rng.uniform(17, 23), int(rng.integers(6, 14))
    for side in (-1, 1):
        shade -= 0.14 * spot(side * (eye_mm - 4), -2, 26, 17) + 0.13 * spot(side * 15, nose - 10, 7, 22)
        shade -= 0.55 * spot(side * 9, nose + 2, 5.5, 3.2, 0.7)
        arc = [at(side * (eye_mm + 21 * t), -brow_mm + 5 * (t - 0.15) ** 2) for t in np.linspace(-0.85, 1, 9)]
        cv2.polylines(brows, [np.array(arc, np.int32)], False, (255,), brow_px, cv2.LINE_AA)
        image = blend(image, skin * 0.6, spot(side * width, 15, 9, 28, 0.3))
    image = blend(image, skin * shade, spot(0, 8, width, height, 0.04))
    image = blend(image, hair, cv2.GaussianBlur(brows, (0, 0), 2) * np.float32(rng.uniform(0.5, 0.9) / 255))
    image = blend(image, hair, spot(rng.normal(0, 12), -height + 12, width, rng.uniform(25, 50), 0.2))

    iris_px = IRIS_MM * _PX_PER_MM
    centres = [at(side * eye_mm, 0) for side in (-1, 1)]
    eyes = tuple(Box.around(x, y, 2.5 * iris_px, 1.3 * iris_px) for x, y in centres)
    return Face(to_bytes(image), eyes, tuple(Box.around(x, y, iris_px, iris_px) for x, y in centres))
