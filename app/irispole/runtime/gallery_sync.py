"""Keeps the pole's copy of the gallery the same as the site's."""

from __future__ import annotations

import logging
import threading
from typing import TypeVar

import zmq

from irispole.core import clock
from irispole.delivery.route import Route, offer
from irispole.door.gallery_copy import GalleryCopy
from irispole.protocol import gallery, wire

_POLL_S = 0.4
_STEP_MS = 50
_PATIENCE_S = 3.0
_SLOWEST_BYTES_PER_S = 6000  # a little under 64 kbit/s
log = logging.getLogger(__name__)

R = TypeVar("R", bound=gallery.Reply)


class _NoAnswerError(Exception):
    pass


class _NotGrantedError(Exception):
    pass


class GallerySync:
    """Runs on a thread and a connection of its own, so that no backlog of events delays a removal."""

    def __init__(self, route: Route, copy: GalleryCopy) -> None:
        self._route, self._copy = route, copy
        self._people: dict[bytes, str] = {}  # by the digest of their entry
        self._digest: bytes | None = None  # of the index that the copy matches
        self._encoder = ""
        self.granted: bool | None = None  # None until the site has said
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gallery", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        told = None
        with zmq.Context() as context:
            while not self._closing.is_set():
                # A new socket after each failure, so that a late answer is never taken for the next one.
                with self._route.connect(context, gallery.MOST_REPLY_BYTES) as link:
                    try:
                        self._follow(link)
                    except _NoAnswerError:
                        pass
                    except ValueError as error:
                        if str(error) != told:
                            log.error("the site's gallery cannot be used: %s", told := str(error))
                        self._closing.wait(_PATIENCE_S)

    def _follow(self, link: zmq.Socket[bytes]) -> None:
        while not self._closing.is_set():
            try:
                self._catch_up(link)
            except _NotGrantedError:
                if self.granted is not False:
                    log.warning("the site has not granted this pole its gallery; see 'irispole grant'")
                self.granted = False
                self._forget()
            self._closing.wait(_POLL_S)

    def _catch_up(self, link: zmq.Socket[bytes]) -> None:
        asked_s = clock.now_s()
        state = self._ask(link, gallery.Poll(), gallery.GalleryState, 0)
        self.granted = True
        if state.digest != self._digest:
            index = self._ask(link, gallery.IndexWanted(), gallery.Index, state.people * gallery.DIGEST_BYTES)
            if not self._copy_in(link, index, state.entry_bytes):
                return
            self._digest, self._encoder = index.digest, index.encoder
        self._copy.confirm(self._encoder, asked_s)

    def _copy_in(self, link: zmq.Socket[bytes], index: gallery.Index, entry_bytes: int) -> bool:
        """Removals come first. False if the site's gallery changed again meanwhile."""
        self._digest = None
        if index.encoder != self._copy.encoder:
            self._copy.distrust()
        size = gallery.DIGEST_BYTES
        listed = {index.digests[at : at + size] for at in range(0, len(index.digests), size)}
        for digest in self._people.keys() - listed:
            self._copy.remove(self._people.pop(digest))
        missing = list(listed - self._people.keys())
        for start in range(0, len(missing), gallery.MOST_WANTED):
            wanted = missing[start : start + gallery.MOST_WANTED]
            reply = self._ask(link, gallery.EntriesWanted(wanted), gallery.Entries, len(wanted) * entry_bytes)
            for packed in reply.entries:
                entry = gallery.read_entry(packed)
                self._copy.put(entry)
                self._people[gallery.digest(packed)] = entry.person
        return self._people.keys() == listed

    def _forget(self) -> None:
        self._copy.distrust()
        self._digest = None
        while self._people:
            self._copy.remove(self._people.popitem()[1])

    def _ask(self, link: zmq.Socket[bytes], request: gallery.Request, kind: type[R], size: int) -> R:
        deadline_s, sent = clock.now_s() + _PATIENCE_S + size / _SLOWEST_BYTES_PER_S, False
        while not self._closing.is_set() and clock.now_s() < deadline_s:
            if not sent:
                sent = bool(link.poll(_STEP_MS, zmq.POLLOUT)) and offer(link, request)
            elif link.poll(_STEP_MS):
                reply = gallery.read_reply(link.recv())
                if isinstance(reply, gallery.GalleryState) and not reply.granted:
                    raise _NotGrantedError
                if not isinstance(reply, kind):
                    raise wire.WireError(f"{type(reply).__name__} came in place of {kind.__name__}")
                return reply
        raise _NoAnswerError
