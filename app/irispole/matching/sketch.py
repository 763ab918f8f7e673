"""The first pass of a search: only the signs of a quarter of the learned features, at every turn."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats
from irispole.matching.comparison import MOST_TURN_COLUMNS
from irispole.matching.template import ZERO_LEVEL, Template

_SKETCHED = np.s_[:, ::2, 1::2]  # of templates, columns and rows
_LEARNED_BYTES = 0, 1  # of a cell's three


class Sketches(NamedTuple):
    """A row for each template."""

    signs: NDArray[np.uint8]  # bits for the positive features, then for the negative
    known: NDArray[np.uint8]  # those that are either
    counts: Floats  # of the known

    @classmethod
    def of(cls, levels: NDArray[np.uint8]) -> Sketches:
        """From the `levels` of a table of templates."""
        first, second = (levels[_SKETCHED][..., byte].reshape(len(levels), -1) for byte in _LEARNED_BYTES)
        kept = np.hstack([first >> 4, first & 15, second >> 4, second & 15])
        positive, negative = np.packbits(kept > ZERO_LEVEL, 1), np.packbits(kept < ZERO_LEVEL, 1)
        known = positive | negative
        return cls(np.hstack([positive, negative]), known, _hamming(known, np.zeros_like(known[:1]))[0])

    @classmethod
    def turned(cls, probe: Template) -> Sketches:
        levels, turns = probe.table["levels"][0], range(-MOST_TURN_COLUMNS, MOST_TURN_COLUMNS + 1)
        return cls.of(np.stack([np.roll(levels, turn, 0) for turn in turns]))

    def rough_likeness(self, turned: Sketches) -> Floats:
        """Signs that agree less those that differ, over the root of how many were compared, at the best turn.

        Both counts follow from plain Hamming distances, which OpenCV computes quickly on every processor.
        """
        total = self.counts + turned.counts[:, None]
        compared = (total - _hamming(self.known, turned.known)) / 2
        agreeing = (total - _hamming(self.signs, turned.signs)) / 2
        return ((2 * agreeing - compared) / np.sqrt(compared + 1)).max(0)


def _hamming(many: NDArray[np.uint8], few: NDArray[np.uint8]) -> Floats:
    """Few by many."""
    nearest = (cv2.batchDistance(many, row[None], cv2.CV_32S, normType=cv2.NORM_HAMMING, K=1) for row in few)
    return np.array([distances[:, 0] for distances, _ in nearest], np.float32)
