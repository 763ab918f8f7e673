"""What has happened at a site: every decision, enrolment, removal and gallery download."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, datetime, time, timedelta, timezone

from irispole_site.store import Store

DECISION, GALLERY_DOWNLOAD = "decision", "gallery_download"
ENROLMENT, EDIT, REMOVAL = "enrolment", "edit", "removal"
LOGIN, OFFICER, BACKUP = "login", "officer", "backup"
KINDS = DECISION, ENROLMENT, EDIT, REMOVAL, GALLERY_DOWNLOAD, LOGIN, OFFICER, BACKUP
COLUMNS = ("time", "kind", "pole", "person", "name", "outcome", "score", "reason", "by")
_ROWS_AT_ONCE = 2000  # so that neither a long export nor a long purge holds the store
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def now() -> datetime:
    return datetime.now(timezone.utc)


def start_of(day: date) -> datetime:
    """In the site's own time zone."""
    return datetime.combine(day, time.min).astimezone()


@dataclass(frozen=True)
class Event:
    kind: str
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    time: datetime = field(default_factory=now)
    pole: str | None = None
    person: str | None = None
    outcome: str | None = None
    score: float | None = None
    reason: str | None = None
    by: str | None = None  # the officer, or the user who ran a command


@dataclass(frozen=True)
class Entry:
    """An event as it is read back."""

    event: Event
    name: str | None  # the person's name today, or None if they have been removed: the log keeps no name
    place: tuple[float, int]  # in the log's order


@dataclass(frozen=True)
class Filter:
    kind: str | None = None
    pole: str | None = None
    person: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def of_days(cls, first: date | None, last: date | None, **others: str | None) -> Filter:
        """Both days are included."""
        until = start_of(last + timedelta(days=1)) if last else None
        return cls(since=start_of(first) if first else None, until=until, **others)

    def as_sql(self) -> tuple[list[str], list[object]]:
        tests = {"since": "time_s >= ?", "until": "time_s < ?"}
        # A plus keeps SQLite from choosing that column's index, where another is far shorter.
        if self.person or (self.pole and self.kind == DECISION):
            tests["kind"] = "+kind = ?"
        if self.person or (self.kind and self.kind != DECISION):
            tests["pole"] = "+pole = ?"
        given = {each.name: value for each in fields(self) if (value := getattr(self, each.name))}
        values = [value.timestamp() if isinstance(value, datetime) else value for value in given.values()]
        return [tests.get(name, f"log.{name} = ?") for name in given], values


def record(database: sqlite3.Connection, event: Event) -> bool:
    """As part of the caller's transaction. False if it was there already."""
    row = vars(event) | {"time": event.time.timestamp()}
    insert = "INSERT OR IGNORE INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    return bool(database.execute(insert, list(row.values())).rowcount)


class Log:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, events: Iterable[Event]) -> int:
        """Durably, in one transaction. Returns how many were not duplicates."""
        with self._store.writing() as database:
            return sum(record(database, event) for event in events)

    def newest(self, wanted: Filter, count: int, before: tuple[float, int] | None = None) -> list[Entry]:
        """`before` is the `place` of the last entry already seen."""
        tests, values = wanted.as_sql()
        if before:
            tests.append("(time_s, log.rowid) < (?, ?)")
            values += before
        query = f"""
            SELECT log.rowid, name, log.* FROM log LEFT JOIN people USING (person)
            WHERE {" AND ".join(tests) or "true"} ORDER BY time_s DESC, log.rowid DESC LIMIT ?"""
        with self._store.reading() as database:
            rows = database.execute(query, [*values, count]).fetchall()
        return [
            Entry(
                Event(kind, id_, datetime.fromtimestamp(time_s, timezone.utc), *details),
                name,
                (time_s, number),
            )
            for number, name, kind, id_, time_s, *details in rows
        ]

    def entries(self, wanted: Filter) -> Iterator[Entry]:
        """Newest first."""
        before = None
        while batch := self.newest(wanted, _ROWS_AT_ONCE, before):
            yield from batch
            before = batch[-1].place

    def outcomes(self, wanted: Filter) -> Counter[str]:
        tests, values = wanted.as_sql()
        query = f"SELECT outcome, count(*) FROM log WHERE {' AND '.join(tests) or 'true'} GROUP BY outcome"
        with self._store.reading() as database:
            return Counter(dict(database.execute(query, values)))

    def last_number(self) -> int:
        with self._store.reading() as database:
            return _last_number(database)

    def counts_after(self, number: int) -> tuple[dict[tuple[str, str, str], int], int]:
        """Of the events stored since that `last_number`, by kind, pole and outcome; and the next number."""
        query = """
            SELECT kind, coalesce(pole, ''), coalesce(outcome, ''), count(*) FROM log NOT INDEXED
            WHERE rowid > ? GROUP BY 1, 2, 3"""
        with self._store.reading() as database:
            rows = database.execute(query, [number])
            counts = {(kind, pole, outcome): count for kind, pole, outcome, count in rows}
            return counts, _last_number(database)

    def forget(self, older_than: timedelta) -> int:
        """Returns how many events were deleted."""
        delete = "DELETE FROM log WHERE rowid IN (SELECT rowid FROM log WHERE time_s < ? LIMIT ?)"
        limit_s, total = (now() - older_than).timestamp(), 0
        while True:
            with self._store.writing() as database:
                count = database.execute(delete, [limit_s, _ROWS_AT_ONCE]).rowcount
            if not count:
                return total
            total += count


def _last_number(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(rowid), 0) FROM log").fetchone()[0])


def cells(entry: Entry) -> list[str | float | None]:
    """In the order of COLUMNS. The time is local, with its offset."""
    local_time = entry.event.time.astimezone().isoformat(" ", "seconds")
    values = vars(entry.event) | {"time": local_time, "name": entry.name}
    return [values[column] for column in COLUMNS]


def csv_lines(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """For a spreadsheet, which needs the mark to read UTF-8, and would run some text as a formula."""
    yield codecs.BOM_UTF8
    for row in itertools.chain([columns], rows):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row
        )
        yield line.getvalue().encode()
