"""SQLite files for biometric data: private, durable and versioned, and salvaged when damaged."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from irispole.core.errors import UsageError
from irispole.core.files import open_private

# A damaged schema makes SQLite's own message undecodable.
FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError)
# Python 3.10 gives no error codes, so these are known by their messages.
_NOT_DAMAGE = ("full", "I/O", "lock", "open", "readonly")
_SPARE_ROWS = 1000  # how far past the last readable row a salvage looks
_MOST_ROWS = 10**6


def open_database(
    path: Path,
    migrations: Sequence[str],
    *,
    exclusive: bool = False,
    scrubbed: bool = False,
    wait_s: float = 5,
) -> sqlite3.Connection:
    """Makes the file if need be, and brings it up to date. A commit survives a power cut.

    `migrations[n]` is the script that takes version n to version n + 1, where a new file is version 0.
    `exclusive` locks other connections out, and spares the shared-memory file that a full disk cannot make.
    `scrubbed` overwrites whatever is deleted; call `empty_log` afterwards.
    The connection may be used from any thread, one at a time.
    """
    with suppress(FileExistsError):
        open_private(path).close()  # SQLite gives its other files the same mode
    database = sqlite3.connect(path, timeout=wait_s, check_same_thread=False)
    try:
        database.execute(f"PRAGMA locking_mode={'EXCLUSIVE' if exclusive else 'NORMAL'}")
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA synchronous=FULL")
        database.execute("PRAGMA foreign_keys=ON")
        database.execute(f"PRAGMA secure_delete={'ON' if scrubbed else 'OFF'}")
        _migrate(database, path, migrations)
    except BaseException:
        database.close()
        raise
    return database


def empty_log(database: sqlite3.Connection) -> bool:
    """Deleted rows live on in the write-ahead log until this. False if a reader kept it from finishing."""
    busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def is_damage(error: Exception) -> bool:
    """As against a full disk, a lock or another trouble that may pass."""
    return isinstance(error, FAILURES) and not any(word in str(error) for word in _NOT_DAMAGE)


def set_aside(path: Path) -> Path:
    """Renames a closed, damaged file and its log, in place of the last such file. Returns the new name."""
    damaged = path.with_suffix(".damaged")
    for ending in ("", "-wal"):
        Path(f"{damaged}{ending}").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").rename(f"{damaged}{ending}")
    return damaged


def readable_rows(
    damaged: sqlite3.Connection, table: str, columns: str, numbers: Sequence[int] = ()
) -> Iterator[tuple[Any, ...]]:
    """Each row that can still be read, oldest first. `numbers` are the row ids, where they are known."""
    for number in numbers or _likely_numbers(damaged, table):
        with suppress(*FAILURES):
            yield from damaged.execute(f"SELECT {columns} FROM {table} WHERE rowid = ?", [number]).fetchall()


def _likely_numbers(damaged: sqlite3.Connection, table: str) -> list[int]:
    """A scan stops at the first bad page, so scan from both ends and try every number between and beyond."""
    seen: list[int] = []
    for order in ("ASC", "DESC"):
        with suppress(*FAILURES):
            for (number,) in damaged.execute(f"SELECT rowid FROM {table} ORDER BY rowid {order}"):
                seen.append(number)
    first = max(min(seen, default=1) - _SPARE_ROWS, 1)
    last = min(max(seen, default=1), first + _MOST_ROWS) + _SPARE_ROWS
    return sorted({*seen, *range(first, last)})


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    while (version := _version(database)) < len(migrations):
        try:
            database.executescript(
                f"BEGIN IMMEDIATE; {migrations[version]}; PRAGMA user_version={version + 1}; COMMIT"
            )
        except sqlite3.DatabaseError:
            database.rollback()
            if _version(database) == version:  # otherwise another process has just made the same step
                raise
    if version > len(migrations):
        raise UsageError(f"{path} is from a newer irispole; upgrade to use it")
