"""From a pattern to a template."""

from __future__ import annotations

import cv2
import numpy as np

from irispole.core.geometry import Floats
from irispole.core.values import Pattern
from irispole.matching.template import Template
from irispole.matching.texture import MARGIN_COLUMNS, Texture, wrapped
from irispole.vision.resample import halved


class Encoder:
    name = "gabor-1"

    def encode(self, pattern: Pattern) -> Template:
        texture = Texture.of(pattern)
        code = np.dstack([_gabor(texture, 7, 1.3), _gabor(texture, 14, 0.7)])
        return Template.of(np.ascontiguousarray(code.swapaxes(0, 1)))


def _gabor(texture: Texture, wavelength_px: float, height_px: float) -> Floats:
    x = np.arange(-12, 13, dtype=np.float32)
    window = np.exp(-((4 * x / wavelength_px) ** 2) / 2)
    wave = window * np.exp(2j * np.pi * x / wavelength_px)
    wave -= window * wave.sum() / window.sum()
    down, ring = cv2.getGaussianKernel(7, height_px, cv2.CV_32F), wrapped(texture.detail, MARGIN_COLUMNS)
    parts = [cv2.sepFilter2D(ring, -1, k / np.linalg.norm(k), down) for k in (wave.real, wave.imag)]
    response = np.dstack([halved(part[:, MARGIN_COLUMNS:-MARGIN_COLUMNS]) for part in parts])
    energy = np.square(response).sum(2, keepdims=True)
    return response / np.sqrt(energy + 0.05 * energy.mean() + 1e-9) * halved(texture.usable)[..., None] ** 2
