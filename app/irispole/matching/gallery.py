"""The enrolled templates, and a search of them in two passes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats, Ints
from irispole.matching.comparison import MOST_TURN_COLUMNS, Probe
from irispole.matching.template import LAYOUT, Template, sketch

SHORTLIST = 300  # templates that the first pass keeps for each probe
_PAGE = 256  # templates. Pages let a gallery grow with no copy, and each stays in the cache for a pass.


class Sample(NamedTuple):
    side: str
    template: Template


class Gallery:
    """Sides are not searched by: people label them wrongly, and it would only halve the work."""

    def __init__(self, people: Mapping[str, Sequence[Sample]] | None = None) -> None:
        self._pages: list[NDArray[np.void]] = []
        self._owners: list[str] = []  # of each slot, with no gaps
        self._slots: dict[str, list[int]] = {}
        for person, samples in (people or {}).items():
            self.put(person, samples)

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def templates(self) -> int:
        return len(self._owners)

    def put(self, person: str, samples: Sequence[Sample]) -> None:
        """Replaces what it had of this person."""
        self.remove(person)
        for sample in samples:
            slot = len(self._owners)
            if slot == len(self._pages) * _PAGE:
                self._pages.append(np.zeros(_PAGE, LAYOUT))
            self._bytes(slot)[:] = sample.template.packed
            self._owners.append(person)
            self._slots.setdefault(person, []).append(slot)

    def remove(self, person: str) -> None:
        for slot in sorted(self._slots.pop(person, []), reverse=True):
            last, owner = len(self._owners) - 1, self._owners.pop()
            if slot != last:  # the last template fills the gap
                self._bytes(slot)[:] = self._bytes(last)
                self._owners[slot] = owner
                self._slots[owner][self._slots[owner].index(last)] = slot
            self._bytes(last)[:] = bytes(LAYOUT.itemsize)

    def search(self, probes: Sequence[Template]) -> dict[str, Floats]:
        """For each likely person, the likeness of every probe to every template of theirs."""
        people = dict.fromkeys(self._owners[slot] for probe in probes for slot in self._shortlist(probe))
        if not people:
            return {}
        slots = [slot for person in people for slot in self._slots[person]]
        table = np.frombuffer(b"".join(map(self._bytes, slots)), LAYOUT)
        likenesses = np.array([Probe(probe).likeness(table) for probe in probes])
        ends = np.cumsum([len(self._slots[person]) for person in people])
        return dict(zip(people, np.split(likenesses, ends[:-1], axis=1), strict=True))

    def _bytes(self, slot: int) -> memoryview:
        page, row = divmod(slot, _PAGE)
        return self._pages[page][row : row + 1].view(np.uint8).data

    def _shortlist(self, probe: Template) -> Sequence[int]:
        if self.templates <= SHORTLIST:
            return range(self.templates)
        code = probe.code
        turns = range(-MOST_TURN_COLUMNS, MOST_TURN_COLUMNS + 1)
        turned = sketch(np.stack([np.roll(code, turn, 0) for turn in turns]))
        scores = np.concatenate([_rough_likeness(turned, page["sketch"]) for page in self._pages])
        return scores[: self.templates].argpartition(-SHORTLIST)[-SHORTLIST:].tolist()


def _rough_likeness(turned: NDArray[np.uint8], sketches: NDArray[np.uint8]) -> Floats:
    """Signs that agree less those that differ, over the root of how many were compared, at the best turn.

    Both counts follow from plain Hamming distances, which OpenCV computes quickly on every processor.
    """
    known, own_known = (each[:, 0] | each[:, 1] for each in (sketches, turned))
    total = _hamming(known, np.zeros_like(own_known[:1])) + np.unpackbits(own_known, 1).sum(1, int)[:, None]
    compared = (total - _hamming(known, own_known)) / 2
    agreeing = (total - _hamming(sketches.reshape(len(sketches), -1), turned.reshape(len(turned), -1))) / 2
    return ((2 * agreeing - compared) / np.sqrt(compared + 1)).max(0)


def _hamming(many: NDArray[np.uint8], few: NDArray[np.uint8]) -> Ints:
    """Few by many."""
    many = np.ascontiguousarray(many)
    return np.array(
        [
            cv2.batchDistance(many, row[None], cv2.CV_32S, normType=cv2.NORM_HAMMING, K=1)[0][:, 0]
            for row in few
        ]
    )
