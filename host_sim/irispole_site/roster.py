"""Who the site knows: each person's name and card. It needs no key, since it opens no iris."""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from irispole.core.errors import UsageError
from irispole.core.tables import whole_number
from irispole_site.log import EDIT, REMOVAL, Event, record
from irispole_site.store import Store

MOST_PERSON_BYTES, MOST_NAME_CHARACTERS = 128, 200
_MOST_CARD_BITS, _MOST_FACILITY_BITS = 35, 16  # of the widest Wiegand formats
_COLUMNS = "person, name, card, eyes, enrolled_s"


class CardTakenError(UsageError):
    """Two people with one card would be one person to the panel."""


@dataclass(frozen=True)
class Details:
    """What an officer types. None leaves a field as it is, and "" clears it."""

    person: str
    name: str | None = None
    card: str | None = None

    @classmethod
    def checked(cls, person: str, name: str | None = None, card: str | None = None) -> Details:
        person, name = canonical(person), name and canonical(name)
        for text in (person, name or ""):
            if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
                raise UsageError(f"{text!r} holds a control character, or is not UTF-8")
        if not person or len(person.encode()) > MOST_PERSON_BYTES:
            raise UsageError(
                f"a person needs an ID of 1 to {MOST_PERSON_BYTES} bytes, such as a staff number"
            )
        if name and len(name) > MOST_NAME_CHARACTERS:
            raise UsageError(f"a name may have up to {MOST_NAME_CHARACTERS} characters")
        return cls(person, name, card and _card(card))


@dataclass(frozen=True)
class Person:
    person: str
    name: str
    card: str | None
    eyes: tuple[str, ...]  # the side of each enrolled eye
    enrolled: datetime | None


def name_eyes(sides: Sequence[str]) -> str:
    if len(sides) == 1:
        return f"{sides[0]} eye".replace("unknown", "one")
    return "both eyes" if sides else "no eyes"


def canonical(text: str) -> str:
    """One name must be one string, however it was typed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _card(text: str) -> str:
    """As NUMBER or FACILITY:NUMBER, so that one card has one spelling."""
    if not text.strip():
        return ""
    *facility, number = parts = [whole_number(part.strip()) for part in re.split("[:/-]", text, maxsplit=1)]
    if number is None or None in facility:
        raise UsageError(f"the card {text!r} must be a number, or FACILITY:NUMBER such as 42:12345")
    if number >> _MOST_CARD_BITS or any(code and code >> _MOST_FACILITY_BITS for code in facility):
        raise UsageError(f"the card {text!r} is too large for any Wiegand format")
    return ":".join(map(str, parts))


def save_details(database: sqlite3.Connection, details: Details) -> None:
    """As part of the caller's transaction, which poles will then learn of."""
    holder = database.execute("SELECT person FROM people WHERE card = ?", [details.card]).fetchone()
    if holder and holder[0] != details.person:
        raise CardTakenError(f"the card {details.card} already belongs to {holder[0]}")
    database.execute("INSERT OR IGNORE INTO people (person) VALUES (:person)", vars(details))
    database.execute(
        """UPDATE people SET name = coalesce(:name, name), card = nullif(coalesce(:card, card), '')
        WHERE person = :person""",
        vars(details),
    )
    _note_change(database, details.person)


def _note_change(database: sqlite3.Connection, person: str) -> None:
    database.execute("UPDATE state SET revision = revision + 1")
    database.execute("INSERT OR REPLACE INTO changes SELECT ?, revision FROM state", [person])


class Roster:
    def __init__(self, store: Store) -> None:
        self._store = store

    def __len__(self) -> int:
        with self._store.reading() as database:
            return int(database.execute("SELECT count(*) FROM people").fetchone()[0])

    def get(self, person: str) -> Person | None:
        with self._store.reading() as database:
            row = database.execute(f"SELECT {_COLUMNS} FROM people WHERE person = ?", [person]).fetchone()
        return row and _person(*row)

    def search(self, text: str = "") -> list[Person]:
        """Those with every word in their ID, name or card, whatever its case and accents. In order of ID."""
        words = _folded(text).split()
        with self._store.reading() as database:
            rows = database.execute(f"SELECT {_COLUMNS} FROM people ORDER BY person").fetchall()
        if words:
            searched = (_folded(f"{person} {name} {card or ''}") for person, name, card, *_ in rows)
            rows = [row for row, own in zip(rows, searched, strict=True) if all(w in own for w in words)]
        return [_person(*row) for row in rows]

    def add(self, details: Details, by: str) -> None:
        """Someone whose eyes will be enrolled later."""
        with self._store.writing() as database:
            if _knows(database, details.person):
                raise UsageError(f"{details.person} is already the ID of someone")
            self._edit(database, details, "added", by)

    def edit(self, details: Details, by: str) -> None:
        with self._store.writing() as database:
            self._require(database, details.person)
            self._edit(database, details, "changed", by)

    def remove(self, people: list[str], by: str) -> None:
        """All of them or none. Their patterns stay, unused, until `erasure.erase_removed` has run."""
        with self._store.writing() as database:
            for person in people:
                unerased = database.execute("SELECT 1 FROM patterns WHERE person = ?", [person]).fetchone()
                if unerased and not _knows(database, person):
                    continue  # an earlier removal was cut short
                self._require(database, person)
                database.execute("DELETE FROM people WHERE person = ?", [person])
                _note_change(database, person)
                record(database, Event(REMOVAL, person=person, outcome="removed", by=by))

    def _edit(self, database: sqlite3.Connection, details: Details, outcome: str, by: str) -> None:
        query = "SELECT card FROM people WHERE person = ?"
        (before,) = database.execute(query, [details.person]).fetchone() or [None]
        save_details(database, details)
        (after,) = database.execute(query, [details.person]).fetchone()
        reason = f"card {after or 'withdrawn'}" if after != before else None
        record(database, Event(EDIT, person=details.person, outcome=outcome, reason=reason, by=by))

    def _require(self, database: sqlite3.Connection, person: str) -> None:
        if not _knows(database, person):
            raise UsageError(f"nobody has the ID {person!r}; 'irispole people list' shows who is here")


def _knows(database: sqlite3.Connection, person: str) -> bool:
    return bool(database.execute("SELECT 1 FROM people WHERE person = ?", [person]).fetchone())


def _person(person: str, name: str, card: str | None, eyes: str, enrolled_s: float | None) -> Person:
    enrolled = datetime.fromtimestamp(enrolled_s, timezone.utc) if enrolled_s else None
    return Person(person, name, card, tuple(eyes.split()), enrolled)


def _folded(text: str) -> str:
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return text.casefold()
