"""Sealed deliveries that the site has not acknowledged, in a bounded SQLite file."""

from __future__ import annotations

import itertools
import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgpack

from irispole.core.database import FAILURES, is_damage, open_database, readable_rows, set_aside

_MIGRATIONS = ["CREATE TABLE IF NOT EXISTS parcels (number INTEGER PRIMARY KEY, row BLOB)"]
_MOST_UNSTORED_BYTES = 32 * 2**20
_CHECK_BYTES = 4
_SALVAGE_BATCH = 100
log = logging.getLogger(__name__)


class Parcel(NamedTuple):
    id: str
    boot: str
    captured_s: float
    key: bytes  # the public key that it is sealed to
    sealed: bytes


class Spool:
    """Safe to use from any thread. It keeps working, from memory, when the disk is full or failing.

    Callers know a parcel by its ticket, which never changes or returns, whatever happens to the file.
    An acknowledged row is deleted along with the next insertion, so that a delivery costs the eMMC one
    transaction. A crash before then only sends it again.
    """

    def __init__(
        self, path: Path, most_bytes: int, lost: Callable[[str, int], None], expected: int = 0
    ) -> None:
        """`lost` is told of each loss. `expected` is how many rows a damaged file had."""
        self._path, self._most_bytes, self._lost = path, most_bytes, lost
        self._lock = threading.RLock()
        self._database: sqlite3.Connection | None = None
        self._tickets = itertools.count(1)
        # By ticket. Whatever has a size is either unstored or has a number in the file.
        self._sizes: dict[int, int] = {}  # oldest first
        self._unstored: dict[int, bytes] = {}
        self._numbers: dict[int, int] = {}
        self._finished_numbers: list[int] = []
        self._bytes = self._last_number = 0
        self._failing = False
        with self._surviving(expected):
            self._open()

    def __len__(self) -> int:
        return len(self._sizes)

    @property
    def unstored(self) -> int:
        return len(self._unstored)

    def add(self, parcel: Parcel) -> None:
        body = msgpack.packb(parcel)
        with self._lock:
            self._remember(next(self._tickets), _check(body) + body)
            while self._bytes > self._most_bytes and len(self._sizes) > 1:
                self._drop(next(iter(self._sizes)), "spool_full")
            self.flush()
            while sum(map(len, self._unstored.values())) > _MOST_UNSTORED_BYTES:
                self._drop(next(iter(self._unstored)), "disk_full")

    def newest(self, excluded: Container[int]) -> tuple[int, Parcel] | None:
        """Its ticket, and the parcel."""
        with self._lock, self._surviving():
            while ticket := next((each for each in reversed(self._sizes) if each not in excluded), None):
                row = self._unstored.get(ticket) or self._read(ticket)
                if _is_whole(row):
                    return ticket, Parcel(*msgpack.unpackb(row[_CHECK_BYTES:]))
                self._drop(ticket, "spool_damaged")
        return None

    def finish(self, ticket: int) -> None:
        with self._lock:
            self._bytes -= self._sizes.pop(ticket, 0)
            self._unstored.pop(ticket, None)
            if ticket in self._numbers:
                self._finished_numbers.append(self._numbers.pop(ticket))

    def flush(self) -> None:
        """One transaction for all that has changed."""
        with self._lock, self._surviving():
            if not (self._unstored or self._finished_numbers):
                return
            with self._database or self._open() as database:
                numbers = dict(zip(self._unstored, itertools.count(self._last_number + 1)))
                database.executemany("DELETE FROM parcels WHERE number = ?", zip(self._finished_numbers))
                rows = ((numbers[ticket], row) for ticket, row in self._unstored.items())
                database.executemany("REPLACE INTO parcels VALUES (?, ?)", rows)
            self._numbers |= numbers
            self._last_number += len(numbers)
            self._unstored, self._finished_numbers, self._failing = {}, [], False

    def close(self) -> None:
        self.flush()
        if self._database:
            self._database.close()

    def _remember(self, ticket: int, row: bytes) -> None:
        self._unstored[ticket], self._sizes[ticket] = row, len(row)
        self._bytes += len(row)

    def _drop(self, ticket: int, reason: str) -> None:
        self.finish(ticket)
        self._lost(reason, 1)

    def _read(self, ticket: int) -> bytes:
        assert self._database is not None
        query = "SELECT CAST(row AS BLOB) FROM parcels WHERE number = ?"
        found = self._database.execute(query, [self._numbers[ticket]]).fetchone()
        return found[0] if found else b""

    def _open(self) -> sqlite3.Connection:
        database = open_database(self._path, _MIGRATIONS, exclusive=True)
        try:
            stored = database.execute("SELECT number, length(row) FROM parcels ORDER BY number").fetchall()
        except BaseException:
            database.close()
            raise
        older = {}  # than what came while the file could not be opened
        for number, size in stored:
            ticket = next(self._tickets)
            older[ticket], self._numbers[ticket], self._last_number = size or 0, number, number
        self._sizes = older | self._sizes
        self._bytes += sum(older.values())
        self._database = database
        return database

    @contextmanager
    def _surviving(self, expected: int = 0) -> Iterator[None]:
        try:
            yield
        except (*FAILURES, OSError) as error:
            if not self._failing:
                log.error("the spool %s: %s", self._path, error)
            self._failing = True
            if is_damage(error):
                with suppress(*FAILURES, OSError):
                    self._salvage(expected)

    def _salvage(self, expected: int) -> None:
        """Copies each row that can still be read into a new file, and keeps the damaged one aside."""
        if self._database:
            self._database.close()
        tickets = {number: ticket for ticket, number in self._numbers.items()}
        waiting, saved = self._unstored, 0
        self._database, self._finished_numbers, self._bytes = None, [], 0
        self._sizes, self._unstored, self._numbers = {}, {}, {}
        try:
            damaged = set_aside(self._path)
            with closing(sqlite3.connect(damaged)) as old:
                for number, row in readable_rows(old, "parcels", "number, CAST(row AS BLOB)", list(tickets)):
                    if _is_whole(row):
                        self._remember(tickets.get(number) or next(self._tickets), row)
                        saved += 1
                    if len(self._unstored) >= _SALVAGE_BATCH:
                        self.flush()
            log.error("saved %d deliveries from the damaged spool, which is now %s", saved, damaged)
        finally:
            for ticket, row in waiting.items():
                self._remember(ticket, row)
            self._lost("spool_damaged", max((len(tickets) or expected) - saved, 0))
        self.flush()


def _check(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECK_BYTES, "big")


def _is_whole(row: bytes | None) -> bool:
    """SQLite does not notice damage inside a value."""
    return row is not None and len(row) > _CHECK_BYTES and _check(row[_CHECK_BYTES:]) == row[:_CHECK_BYTES]
