"""What a receiver has taken responsibility for. Deliveries stay sealed until they are handed over."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from irispole.core.errors import UsageError
from irispole.core.files import open_private

FORMAT_VERSION = 1
_REMEMBERED_DAYS = 30
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS seen (pole TEXT, id TEXT, day REAL, PRIMARY KEY (pole, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS waiting (pole TEXT, id TEXT, boot TEXT, captured_s REAL, key BLOB, sealed BLOB);
PRAGMA user_version={FORMAT_VERSION};
"""


class Item(NamedTuple):
    pole: str
    id: str
    boot: str  # the receiver's
    captured_s: float | None  # on the receiver's clock, and no later than the truth; None if not known
    key: bytes
    sealed: bytes


class Inbox:
    """Safe to use from any thread."""

    def __init__(self, path: Path) -> None:
        with suppress(FileExistsError):
            open_private(path).close()
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, timeout=0.5, check_same_thread=False)
        try:
            self._database.executescript(
                "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
            )
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UsageError(f"{path} is from a newer irispole; upgrade to use it")
            self._database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise UsageError(f"cannot use {path}: {error}; is another receiver running?") from None

    def store(self, items: Sequence[Item]) -> int:
        """Durably, in one transaction. Returns how many were not duplicates."""
        new = 0
        with self._lock, self._database as database:
            for item in items:
                if database.execute(
                    "INSERT OR IGNORE INTO seen VALUES (?, ?, julianday())", item[:2]
                ).rowcount:
                    database.execute("INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?)", item)
                    new += 1
        return new

    def newest(self, count: int) -> list[tuple[int, Item]]:
        query = "SELECT rowid, * FROM waiting ORDER BY rowid DESC LIMIT ?"
        with self._lock:
            return [(row[0], Item(*row[1:])) for row in self._database.execute(query, [count])]

    def remove(self, numbers: Sequence[int]) -> None:
        with self._lock, self._database as database:
            database.executemany("DELETE FROM waiting WHERE rowid = ?", zip(numbers))

    def forget_old(self) -> None:
        with self._lock, self._database as database:
            database.execute("DELETE FROM seen WHERE day < julianday() - ?", [_REMEMBERED_DAYS])

    def close(self) -> None:
        self._database.close()
