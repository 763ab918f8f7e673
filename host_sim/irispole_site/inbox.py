"""What a receiver has taken responsibility for. Deliveries stay sealed until they are handed over."""

from __future__ import annotations

import logging
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from irispole.core.database import FAILURES, empty_log, is_damage, open_database, readable_rows, set_aside
from irispole.core.errors import IrispoleError, UsageError
from irispole.core.schema import InvalidError, checked
from irispole.protocol.wire import Id

_REMEMBERED_DAYS = 30
_LOCK_WAIT_S = 0.5
_MIGRATIONS = [
    """
    CREATE TABLE IF NOT EXISTS seen (pole TEXT, id TEXT, day REAL, PRIMARY KEY (pole, id)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS waiting (pole TEXT, id TEXT, boot TEXT, captured_s REAL, key BLOB, sealed BLOB)
    """
]
_INSERT_WAITING = "INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?)"
log = logging.getLogger(__name__)

Name = tuple[str, str]  # of an item: its pole and its id


class Item(NamedTuple):
    pole: Annotated[str, Meta(pattern=r"\A[^/\x00]+\Z")]
    id: Id
    boot: str  # the receiver's
    captured_s: float | None  # on the receiver's clock, and no later than the truth; None if not known
    key: bytes
    sealed: bytes

    @property
    def name(self) -> Name:
        return self.pole, self.id


class InboxError(IrispoleError):
    """The file cannot be used just now. If it was damaged it has been replaced, so try again."""


class Inbox:
    """Safe to use from any thread."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._numbers: dict[Name, int] = {}  # of the rows that wait, oldest first
        self._finished_numbers: list[int] = []
        self._log_holds_irises = True
        try:
            self._open()
        except FAILURES as error:
            if not is_damage(error):
                raise UsageError(f"cannot use {path}: {error}; is another receiver running?") from None
            self._salvage(error)

    def store(self, items: Sequence[Item]) -> None:
        """Durably, in one transaction. Duplicates are dropped."""
        numbers = {}
        with self._using() as database:
            with database:
                for item in items:
                    unseen = database.execute(
                        "INSERT OR IGNORE INTO seen VALUES (?, ?, julianday())", item.name
                    )
                    if unseen.rowcount and item.name not in self._numbers:
                        numbers[item.name] = database.execute(_INSERT_WAITING, item).lastrowid or 0
            self._numbers |= numbers

    def waiting(self) -> list[Name]:
        """Newest first."""
        with self._lock:
            return list(reversed(self._numbers))

    def read(self, name: Name) -> Item | None:
        """None if it has been lost to damage."""
        with self._using() as database:
            row = database.execute(
                "SELECT * FROM waiting WHERE rowid = ?", [self._numbers.get(name)]
            ).fetchone()
        return _item(row)

    def finish(self, names: Iterable[Name]) -> None:
        """It cannot fail, so a full disk makes nothing be handed over twice. `tidy` deletes the rows."""
        with self._lock:
            self._finished_numbers += [self._numbers.pop(name) for name in names if name in self._numbers]

    def tidy(self, scrub: bool) -> None:
        """Deletes what is finished. With `scrub`, nothing of it is left in any file."""
        with self._using() as database:
            if self._finished_numbers:
                with database:
                    database.executemany("DELETE FROM waiting WHERE rowid = ?", zip(self._finished_numbers))
                self._finished_numbers, self._log_holds_irises = [], True
            if scrub and self._log_holds_irises:
                self._log_holds_irises = not empty_log(database)

    def forget_old(self) -> None:
        with self._using() as database, database:
            database.execute("DELETE FROM seen WHERE day < julianday() - ?", [_REMEMBERED_DAYS])

    def close(self) -> None:
        if self._database:
            self._database.close()

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._database or self._open()
            except (*FAILURES, OSError) as error:
                if is_damage(error):
                    with suppress(*FAILURES, OSError):
                        self._salvage(error)
                raise InboxError(f"{self._path}: {error}") from None

    def _open(self) -> sqlite3.Connection:
        database = open_database(self._path, _MIGRATIONS, exclusive=True, scrubbed=True, wait_s=_LOCK_WAIT_S)
        try:
            rows = database.execute("SELECT pole, id, rowid FROM waiting ORDER BY rowid").fetchall()
        except BaseException:
            database.close()
            raise
        self._database, self._numbers = database, {(pole, id_): number for pole, id_, number in rows}
        return database

    def _salvage(self, cause: Exception) -> None:
        """Copies all that can still be read into a new file, and keeps the damaged one aside."""
        self.close()
        finished, self._finished_numbers = set(self._finished_numbers), []
        self._database, self._numbers = None, {}
        damaged = set_aside(self._path)
        with closing(sqlite3.connect(damaged)) as old, self._open() as new:
            for number, *row in readable_rows(old, "waiting", "rowid, *"):
                if number not in finished and (item := _item(row)):
                    self._numbers[item.name] = new.execute(_INSERT_WAITING, item).lastrowid or 0
            new.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", _still_seen(old))
        log.error(
            "%s was damaged (%s), and is now %s; %d waiting deliveries were saved from it",
            *(self._path, cause, damaged, len(self._numbers)),
        )


def _item(row: Any) -> Item | None:
    try:
        return checked(row, Item)
    except InvalidError:
        return None


def _still_seen(damaged: sqlite3.Connection) -> Iterator[tuple[Any, ...]]:
    """A scan stops at the first bad page, so scan from both ends."""
    for order in ("ASC", "DESC"):
        with suppress(*FAILURES):
            yield from damaged.execute(f"SELECT pole, id, day FROM seen ORDER BY pole {order}, id {order}")
