"""The enrolled irises. Patterns are the record; templates are made from them, and again by a new encoder."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from tqdm import tqdm

from irispole.core.geometry import Gray
from irispole.core.values import PATTERN_SHAPE, Pattern
from irispole.matching.code import Encoder
from irispole.matching.fusion import fused
from irispole.matching.gallery import Gallery, Sample
from irispole.matching.template import Template
from irispole.sources.images import png
from irispole_site.log import Event, record
from irispole_site.roster import Details, save_details
from irispole_site.store import Store
from irispole_site.vault import Sealed, Vault

_RENEWED_AT_ONCE = 50


@dataclass(frozen=True)
class Iris:
    """One picture of one eye, as it is kept."""

    side: str
    pattern: Pattern
    template: Template

    @property
    def sample(self) -> Sample:
        return Sample(self.side, self.template)


@dataclass(frozen=True)
class Enrolled:
    card: str | None
    samples: list[Sample]


@dataclass(frozen=True)
class Changes:
    """What brings a gallery up to `revision`."""

    revision: int
    enrolled: dict[str, Enrolled]
    removed: list[str]


def from_png(content: bytes) -> Gray | None:
    with suppress(cv2.error):
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)
    return None


def pattern_from_png(pixels: bytes, mask: bytes) -> Pattern | None:
    """None unless they are a pattern and its mask."""
    images = from_png(pixels), from_png(mask)
    whole = [image for image in images if image is not None and image.shape == PATTERN_SHAPE]
    return Pattern(*whole) if len(whole) == len(images) else None


class People:
    def __init__(self, store: Store, vault: Vault, encoder: Encoder) -> None:
        self._store, self._vault, self.encoder = store, vault, encoder
        with store.reading() as database:
            self.identity: str = database.execute("SELECT identity FROM state").fetchone()[0]

    def revision(self) -> int:
        """It rises with every change. Revisions of two identities cannot be compared."""
        with self._store.reading() as database:
            return _revision(database)

    def changes(self, since: int) -> Changes:
        """Since revision 0, that is the whole gallery."""
        with self._store.reading() as database:
            revision, changed = _revision(database), dict(self._changed(database, since))
        enrolled = {person: each for person, each in changed.items() if each.samples}
        return Changes(revision, enrolled, [person for person in changed if since and person not in enrolled])

    def gallery(self) -> Gallery:
        gallery = Gallery()
        self.update(gallery, 0)
        return gallery

    def update(self, gallery: Gallery, since: int) -> int:
        """Returns the revision that it is now at. Only one person at a time is in memory twice."""
        with self._store.reading() as database:
            for person, enrolled in self._changed(database, since):
                gallery.put(person, enrolled.samples)
            return _revision(database)

    def irises(self, person: str) -> list[Iris]:
        with self._store.reading() as database:
            enrolled = _is_enrolled(database, person)
            return self._irises(database, person) if enrolled else []

    def removed_irises(self, person: str) -> list[Iris]:
        """They are kept until every copy of them has been found and erased."""
        with self._store.reading() as database:
            return self._irises(database, person)

    def put(self, details: Details, eyes: Sequence[Sequence[Iris]], event: Event, revision: int) -> bool:
        """Replaces all of a person's irises. Does nothing, and says so, unless the store is at `revision`."""
        with self._store.writing() as database:
            if _revision(database) != revision:
                return False
            save_details(database, details)
            database.execute(
                "UPDATE people SET eyes = ?, enrolled_s = ? WHERE person = ?",
                [" ".join(sorted(eye[0].side for eye in eyes)), event.time.timestamp(), details.person],
            )
            self._write(database, details.person, [iris for eye in eyes for iris in eye])
            record(database, event)
        return True

    def renew(self) -> None:
        """Encodes and seals again whatever an earlier encoder or key made. It may be stopped and resumed."""
        query = "SELECT person, key FROM templates WHERE encoder != ? OR key != ?"
        with self._store.reading() as database:
            outdated = dict(database.execute(query, [self.encoder.name, self._vault.current_key()]))
        if not outdated:
            return
        for key in set(outdated.values()):
            self._vault.require(key)
        people = list(outdated)
        with tqdm(
            total=len(people), desc="Renewing", unit="person", delay=1, leave=False, disable=None
        ) as bar:
            for start in range(0, len(people), _RENEWED_AT_ONCE):
                self._renew(people[start : start + _RENEWED_AT_ONCE])
                bar.update(_RENEWED_AT_ONCE)
        self._store.scrub()

    def _renew(self, people: Sequence[str]) -> None:
        """The encoding is done between transactions, so that the receiver can go on storing events."""
        with self._store.reading() as database:
            before = {person: _sealed_patterns(database, person) for person in people}
        irises = {person: self._encoded(person, sealed) for person, sealed in before.items() if sealed}
        with self._store.writing() as database:
            for person, renewed in irises.items():
                if _is_enrolled(database, person) and _sealed_patterns(database, person) == before[person]:
                    self._write(database, person, renewed)

    def _changed(self, database: sqlite3.Connection, since: int) -> Iterator[tuple[str, Enrolled]]:
        """Someone who has been removed has no samples."""
        query = """
            SELECT person, card, encoder, key, sealed
            FROM changes LEFT JOIN people USING (person) LEFT JOIN templates USING (person)
            WHERE revision > ?"""
        for person, card, encoder, key, content in database.execute(query, [since]):
            if content is None:
                samples = []
            elif encoder == self.encoder.name:
                stored = self._vault.open(person, Sealed(key, content))
                samples = [Sample(side, Template.from_bytes(packed)) for side, packed in stored]
            else:  # a process with another encoder has written it since this one began
                samples = _samples(self._irises(database, person))
            yield person, Enrolled(card, samples)

    def _irises(self, database: sqlite3.Connection, person: str) -> list[Iris]:
        sealed = _sealed_patterns(database, person)
        return self._encoded(person, sealed) if sealed else []

    def _encoded(self, person: str, patterns: Sealed) -> list[Iris]:
        irises = []
        for side, pixels, mask in self._vault.open(person, patterns):
            pattern = pattern_from_png(pixels, mask)
            assert pattern  # the seal vouches for it
            irises.append(Iris(side, pattern, self.encoder.encode(pattern)))
        return irises

    def _write(self, database: sqlite3.Connection, person: str, irises: Sequence[Iris]) -> None:
        patterns = [(iris.side, png(iris.pattern.pixels), png(iris.pattern.mask)) for iris in irises]
        templates = [(side, template.to_bytes()) for side, template in _samples(irises)]
        key = self._vault.current_key()
        database.execute(
            "INSERT OR REPLACE INTO patterns VALUES (?, ?, ?)",
            [person, *self._vault.seal(key, person, patterns)],
        )
        database.execute(
            "INSERT OR REPLACE INTO templates VALUES (?, ?, ?, ?)",
            [person, self.encoder.name, *self._vault.seal(key, person, templates)],
        )


def _samples(irises: Sequence[Iris]) -> list[Sample]:
    """Fused, so that a gallery's size and its search time do not grow with the pictures of each eye."""
    return fused([iris.sample for iris in irises])


def _revision(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT revision FROM state").fetchone()[0])


def _is_enrolled(database: sqlite3.Connection, person: str) -> bool:
    return bool(database.execute("SELECT 1 FROM templates WHERE person = ?", [person]).fetchone())


def _sealed_patterns(database: sqlite3.Connection, person: str) -> Sealed | None:
    row = database.execute("SELECT key, sealed FROM patterns WHERE person = ?", [person]).fetchone()
    return Sealed(*row) if row else None
