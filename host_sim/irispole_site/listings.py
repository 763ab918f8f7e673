"""The tables that `enrol --list` and `identify --list` read. A fault is found before work starts."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from irispole.core.errors import UsageError
from irispole.core.tables import Row, path_in, read_table
from irispole.core.values import LEFT, RIGHT, UNKNOWN
from irispole_site.roster import Details

_SIDES = {
    "left": LEFT,
    "l": LEFT,
    "right": RIGHT,
    "r": RIGHT,
    "unknown": UNKNOWN,
    "both": UNKNOWN,
    "": UNKNOWN,
}


class Source(NamedTuple):
    path: Path
    side: str = UNKNOWN


@dataclass
class Applicant:
    details: Details
    sources: list[Source] = field(default_factory=list)


@dataclass
class Probe:
    name: str
    sources: list[Source] = field(default_factory=list)


def read_applicants(table: Path) -> list[Applicant]:
    """A name or a card need be on only one of a person's rows."""
    applicants: dict[str, Applicant] = {}
    holders: dict[str, str] = {}
    for row in _rows(table, "person"):
        try:
            given = Details.checked(row["person"], row.get("name") or None, row.get("card") or None)
            applicant = applicants.setdefault(given.person, Applicant(given))
            applicant.details = _combined(applicant.details, given)
            if given.card and holders.setdefault(given.card, given.person) != given.person:
                raise UsageError(f"the card {given.card} is also given to {holders[given.card]}")
        except UsageError as error:
            raise UsageError(f"{row.where}: {error}") from None
        applicant.sources.append(_source(table, row))
    return list(applicants.values())


def read_probes(table: Path) -> list[Probe]:
    probes: dict[str, Probe] = {}
    for row in _rows(table, "probe"):
        probes.setdefault(row["probe"], Probe(row["probe"])).sources.append(_source(table, row))
    return list(probes.values())


def _rows(table: Path, owner: str) -> list[Row]:
    rows = read_table(table, [owner, "image"], ids=owner)
    if not rows:
        raise UsageError(f"{table} has no rows below its header")
    for row in rows:
        for column in (owner, "image"):
            if not row[column]:
                raise UsageError(f"{row.where}: its {column} is empty; fill it in, or delete the row")
    return rows


def _source(table: Path, row: Row) -> Source:
    side = _SIDES.get(row.get("eye", "").lower())
    if side is None:
        raise UsageError(f"{row.where}: eye must be left, right or empty, not {row['eye']!r}")
    return Source(path_in(table, row["image"]), side)


def _combined(earlier: Details, later: Details) -> Details:
    for what in ("name", "card"):
        first, second = getattr(earlier, what), getattr(later, what)
        if first and second and first != second:
            raise UsageError(
                f"{later.person} has the {what} {second!r} here, but {first!r} on an earlier line"
            )
    return Details(later.person, earlier.name or later.name, earlier.card or later.card)
