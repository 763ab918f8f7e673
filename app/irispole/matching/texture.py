"""A pattern's texture without its lighting, which is what the encoder and the filters are given."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats
from irispole.core.values import Pattern
from irispole.vision.resample import INPUT_FIX_POINT, clipped

ROWS, COLUMNS = 32, 256
MARGIN_COLUMNS = 16  # repeated at each end for the network, so that it sees a ring with no seam
_LIGHTING_PX = 21, 7  # across and down: what varies more slowly than this is lighting
_LEAST_CONTRAST = 0.004  # keeps the noise of a blank pattern small
_DEVIATIONS_PER_MEDIAN = 1.6
_MOST_DEVIATIONS = 3.9  # what int8 holds
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset tames noise near black


@dataclass(frozen=True)
class Texture:
    detail: Floats  # about unit variance, and zero where masked
    usable: Floats  # 0 to 1

    @classmethod
    def of(cls, pattern: Pattern) -> Texture:
        pixels, mask = (
            cv2.resize(plane, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
            for plane in (pattern.pixels, pattern.mask)
        )
        usable = (mask == 255).astype(np.float32)
        levels = cv2.LUT(pixels, _LOG_LEVELS) * usable
        # Masked pixels have no say in the lighting, so that the edge of a lid does not read as texture.
        lighting = _local_mean(levels) / np.maximum(_local_mean(usable), np.float32(1e-4))
        detail = (levels - lighting) * usable
        detail /= np.float32(max(_contrast(detail, usable), _LEAST_CONTRAST))
        return cls(clipped(detail, -_MOST_DEVIATIONS, _MOST_DEVIATIONS), usable)

    def network_input(self) -> NDArray[np.int8]:
        planes = wrapped(cv2.merge([self.detail, self.usable]), MARGIN_COLUMNS)
        return np.rint(planes * 2**INPUT_FIX_POINT).astype(np.int8)[None]


def wrapped(ring: Floats, margin_columns: int) -> Floats:
    return cv2.copyMakeBorder(ring, 0, 0, margin_columns, margin_columns, cv2.BORDER_WRAP)


def _contrast(detail: Floats, usable: Floats) -> float:
    """From the median, so that lashes and the rims of glints do not set it."""
    sizes = np.abs(detail[::2, ::2][usable[::2, ::2] > 0])
    middle = len(sizes) // 2
    return _DEVIATIONS_PER_MEDIAN * float(np.partition(sizes, middle)[middle]) if len(sizes) else 0.0


def _local_mean(ring: Floats) -> Floats:
    margin = _LIGHTING_PX[0] // 2
    return cv2.blur(wrapped(ring, margin), _LIGHTING_PX)[:, margin:-margin]
