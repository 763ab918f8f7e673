"""The pole's copy of the site's people: in memory alone, and used only while it is whole and recent."""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Sequence

from irispole.core import clock
from irispole.door.cards import CardRead, wiegand
from irispole.matching.decision import REFUSED, Decision, decide
from irispole.matching.gallery import Gallery, Sample
from irispole.matching.template import Template
from irispole.protocol.gallery import GalleryEntry, Whole


class NoCardError(Exception):
    """The one argument is the reason that is logged."""


class GalleryCopy:
    """Safe to use from any thread."""

    def __init__(self, wiegand_bits: int, most_age_s: float = math.inf) -> None:
        self._wiegand_bits, self._most_age_s = wiegand_bits, most_age_s
        self._lock = threading.RLock()
        self._gallery = Gallery()
        self._reads: dict[str, CardRead | None] = {}  # of the people who have a card
        self._holders: Counter[CardRead | None] = Counter()
        self._encoder: str | None = None
        self._confirmed_s: float | None = None
        self.pole_encoder: str | None = None  # segmentd's, once it has been heard from

    @classmethod
    def of(cls, whole: Whole, wiegand_bits: int) -> GalleryCopy:
        copy = cls(wiegand_bits)
        for entry in whole.entries:
            copy.put(entry)
        copy.confirm(whole.encoder, clock.now_s())
        return copy

    def __len__(self) -> int:
        return len(self._gallery)

    @property
    def encoder(self) -> str | None:
        return self._encoder

    @property
    def age_s(self) -> float | None:
        """Since it was last known to be the site's. None if it never was."""
        confirmed_s = self._confirmed_s
        return None if confirmed_s is None else clock.now_s() - confirmed_s

    @property
    def fault(self) -> str | None:
        """Why it cannot be used."""
        age_s = self.age_s
        if age_s is None:
            return "no_gallery"
        if self.pole_encoder not in (None, self._encoder):
            return "other_encoder"
        return "gallery_too_old" if age_s > self._most_age_s else None

    def put(self, entry: GalleryEntry) -> None:
        samples = [Sample(side, Template.from_bytes(packed)) for side, packed in entry.templates]
        with self._lock:
            self.remove(entry.person)
            self._gallery.put(entry.person, samples)
            if entry.card:
                read = self._reads[entry.person] = wiegand(entry.card, self._wiegand_bits)
                self._holders[read] += 1

    def remove(self, person: str) -> None:
        with self._lock:
            self._gallery.remove(person)
            if person in self._reads:
                self._holders[self._reads.pop(person)] -= 1

    def confirm(self, encoder: str, at_s: float) -> None:
        """It holds just what the site held at that moment."""
        with self._lock:
            self._encoder, self._confirmed_s = encoder, at_s

    def distrust(self) -> None:
        with self._lock:
            self._encoder = self._confirmed_s = None

    def search(self, samples: Sequence[Sample], false_accept_rate: float) -> Decision:
        with self._lock:
            if fault := self.fault:
                return Decision(REFUSED, reason=fault)
            return decide(self._gallery, samples, false_accept_rate)

    def read_of(self, person: str) -> CardRead:
        with self._lock:
            if person not in self._reads:
                raise NoCardError("no_card")
            read = self._reads[person]
            if read is None:
                raise NoCardError("card_too_large")
            if self._holders[read] > 1:  # such as 0:12345 and 12345, which the panel cannot tell apart
                raise NoCardError("card_shared")
            return read
