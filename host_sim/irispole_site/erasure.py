"""Deletes irises from the site's files: those of removed people, and those held for too long."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from irispole.core.errors import IrispoleError
from irispole_site.handover import ACCEPTED, HELD
from irispole_site.log import now
from irispole_site.site import Site

if TYPE_CHECKING:
    from irispole.matching.gallery import Sample
    from irispole_site.people import People

# Far looser than a door's: it is better to delete a stranger's held eye than to leave this person's.
_FALSE_ACCEPT_RATE = 1e-3
_UNERASED = "SELECT person FROM patterns EXCEPT SELECT person FROM templates"


@dataclass(frozen=True)
class Erased:
    deliveries: int = 0  # files that showed a removed person, and were deleted
    unsearched: int = 0  # files that hold no pattern, so that nobody can be recognised in them


def erase_removed(site: Site, open_people: Callable[[], People]) -> Erased:
    """The patterns go last, so if this is cut short the next call can still recognise what is left."""
    with site.store.reading() as database:
        removed = [person for (person,) in database.execute(_UNERASED)]
    if not removed:
        return Erased()
    files = [*_files(site.folder / HELD), *_files(site.folder / ACCEPTED)]
    erased = _erase_deliveries(files, removed, open_people()) if files else Erased()
    with site.store.writing() as database:
        database.executemany(
            f"DELETE FROM patterns WHERE person = ? AND person IN ({_UNERASED})", zip(removed)
        )
    if not site.store.scrub():
        raise IrispoleError(
            f"their sealed irises stay in {site.store.path}-wal until another program, such as a backup, "
            "has stopped reading the store"
        )
    return erased


def forget_held(site: Site, older_than: timedelta) -> int:
    """Returns how many files were deleted."""
    limit_s, count = (now() - older_than).timestamp(), 0
    for path in _files(site.folder / HELD):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < limit_s:
                path.unlink()
                count += 1
    return count


def _erase_deliveries(files: list[Path], removed: list[str], people: People) -> Erased:
    """With one eye goes the other of its passage, which may never have been enrolled, or wear a lens."""
    from tqdm import tqdm

    from irispole.matching.decision import decide
    from irispole.matching.gallery import Gallery

    gallery = Gallery({})
    for person in removed:
        with suppress(IrispoleError):  # a damaged record must not keep the others from being erased
            gallery.put(person, [iris.sample for iris in people.removed_irises(person)])
    passages: dict[str, list[Path]] = {}
    theirs, unsearched = set(), 0
    for path in tqdm(files, desc="Searching held eyes", unit="file", delay=1, leave=False, disable=None):
        with suppress(FileNotFoundError):  # the site's program has taken it
            passage, samples = _read_delivery(path, people)
            passages.setdefault(passage, []).append(path)
            unsearched += not samples
            if samples and decide(gallery, samples, _FALSE_ACCEPT_RATE).person:
                theirs.add(passage)
    doomed = [path for passage in theirs for path in passages[passage]]
    for path in doomed:
        path.unlink(missing_ok=True)
    return Erased(len(doomed), unsearched)


def _read_delivery(path: Path, people: People) -> tuple[str, list[Sample]]:
    """Its passage and its samples. A file that is sealed or damaged, or holds only ISO images, has none."""
    from irispole.core.values import UNKNOWN
    from irispole.matching.gallery import Sample
    from irispole_site.people import pattern_from_png

    try:
        eye = json.loads(path.read_bytes())
        pngs = [
            [base64.b64decode(frame["images"].get(kind, "")) for kind in ("pattern", "pattern_mask")]
            for frame in eye["frames"]
        ]
        passage = f"{eye['pole']} {eye['passage']}"
    except (ValueError, KeyError, TypeError):
        return str(path), []
    patterns = [pattern for pair in pngs if (pattern := pattern_from_png(*pair))]
    return passage, [Sample(UNKNOWN, people.encoder.encode(pattern)) for pattern in patterns]


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())
