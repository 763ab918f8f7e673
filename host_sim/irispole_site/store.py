"""site.sqlite: the people, the log and the officers."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from irispole.core.database import FAILURES, empty_log, is_damage, open_database
from irispole.core.errors import IrispoleError

STORE = "site.sqlite"
_WAIT_S, _RETRY_S = 10, 0.05
_MIGRATIONS = [
    """
    CREATE TABLE state (identity TEXT NOT NULL, revision INTEGER NOT NULL);
    INSERT INTO state VALUES (lower(hex(randomblob(16))), 0);

    CREATE TABLE people (
        person TEXT PRIMARY KEY, name TEXT NOT NULL DEFAULT '', card TEXT UNIQUE,
        eyes TEXT NOT NULL DEFAULT '', enrolled_s REAL
    ) WITHOUT ROWID;
    CREATE TABLE changes (person TEXT PRIMARY KEY, revision INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX changes_by_revision ON changes (revision);
    CREATE TABLE templates (
        person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE,
        encoder TEXT NOT NULL, key BLOB NOT NULL, sealed BLOB NOT NULL
    );
    CREATE INDEX templates_by_maker ON templates (encoder, key, person);
    CREATE TABLE patterns (person TEXT PRIMARY KEY, key BLOB NOT NULL, sealed BLOB NOT NULL);

    CREATE TABLE log (
        kind TEXT NOT NULL, id TEXT NOT NULL UNIQUE, time_s REAL NOT NULL,
        pole TEXT, person TEXT, outcome TEXT, score REAL, reason TEXT, author TEXT
    );
    CREATE INDEX log_by_time ON log (time_s);
    CREATE INDEX log_by_kind ON log (kind, time_s);
    CREATE INDEX log_by_person ON log (person, time_s);
    CREATE INDEX log_by_pole ON log (pole, time_s);

    CREATE TABLE officers (name TEXT PRIMARY KEY, password_hash TEXT NOT NULL)
    """
]


class StoreError(IrispoleError):
    """The store could not be read or written. A failed write has changed nothing."""


class Store:
    """One connection, safe to use from any thread. Other processes may use the file at the same time."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        with self._explained():
            self._database = open_database(path, _MIGRATIONS, scrubbed=True, wait_s=_WAIT_S)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Every query inside sees the store as it was at the first."""
        with self._lock, self._explained(), self._database as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All that is done inside is stored durably, or none of it."""
        with self._lock, self._explained(), self._database as database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def scrub(self, patience_s: float = _WAIT_S) -> bool:
        """Takes what has been deleted out of the write-ahead log as well. False if a reader prevents that.

        It waits here and not in SQLite, which would lock every writer out meanwhile.
        """
        deadline_s = time.monotonic() + patience_s
        while True:
            with self._lock, self._explained():
                self._database.execute("PRAGMA busy_timeout = 0")
                try:
                    emptied = empty_log(self._database)
                finally:
                    self._database.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_S}")
            if emptied or time.monotonic() >= deadline_s:
                return emptied
            time.sleep(_RETRY_S)

    def copy_to(self, path: Path) -> None:
        """A consistent copy, with no free pages, even while others write."""
        with self._lock, self._explained():
            self._database.execute("VACUUM INTO ?", [str(path)])

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            advice = "; 'irispole restore' makes a site from a backup" if is_damage(error) else ""
            raise StoreError(f"cannot use {self.path}: {error}{advice}") from None
