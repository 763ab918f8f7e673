"""The enrolled templates, and a search that narrows them down in three passes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irispole.core.geometry import Floats
from irispole.matching.comparison import TurnedProbe
from irispole.matching.sketch import Sketches
from irispole.matching.template import LAYOUT, Template

SHORTLIST = 200  # templates that a probe's sketch keeps, to be compared in full
_FINALISTS = 8  # of those. All their owners' templates then meet every probe.
_PAGE = 1024  # sketches, which stay in the cache while every turn of a probe passes over them


class Sample(NamedTuple):
    side: str
    template: Template


class Gallery:
    """Sides are not searched by: people label them wrongly, and it would only halve the work."""

    def __init__(self, people: Mapping[str, Sequence[Sample]] | None = None) -> None:
        self._templates: list[Template] = []  # by slot, with no gaps
        self._owners: list[str] = []
        self._slots: dict[str, list[int]] = {}
        self._pages: dict[int, Sketches] = {}  # each is dropped when a slot in it changes
        for person, samples in (people or {}).items():
            self.put(person, samples)
        self._sketched()  # now, so that the first person at the door does not wait for it

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def templates(self) -> int:
        return len(self._templates)

    def put(self, person: str, samples: Sequence[Sample]) -> None:
        """Replaces what it had of this person."""
        self.remove(person)
        for sample in samples:
            self._pages.pop(self.templates // _PAGE, None)
            self._slots.setdefault(person, []).append(self.templates)
            self._templates.append(sample.template)
            self._owners.append(person)

    def remove(self, person: str) -> None:
        for slot in sorted(self._slots.pop(person, []), reverse=True):
            template, owner = self._templates.pop(), self._owners.pop()
            last = self.templates
            if slot != last:  # the last template fills the gap
                self._templates[slot], self._owners[slot] = template, owner
                self._slots[owner][self._slots[owner].index(last)] = slot
            for changed in (slot, last):
                self._pages.pop(changed // _PAGE, None)

    def search(self, templates: Sequence[Template]) -> dict[str, Floats]:
        """For each likely person, the likeness of every one of these to every template of theirs."""
        probes, people = [TurnedProbe(template) for template in templates], dict[str, list[int]]()
        for template, probe in zip(templates, probes, strict=True):
            slots = self._shortlist(template)
            for best in probe.likeness(self._table(slots)).argsort()[-_FINALISTS:]:
                owner = self._owners[slots[best]]
                people[owner] = self._slots[owner]
        if not people:
            return {}
        table = self._table([slot for slots in people.values() for slot in slots])
        likenesses = np.array([probe.likeness(table) for probe in probes])
        ends = np.cumsum([len(slots) for slots in people.values()])
        return dict(zip(people, np.split(likenesses, ends[:-1], axis=1), strict=True))

    def _table(self, slots: Sequence[int]) -> NDArray[np.void]:
        return np.frombuffer(b"".join(self._templates[slot].packed for slot in slots), LAYOUT)

    def _shortlist(self, probe: Template) -> Sequence[int]:
        if self.templates <= SHORTLIST:
            return range(self.templates)
        turned = Sketches.turned(probe)
        scores = [page.rough_likeness(turned) for page in self._sketched()]
        return np.concatenate(scores).argpartition(-SHORTLIST)[-SHORTLIST:].tolist()

    def _sketched(self) -> list[Sketches]:
        starts = range(0, self.templates, _PAGE)
        for number, start in enumerate(starts):
            if number not in self._pages:
                slots = range(start, min(start + _PAGE, self.templates))
                self._pages[number] = Sketches.of(self._table(slots)["levels"])
        return [self._pages[number] for number in range(len(starts))]
