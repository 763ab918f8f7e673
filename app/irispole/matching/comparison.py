"""How alike two irises are, in units that mean the same for every pair.

A likeness is the correlation of two codes at their best alignment, over the standard deviation that chance
would give that pair. So it allows for how much of the two overlaps, and for how smooth each is.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irispole.core.geometry import Floats, Ints
from irispole.matching import strangers
from irispole.matching.template import COLUMNS, FEATURES, LAYOUT, ROWS, Template, codes

MOST_TURN_COLUMNS = 8  # 22.5 degrees each way
# Tissue stretches and circles err, so each sector may also slide by a column and a row.
_SECTORS, _SLIDES = 8, (0, -1, 1)
_SECTOR_COLUMNS = COLUMNS // _SECTORS
_REACH = MOST_TURN_COLUMNS + 1
_TURNS = 2 * MOST_TURN_COLUMNS + 1
_SLIDING_GAIN = 1.3  # what a stranger's sector gains by sliding, in its standard deviations
_BATCH = 48  # templates at once, which keeps the work in the cache

_SAME_EYE_CHANCE = 1e-6
_STRANGER_LIKENESS = 4.8  # frames of one eye, moments apart, score over twice this
_LEAST_TELLING_LIKENESS = 16.0  # that two templates would reach if they were of one eye and free of noise


class TurnedProbe:
    """A template at every turn and slide, ready to meet many others."""

    def __init__(self, template: Template) -> None:
        self._spread, code = template.spread, template.code
        ring = np.concatenate([code[-_REACH:], code, code[:_REACH]])
        padded = np.pad(ring, [(0, 0), (1, 1), (0, 0)])
        slid = np.stack([padded[:, 1 + slide :][:, :ROWS] for slide in _SLIDES]).reshape(len(_SLIDES), -1)
        width = ROWS * FEATURES
        turned = sliding_window_view(slid, COLUMNS * width, axis=1)[:, ::width]
        # Sectors, by row slides and turns, by features.
        self._sectors = turned.reshape(len(_SLIDES) * (_TURNS + 2), _SECTORS, -1).swapaxes(0, 1)
        energies = sliding_window_view(_energies(ring[1:-1]).ravel(), COLUMNS * ROWS)[::ROWS]
        self._energies = energies.reshape(_TURNS, _SECTORS, -1).swapaxes(0, 1).copy()

    def likeness(self, table: NDArray[np.void]) -> Floats:
        """To each template of a table."""
        batches = (table[start : start + _BATCH] for start in range(0, len(table), _BATCH))
        return np.concatenate([self._by_turn(batch)[0].max(0) for batch in batches] or [[]])

    def aligned_with(self, other: Template) -> Floats:
        """This code, turned and slid to lie over the other's."""
        likeness, products = self._by_turn(other.table)
        turn = int(likeness.argmax())
        best: Ints = products[:, :, turn : turn + 3, 0].reshape(_SECTORS, -1).argmax(1)
        slide, nudge = np.divmod(best, 3)
        return self._sectors[range(_SECTORS), slide * (_TURNS + 2) + turn + nudge].reshape(COLUMNS, ROWS, -1)

    def _by_turn(self, table: NDArray[np.void]) -> tuple[Floats, Floats]:
        """Likenesses, as turns by templates; and the sectors' products, by slides, turns and templates."""
        others = codes(table)
        by_sector = others.reshape(len(table), _SECTORS, -1).transpose(1, 2, 0)
        products = (self._sectors @ by_sector).reshape(_SECTORS, len(_SLIDES), _TURNS + 2, len(table))
        best = products.max(1)
        best = np.maximum(np.maximum(best[:, :-2], best[:, 2:]), best[:, 1:-1])
        overlaps = self._energies @ _energies(others).reshape(len(table), _SECTORS, -1).transpose(1, 2, 0)
        # What chance would give each sector:
        deviations = np.sqrt(overlaps / FEATURES) * (self._spread * table["spread"])
        surplus = (best - _SLIDING_GAIN * deviations).sum(0)
        return surplus / np.sqrt(np.square(deviations).sum(0) + 1), products


def likeness(a: Template, b: Template) -> float:
    return float(TurnedProbe(a).likeness(b.table)[0])


def distance(a: Template, b: Template) -> float:
    return float(strangers.distance(likeness(a, b)))


def distances(probes: Sequence[Template], others: Sequence[Template]) -> Floats:
    """Probes by others, each pair in full."""
    table = np.frombuffer(b"".join(other.packed for other in others), LAYOUT)
    likenesses = [TurnedProbe(probe).likeness(table) for probe in probes]
    return strangers.distance(np.reshape(likenesses, (len(probes), len(others))))


def same_eye(a: Template, b: Template) -> bool:
    """Only if that is sure."""
    return bool(strangers.evidence(likeness(a, b)) >= -math.log10(_SAME_EYE_CHANCE))


def different_eyes(a: Template, b: Template) -> bool:
    """Only if that is sure, of frames taken moments apart: they share enough to agree, and do not."""
    first, second = _energies(a.code).ravel(), _energies(b.code).ravel()
    overlap = float(first @ second) / FEATURES
    attainable = float(np.sqrt(first * second).sum()) / (math.sqrt(overlap + 1) * a.spread * b.spread)
    return attainable >= _LEAST_TELLING_LIKENESS and likeness(a, b) < _STRANGER_LIKENESS


def _energies(code: Floats) -> Floats:
    """Of each cell, over its features."""
    return (np.square(code).reshape(-1, FEATURES) @ np.ones(FEATURES, np.float32)).reshape(code.shape[:-1])
