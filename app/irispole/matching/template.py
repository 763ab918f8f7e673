"""What is kept of an iris to know it again."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irispole.core.geometry import Floats

# A code is columns round the iris, by rows from the pupil outwards, by features. Zero says nothing.
COLUMNS, ROWS, FEATURES = SHAPE = 128, 16, 4

_MOST_LEVEL = 7  # of four signed bits
_LEVELS_PER_DEVIATION = 3.0
_BYTE_LEVELS = np.array([(byte // 16 - 8, byte % 16 - 8) for byte in range(256)], np.float32)
_NEAR_COLUMNS, _NEAR_ROWS = 6, 2  # how far a feature still resembles its neighbours

# A sketch is the signs of a quarter of the code, for the first pass of a search.
_SKETCHED = np.s_[..., ::2, 1::2, :]
SKETCH_BYTES = math.prod(SHAPE) // 4 // 8
_LEAST_SKETCHED_LEVEL = 1.5

# As it is stored, so that a gallery is a table of these and loads with no decoding.
LAYOUT = np.dtype(
    [
        ("levels", np.uint8, math.prod(SHAPE) // 2),
        ("spread", "<f4"),
        ("sketch", np.uint8, (2, SKETCH_BYTES)),
    ]
)


@dataclass(frozen=True)
class Template:
    packed: bytes

    @classmethod
    def of(cls, code: Floats) -> Template:
        """The code's scale does not matter."""
        deviation = math.sqrt(float(np.vdot(code, code)) / max(np.count_nonzero(code), 1))
        levels = np.rint(code * np.float32(_LEVELS_PER_DEVIATION / (deviation or 1)))
        levels = levels.clip(-_MOST_LEVEL, _MOST_LEVEL)
        high, low = (levels.reshape(-1, 2) + 8).astype(np.uint8).T
        return cls(np.array((high * 16 + low, _spread(levels), sketch(levels)), LAYOUT).tobytes())

    @classmethod
    def from_bytes(cls, packed: bytes) -> Template:
        if len(packed) != LAYOUT.itemsize:
            raise ValueError(f"a template has {LAYOUT.itemsize} bytes, not {len(packed)}")
        return cls(packed)

    def to_bytes(self) -> bytes:
        return self.packed

    @property
    def table(self) -> NDArray[np.void]:
        """As a table of one row."""
        return np.frombuffer(self.packed, LAYOUT)

    @property
    def code(self) -> Floats:
        return codes(self.table)[0]

    @property
    def spread(self) -> float:
        return float(self.table["spread"][0])


def codes(table: NDArray[np.void]) -> Floats:
    return _BYTE_LEVELS.take(table["levels"], 0).reshape(-1, *SHAPE)


def sketch(levels: Floats) -> NDArray[np.uint8]:
    """Bits for the plainly positive features, then for the plainly negative. It takes stacks of codes too."""
    kept = levels[_SKETCHED].reshape(*levels.shape[:-3], 1, -1)
    return np.packbits(np.concatenate([kept, -kept], -2) > _LEAST_SKETCHED_LEVEL, -1)


def _spread(code: Floats) -> float:
    """This template's factor in the scatter of its scores against strangers.

    Neighbouring features that resemble each other agree or differ together, so a blurred or smooth iris
    holds fewer independent ones, and meets strangers more closely by chance. By Bartlett's formula, the
    variance of a correlation grows with the sum of the squared autocorrelations.
    """
    energy = float(np.vdot(code, code))
    if not energy:
        return 1.0
    padded = np.pad(
        cv2.copyMakeBorder(code, *[_NEAR_COLUMNS] * 2, 0, 0, cv2.BORDER_WRAP),
        [(0, 0), (0, _NEAR_ROWS), (0, 0)],
    )
    shifted = sliding_window_view(padded, SHAPE)[:, :, 0].reshape(
        2 * _NEAR_COLUMNS + 1, _NEAR_ROWS + 1, -1, FEATURES
    )
    squares = np.square(code.reshape(-1, FEATURES).T @ shifted / energy).sum((0, 2, 3))
    inflation = FEATURES * (squares[0] + 2 * squares[1:].sum())  # inward shifts mirror outward ones
    return float(inflation) ** 0.25
