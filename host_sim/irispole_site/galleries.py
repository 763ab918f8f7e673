"""Serves the gallery to the poles that have been granted it, and logs each download."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from irispole.core import clock
from irispole.core.errors import IrispoleError
from irispole.protocol import gallery, wire
from irispole_site.log import GALLERY_DOWNLOAD, Event, Log

if TYPE_CHECKING:
    from irispole_site.people import Enrolled, People

_POLL_S, _RETRY_S = 0.1, 2.0
_TRUSTED_S = 5.0  # a pole that is answered takes its copy to be current, so an older edition says nothing
_BYTES_A_PERSON = 30_000  # two templates, as read and as encoded, with room to spare
_QUIET_S, _LONGEST_UNLOGGED_S = 0.5, 5.0
log = logging.getLogger(__name__)


def entry_of(person: str, enrolled: Enrolled) -> gallery.GalleryEntry:
    templates = [(sample.side, sample.template.to_bytes()) for sample in enrolled.samples]
    return gallery.GalleryEntry(person, enrolled.card, templates)


def whole_gallery(people: People) -> gallery.Whole:
    enrolled = people.changes(0).enrolled
    return gallery.Whole(people.encoder.name, [entry_of(person, each) for person, each in enrolled.items()])


@dataclass(frozen=True)
class _Edition:
    entries: dict[bytes, bytes]  # encoded, by digest
    index: gallery.Index
    state: gallery.GalleryState

    @classmethod
    def of(cls, encoder: str, entries: dict[bytes, bytes]) -> _Edition:
        index = gallery.Index(encoder, b"".join(sorted(entries)))
        largest = max(map(len, entries.values()), default=0)
        return cls(entries, index, gallery.GalleryState(True, index.digest, len(entries), largest))


@dataclass
class _Download:
    began_s: float
    last_s: float
    people: int = 0


class Galleries:
    """A thread of its own follows the store, from when a pole first asks. Until then no iris is opened."""

    def __init__(self, open_people: Callable[[], People], site_log: Log) -> None:
        self._open_people, self._log = open_people, site_log
        self._edition: _Edition | None = None
        self._checked_s = -math.inf
        self.held_bytes = 0.0  # the most memory that it has needed; not known while it loads
        self._downloads: dict[str, _Download] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="galleries", daemon=True)

    def answer(self, pole: str, request: gallery.Request) -> gallery.Reply | None:
        """For a pole that has been granted the gallery."""
        if self._thread.ident is None:
            self._thread.start()
        edition, now_s = self._edition, clock.now_s()
        if edition is None or now_s - self._checked_s > _TRUSTED_S:
            return None
        if isinstance(request, gallery.Poll):
            return edition.state
        if isinstance(request, gallery.IndexWanted):
            return edition.index
        entries = [edition.entries[digest] for digest in request.digests if digest in edition.entries]
        with self._lock:
            download = self._downloads.setdefault(pole, _Download(now_s, now_s))
            download.last_s = now_s
            download.people += len(entries)
        return gallery.Entries(entries)

    def close(self) -> None:
        self._closing.set()
        if self._thread.ident is not None:
            self._thread.join(_TRUSTED_S)  # renewing every template can take longer, and may be cut short

    def _run(self) -> None:
        told = None
        while not self._closing.is_set():
            try:
                self._follow(self._open_people())
            except (IrispoleError, OSError) as error:
                if str(error) != told:
                    log.error("cannot serve the gallery: %s", told := str(error))
                self._closing.wait(_RETRY_S)
        self._log_downloads(math.inf)

    def _follow(self, people: People) -> None:
        entries: dict[bytes, bytes] = {}
        digests: dict[str, bytes] = {}  # by person
        revision = None
        while not self._closing.is_set():
            checked_s = clock.now_s()
            if people.revision() != revision:
                held_bytes, self.held_bytes = self.held_bytes, math.inf
                try:
                    changes = people.changes(revision or 0)
                    held_bytes = max(held_bytes, (len(entries) + len(changes.enrolled)) * _BYTES_A_PERSON)
                finally:
                    self.held_bytes = held_bytes
                entries = dict(entries)  # the last edition is being served from
                for person in (*changes.removed, *changes.enrolled):
                    entries.pop(digests.pop(person, b""), None)
                while changes.enrolled:
                    person, enrolled = changes.enrolled.popitem()
                    packed = wire.encode(entry_of(person, enrolled))
                    digests[person] = gallery.digest(packed)
                    entries[digests[person]] = packed
                self._edition, revision = _Edition.of(people.encoder.name, entries), changes.revision
            self._checked_s = checked_s
            self._log_downloads(checked_s)
            self._closing.wait(_POLL_S)

    def _log_downloads(self, now_s: float) -> None:
        """One line for each burst of requests. If the log cannot be written they are kept for later."""
        with self._lock:
            counts = {
                pole: download.people
                for pole, download in self._downloads.items()
                if now_s - download.last_s > _QUIET_S or now_s - download.began_s > _LONGEST_UNLOGGED_S
            }
        if not counts:
            return
        try:
            self._log.add(
                Event(GALLERY_DOWNLOAD, pole=pole, reason=f"{count} {'person' if count == 1 else 'people'}")
                for pole, count in counts.items()
            )
        except IrispoleError:
            return
        with self._lock:
            for pole, count in counts.items():
                download = self._downloads[pole]
                download.people, download.began_s = download.people - count, clock.now_s()
                if not download.people:
                    del self._downloads[pole]
