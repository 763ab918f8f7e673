"""Carries the spool to the site's receiver: newest first, and at least once."""

from __future__ import annotations

import logging
import math
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import zmq

from irispole.core import clock
from irispole.delivery.route import Route, offer
from irispole.delivery.spool import Spool
from irispole.protocol import wire

HEARTBEAT_S = 1.0
_IN_FLIGHT = 4  # few, so that a new passage never waits behind a backlog
_RESEND_S, _PARKED_S, _TIDY_S = 1.5, 60.0, 30.0
_CONNECTED_S = 2.5 * HEARTBEAT_S
# With no word from the site for this long, connect again. A link that is full of our data answers late,
# so each time that it gives up on a delivery it waits twice as long for the next.
_IDLE_PATIENCE_S, _BUSY_PATIENCE_S, _MOST_PATIENCE_S = 3.0, 10.0, 160.0
_POLL_S = 0.1
log = logging.getLogger(__name__)


class _Sent(NamedTuple):
    ticket: int
    at_s: float
    after_beat: int


class Courier:
    """Runs on a thread of its own.

    Age is told against the receiver's own clock: each heartbeat is answered with a reading of it, and a
    delivery says how long after that answer its frame was taken. So neither the pole's wall clock nor
    time spent on the way can make a passage look fresh.

    No time limit is put on a delivery, so any size arrives at any speed. The receiver keeps sending its
    clock while it waits, and a delivery is sent again only once a later heartbeat has overtaken it.
    """

    def __init__(
        self,
        route: Route,
        spool: Spool,
        counts: Callable[[], dict[str, int]],
        note: Callable[[str], None],
        daemon: str = wire.SEGMENTD,
    ) -> None:
        """`counts` go into each heartbeat. `note` is told how each delivery ends."""
        self._route, self._spool, self._counts, self._note, self._daemon = route, spool, counts, note, daemon
        self._clock, self._answered_s = wire.Clock(""), -math.inf
        self._beat = self._answered_beat = 0
        self._in_flight: dict[str, _Sent] = {}  # by id
        self._tickets: dict[str, int] = {}  # of all that were sent, since an answer may come late
        self._busy_patience_s = _BUSY_PATIENCE_S
        self._parked: set[int] = set()
        self._tidied_s = self._unparked_s = clock.now_s()
        self._closing = self._was_connected = False
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._thread.start()

    @property
    def connected(self) -> bool:
        return clock.now_s() - self._answered_s < _CONNECTED_S

    @property
    def enrolling(self) -> bool:
        """The site is waiting for someone to walk past."""
        return self.connected and self._clock.enrolling

    def wake(self) -> None:
        with suppress(BlockingIOError):
            self._button.send(b"!")

    def close(self) -> None:
        self._closing = True
        self.wake()
        self._thread.join()
        self._bell.close()
        self._button.close()

    def _run(self) -> None:
        with zmq.Context() as context:
            while not self._closing:
                # A new socket each time, since ZeroMQ gives up for good on a peer that once refused it.
                with self._route.connect(context) as link:
                    self._carry(link)
                if self._in_flight:
                    self._busy_patience_s = min(2 * self._busy_patience_s, _MOST_PATIENCE_S)
                self._in_flight = {}

    def _carry(self, link: zmq.Socket[bytes]) -> None:
        """Until the site falls silent."""
        opened_s, beat_s = clock.now_s(), -math.inf
        while not self._closing:
            now_s = clock.now_s()
            if now_s - beat_s > HEARTBEAT_S:
                heartbeat = wire.Heartbeat(self._counts(), self._beat + 1, self._daemon)
                if offer(link, heartbeat):
                    self._beat, beat_s = self._beat + 1, now_s
            self._keep_house(now_s)
            self._dispatch(link)
            ready, _, _ = zmq.select([link, self._bell], [], [], _POLL_S)
            if any(each is not link for each in ready):
                self._bell.recv(4096)
            while link.poll(0) and not self._closing:
                self._hear(link.recv())
            patience_s = self._busy_patience_s if self._in_flight else _IDLE_PATIENCE_S
            if clock.now_s() - max(opened_s, self._answered_s) > patience_s:
                return

    def _keep_house(self, now_s: float) -> None:
        if now_s - self._tidied_s > (HEARTBEAT_S if self._spool.unstored else _TIDY_S):
            self._spool.flush()
            self._tidied_s = now_s
        if now_s - self._unparked_s > _PARKED_S:
            self._parked, self._unparked_s = set(), now_s
        if self.connected != self._was_connected:
            self._was_connected = not self._was_connected
            log.warning("%s %s", "reached" if self._was_connected else "lost", self._route.address)

    def _dispatch(self, link: zmq.Socket[bytes]) -> None:
        self._in_flight = {id_: sent for id_, sent in self._in_flight.items() if not self._was_lost(sent)}
        while self.connected and len(self._in_flight) < _IN_FLIGHT:
            found = self._spool.newest(self._parked | {sent.ticket for sent in self._in_flight.values()})
            if found is None:
                return
            ticket, parcel = found
            after_s = parcel.captured_s - self._answered_s if parcel.boot == clock.boot_id() else None
            delivery = wire.Delivery(parcel.id, self._clock.clock, after_s, parcel.key, parcel.sealed)
            if parcel.id in self._in_flight or not offer(link, delivery):
                return
            self._in_flight[parcel.id] = _Sent(ticket, clock.now_s(), self._beat)
            self._tickets[parcel.id] = ticket

    def _was_lost(self, sent: _Sent) -> bool:
        return self._answered_beat > sent.after_beat and clock.now_s() - sent.at_s > _RESEND_S

    def _hear(self, data: bytes) -> None:
        try:
            reply = wire.read_reply(data)
        except wire.WireError:
            self._note("bad_reply")
            return
        if isinstance(reply, wire.Clock):
            self._clock, self._answered_s = reply, clock.now_s()
            self._answered_beat = self._beat if reply.beat is None else reply.beat
        elif (ticket := self._tickets.pop(reply.id, None)) is not None:
            sent = self._in_flight.pop(reply.id, None)
            if sent and clock.now_s() - sent.at_s < _RESEND_S:
                self._busy_patience_s = _BUSY_PATIENCE_S
            if isinstance(reply, wire.Refused) and reply.reason != wire.MALFORMED:
                self._parked.add(ticket)  # such as a key that the site has yet to restore
                self._note("parked")
            else:
                self._spool.finish(ticket)
                self._note("acknowledged" if isinstance(reply, wire.Ack) else "refused")
