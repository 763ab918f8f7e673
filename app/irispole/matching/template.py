"""What is kept of an iris to know it again."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats
from irispole.vision.resample import clipped

# A code is columns round the iris, by rows from the pupil outwards, by features. Zero says nothing.
COLUMNS, ROWS, FEATURES = SHAPE = 128, 16, 6

_MOST_LEVEL, ZERO_LEVEL = 7, 8  # a level is four bits, and two share a byte
_TYPICAL_LEVEL = 4.0
_BYTE_LEVELS = np.array([(byte // 16, byte % 16) for byte in range(256)], np.float32) - ZERO_LEVEL
_LEVEL_PAIRS = _BYTE_LEVELS.view(np.complex64).ravel()  # one item for each byte, which is faster to look up
_NEAR_COLUMNS = 4  # how far a feature still resembles its neighbours; in depth, for one row

# As it is stored, so that a gallery is a table of these and loads with no decoding.
LAYOUT = np.dtype([("levels", np.uint8, (COLUMNS, ROWS, FEATURES // 2)), ("spread", "<f4")])


@dataclass(frozen=True, slots=True)
class Template:
    packed: bytes

    @classmethod
    def of(cls, code: Floats) -> Template:
        """The code's scale does not matter."""
        squares = np.square(code).ravel()
        typical = math.sqrt(float(squares @ squares) / (float(squares.sum()) or 1))  # of the trusted features
        levels = clipped(
            np.rint(code * np.float32(_TYPICAL_LEVEL / (typical or 1))), -_MOST_LEVEL, _MOST_LEVEL
        )
        high, low = ((levels[..., first::2] + ZERO_LEVEL).astype(np.uint8) for first in (0, 1))
        return cls(np.array((high * 16 + low, _spread(levels)), LAYOUT).tobytes())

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
    return _LEVEL_PAIRS.take(table["levels"], mode="wrap").view(np.float32).reshape(-1, *SHAPE)


def _spread(code: Floats) -> float:
    """This template's factor in the scatter of its scores against strangers.

    Neighbouring features that resemble each other agree or differ together, so a blurred or smooth iris
    holds fewer independent ones, and meets strangers more closely by chance. By Bartlett's formula, the
    variance of a correlation grows with the sum of the squared autocorrelations.
    """
    cells = cv2.copyMakeBorder(code, 0, 0, 0, 1, cv2.BORDER_CONSTANT).reshape(-1, FEATURES)  # a row apart
    ring, count = np.concatenate([cells, cells]), len(cells)
    # Half of the neighbours: each of the others gives the same as its opposite.
    neighbours = [1] + [
        column * (ROWS + 1) + row for column in range(1, _NEAR_COLUMNS + 1) for row in (-1, 0, 1)
    ]
    own, *others = (cells.T @ ring[step : step + count] for step in [0, *neighbours])
    energy = float(np.trace(own))
    squares = np.square(own).sum() + 2 * np.square(others).sum()
    return float(FEATURES * squares / energy**2) ** 0.25 if energy else 1.0
