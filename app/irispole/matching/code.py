"""From a pattern to a template: a network's features, and a Gabor filter's beside them.

The network also says how far to trust each place, which is what outweighs lashes and the rims of glints.
The filter was never trained, so it cannot have learned the quirks of one sensor.
"""

from __future__ import annotations

import hashlib
import math

import cv2
import numpy as np

from irispole.core.geometry import Floats
from irispole.core.interfaces import Engine
from irispole.core.values import Pattern
from irispole.matching.template import Template
from irispole.matching.texture import MARGIN_COLUMNS, Texture, wrapped
from irispole.vision.resample import halved

_METHOD = b"1"  # raise it when this file, texture.py or template.py changes what a template holds
_INT8_LEVELS = np.arange(256, dtype=np.uint8).view(np.int8)
_LEAST_DETAIL = 0.05  # where there is less, the network would describe the blank itself
_DETAIL_CELLS = 5, 3
_SLOW_CELLS = 11  # what varies more slowly than this round the iris is common to strangers

_WAVELENGTH_PX, _GABOR_HEIGHT_PX = 8, 1.0
_FAINT_RESPONSE = 0.05  # of the mean energy. Above it only the phase counts.
_GABOR_WEIGHT = 0.6  # of a learned feature's


class Encoder:
    def __init__(self, engine: Engine, weights: bytes) -> None:
        """Templates can be compared only if their encoders have one `name`."""
        self.name = hashlib.sha256(_METHOD + weights).hexdigest()[:16]
        self._engine = engine
        real = _INT8_LEVELS * 2.0 ** -engine.outputs[0].fix_point
        self._tanh, self._sigmoid = (
            np.tanh(real).astype(np.float32),
            (1 / (1 + np.exp(-real))).astype(np.float32),
        )

    def encode(self, pattern: Pattern) -> Template:
        texture, margin = Texture.of(pattern), MARGIN_COLUMNS // 2
        (answer,) = self._engine.run(texture.network_input())
        levels = answer[0, :, margin:-margin].view(np.uint8)
        features, confidence = self._tanh.take(levels[..., :-1]), self._sigmoid.take(levels[..., -1])
        textured = cv2.blur(halved(np.abs(texture.detail)), _DETAIL_CELLS) > _LEAST_DETAIL
        trust = (confidence * halved(texture.usable) * textured)[..., None]
        learned, filtered = _centred(features, trust) * trust, _gabor_phase(texture) * trust
        code = np.dstack([_of_unit_size(learned), _GABOR_WEIGHT * _of_unit_size(filtered)])
        return Template.of(np.ascontiguousarray(code.swapaxes(0, 1)))


def _centred(features: Floats, trust: Floats) -> Floats:
    """Less their local mean. Odd and even columns are apart, since the network's strides treat them so."""

    def local_sum(values: Floats) -> Floats:
        pairs, margin = values.reshape(len(values), values.shape[1] // 2, -1), _SLOW_CELLS // 2
        return cv2.blur(wrapped(pairs, margin), (_SLOW_CELLS, 1))[:, margin:-margin].reshape(values.shape)

    weights = trust * trust
    return features - local_sum(features * weights) / (local_sum(weights) + np.float32(1e-5))


def _gabor_kernels() -> list[Floats]:
    """The even and the odd, each with no response to a flat level."""
    x = np.arange(-_WAVELENGTH_PX, _WAVELENGTH_PX + 1)
    window = np.exp(-((4 * x / _WAVELENGTH_PX) ** 2) / 2)
    wave = window * np.exp(2j * np.pi * x / _WAVELENGTH_PX)
    wave -= window * wave.sum() / window.sum()
    return [(part / np.linalg.norm(part)).astype(np.float32) for part in (wave.real, wave.imag)]


_GABOR_ACROSS, _GABOR_DOWN = _gabor_kernels(), cv2.getGaussianKernel(5, _GABOR_HEIGHT_PX, cv2.CV_32F)


def _gabor_phase(texture: Texture) -> Floats:
    ring, inner = wrapped(texture.detail, _WAVELENGTH_PX), np.s_[:, _WAVELENGTH_PX:-_WAVELENGTH_PX]
    even, odd = (halved(cv2.sepFilter2D(ring, -1, across, _GABOR_DOWN)[inner]) for across in _GABOR_ACROSS)
    energy = even * even + odd * odd
    size = np.sqrt(energy + np.float32(_FAINT_RESPONSE * energy.mean() + 1e-9))
    return cv2.merge([even / size, odd / size])


def _of_unit_size(code: Floats) -> Floats:
    return code / np.float32(math.sqrt(cv2.norm(code, cv2.NORM_L2SQR) / code.size) + 1e-9)
