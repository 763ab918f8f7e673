"""Sealed deliveries that the matcher has not acknowledged, in a bounded SQLite file."""

from __future__ import annotations

import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgpack

from irispole.core.errors import UsageError
from irispole.core.files import open_private

FORMAT_VERSION = 1
_MOST_UNSTORED_BYTES = 32 * 2**20
_SPARE_ROWS = 1000  # how far past the last readable row a salvage looks
log = logging.getLogger(__name__)


class Parcel(NamedTuple):
    id: str
    boot: str
    captured_s: float
    key: bytes  # the public key that it is sealed to
    sealed: bytes


class Spool:
    """Safe to use from any thread. It keeps working, from memory, when the disk is full or failing.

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
        self._sizes: dict[int, int] = {}  # of all that is waiting, by number, oldest first
        self._unstored: dict[int, bytes] = {}
        self._finished: list[int] = []
        self._bytes = self._last = 0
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
            self._remember(zlib.crc32(body).to_bytes(4, "big") + body)
            while self._bytes > self._most_bytes and len(self._sizes) > 1:
                self._drop(next(iter(self._sizes)), "spool_full")
            self.flush()
            while sum(map(len, self._unstored.values())) > _MOST_UNSTORED_BYTES:
                self._drop(next(iter(self._unstored)), "disk_full")

    def newest(self, excluded: Container[int]) -> tuple[int, Parcel] | None:
        with self._lock, self._surviving():
            while number := next((n for n in reversed(self._sizes) if n not in excluded), None):
                row = self._unstored.get(number) or (self._database and _read(self._database, number))
                if row:
                    return number, Parcel(*msgpack.unpackb(row[4:]))
                self._drop(number, "spool_damaged")
        return None

    def finish(self, number: int) -> None:
        with self._lock:
            self._bytes -= self._sizes.pop(number, 0)
            if self._unstored.pop(number, None) is None:
                self._finished.append(number)

    def flush(self) -> None:
        """One transaction for all that has changed."""
        with self._lock, self._surviving():
            if self._unstored or self._finished:
                with self._database or self._open() as database:
                    database.executemany("DELETE FROM parcels WHERE number = ?", zip(self._finished))
                    database.executemany("REPLACE INTO parcels VALUES (?, ?)", self._unstored.items())
                self._unstored, self._finished, self._failing = {}, [], False

    def close(self) -> None:
        self.flush()
        if self._database:
            self._database.close()

    def _remember(self, row: bytes) -> None:
        self._last += 1
        self._unstored[self._last], self._sizes[self._last] = row, len(row)
        self._bytes += len(row)

    def _drop(self, number: int, reason: str) -> None:
        self.finish(number)
        self._lost(reason, 1)

    def _open(self) -> sqlite3.Connection:
        with suppress(FileExistsError):
            open_private(self._path).close()  # SQLite gives its other files the same mode
        database = sqlite3.connect(self._path, check_same_thread=False)
        try:
            # An exclusive lock spares the shared-memory file, which a full disk could not make.
            database.executescript(
                "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
            )
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise UsageError(f"{self._path} is from a newer irispole; upgrade to deliver it")
            if not version:
                database.execute("CREATE TABLE IF NOT EXISTS parcels (number INTEGER PRIMARY KEY, row BLOB)")
                database.execute(f"PRAGMA user_version={FORMAT_VERSION}")
            stored = dict(database.execute("SELECT number, length(row) FROM parcels ORDER BY number"))
        except BaseException:
            database.close()
            raise
        if stored:  # what came while the file could not be opened is newer, and is numbered afresh
            waiting, self._unstored, self._finished = self._unstored, {}, []
            self._sizes = {number: size or 0 for number, size in stored.items()}
            self._bytes, self._last = sum(self._sizes.values()), max(self._last, *stored)
            for row in waiting.values():
                self._remember(row)
        self._database = database
        return database

    @contextmanager
    def _surviving(self, expected: int = 0) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError, UnicodeDecodeError) as error:
            if not self._failing:
                log.error("the spool %s: %s", self._path, error)
            self._failing = True
            if not isinstance(error, OSError) and not any(
                x in str(error) for x in ("full", "I/O", "lock", "open", "readonly")
            ):
                with suppress(sqlite3.DatabaseError, OSError):
                    self._salvage(expected)

    def _salvage(self, expected: int) -> None:
        """Copies each row that can still be read into a new file, and keeps the damaged one aside."""
        if self._database:
            self._database.close()
        self._database, damaged = None, self._path.with_suffix(".damaged")
        for ending in ("", "-wal"):
            Path(f"{damaged}{ending}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                Path(f"{self._path}{ending}").rename(f"{damaged}{ending}")
        known = [number for number in self._sizes if number not in self._unstored]
        waiting, saved = self._unstored, 0
        self._sizes, self._unstored, self._finished, self._bytes = {}, {}, [], 0
        with closing(sqlite3.connect(damaged)) as old:
            for number in known or _likely_numbers(old):
                with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                    if row := _read(old, number):
                        self._remember(row)
                        saved += 1
                if len(self._unstored) >= 100:
                    self.flush()
        for row in waiting.values():
            self._remember(row)
        self._lost("spool_damaged", max((len(known) or expected) - saved, 0))
        log.error("saved %d deliveries from the damaged spool, which is now %s", saved, damaged)
        self.flush()


def _read(database: sqlite3.Connection, number: int) -> bytes | None:
    """None unless it is whole. SQLite does not notice damage inside a value."""
    (row,) = database.execute(
        "SELECT CAST(row AS BLOB) FROM parcels WHERE number = ?", [number]
    ).fetchone() or [None]
    return row if row and len(row) > 4 and zlib.crc32(row[4:]).to_bytes(4, "big") == row[:4] else None


def _likely_numbers(database: sqlite3.Connection) -> list[int]:
    """A scan stops at the first bad page, so scan from both ends and try every number between and beyond."""
    seen: list[int] = []
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            for (number,) in database.execute(f"SELECT number FROM parcels ORDER BY number {order}"):
                seen.append(number)
    first = max(min(seen, default=1) - _SPARE_ROWS, 1)
    return sorted({*seen, *range(first, min(max(seen, default=1), first + 10**6) + _SPARE_ROWS)})
