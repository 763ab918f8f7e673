"""Carries the spool to the site's receiver: newest first, and at least once."""

from __future__ import annotations

import logging
import math
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zmq

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.delivery.spool import Spool
from irispole.protocol import keys, wire

HEARTBEAT_S = 1.0
_IN_FLIGHT = 4  # few, so that a new passage never waits behind a backlog
_RESEND_S, _PARKED_S, _TIDY_S = 1.5, 60.0, 30.0
_LINK_MS = 2000  # with no sign of life for this long, connect again
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Route:
    address: str
    own: keys.KeyPair
    matcher_key: bytes

    @classmethod
    def of(cls, address: str, key_folder: Path) -> Route:
        if not address:
            raise UsageError("delivery.matcher is not set; give it as tcp://HOST:PORT")
        own = keys.read_pair(key_folder / f"pole{keys.SECRET}")
        return cls(address, own, keys.read_public(key_folder / f"matcher{keys.PUBLIC}"))

    def connect(self, context: zmq.Context[zmq.Socket[bytes]]) -> zmq.Socket[bytes]:
        link = context.socket(zmq.DEALER)
        link.curve_publickey, link.curve_secretkey = self.own
        link.curve_serverkey = self.matcher_key
        link.immediate, link.linger, link.ipv6 = 1, 0, int("[" in self.address)
        link.sndhwm = link.rcvhwm = 4 * _IN_FLIGHT
        link.maxmsgsize = wire.MOST_REPLY_BYTES
        link.reconnect_ivl, link.reconnect_ivl_max = 100, 500
        link.connect_timeout = link.handshake_ivl = link.heartbeat_timeout = _LINK_MS
        link.heartbeat_ivl = _LINK_MS // 4
        link.connect(self.address)
        return link


class Courier:
    """Runs on a thread of its own.

    Age is told against the receiver's own clock: each heartbeat is answered with a reading of it, and a
    delivery says how long after that answer its frame was taken. So neither the pole's wall clock nor
    time spent on the way can make a passage look fresh.
    """

    def __init__(
        self, route: Route, spool: Spool, counts: Callable[[], Mapping[str, int]], note: Callable[[str], None]
    ) -> None:
        """`counts` go into each heartbeat. `note` is told how each delivery ends."""
        self._route, self._spool, self._counts, self._note = route, spool, counts, note
        self._reading, self._answered_s = "", -math.inf
        self._sent: dict[str, tuple[int, float]] = {}  # by id: its number in the spool, and when
        self._numbers: dict[str, int] = {}  # of all that were sent, since an answer may come late
        self._parked: set[int] = set()
        self._closing = False
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._thread.start()

    @property
    def connected(self) -> bool:
        return clock.now_s() - self._answered_s < 2.5 * HEARTBEAT_S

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
        beat_s, tidied_s, unparked_s = -math.inf, clock.now_s(), clock.now_s()
        with zmq.Context() as context:
            link, opened_s, was_connected = self._route.connect(context), clock.now_s(), False
            while not self._closing:
                now_s = clock.now_s()
                if now_s - max(opened_s, self._answered_s) > 3 * HEARTBEAT_S:
                    link.close()  # ZeroMQ gives up for good on a peer that once refused it
                    link, opened_s = self._route.connect(context), now_s
                if now_s - beat_s > HEARTBEAT_S and _send(
                    link, wire.encode("heartbeat", counts=self._counts())
                ):
                    beat_s = now_s
                if now_s - tidied_s > (HEARTBEAT_S if self._spool.unstored else _TIDY_S):
                    self._spool.flush()
                    tidied_s = now_s
                if now_s - unparked_s > _PARKED_S:
                    self._parked, unparked_s = set(), now_s
                if self.connected != was_connected:
                    was_connected = not was_connected
                    log.warning("%s %s", "reached" if was_connected else "lost", self._route.address)
                self._dispatch(link)
                ready = zmq.select([link, self._bell], [], [], 0.1)[0]
                if any(each is not link for each in ready):
                    self._bell.recv(4096)
                while link.poll(0) and not self._closing:
                    self._hear(link.recv())
            link.close()

    def _dispatch(self, link: zmq.Socket[bytes]) -> None:
        self._sent = {id_: sent for id_, sent in self._sent.items() if clock.now_s() - sent[1] < _RESEND_S}
        while self.connected and len(self._sent) < _IN_FLIGHT:
            found = self._spool.newest(self._parked | {number for number, _ in self._sent.values()})
            if found is None:
                return
            number, (id_, boot, captured_s, key, sealed) = found
            after_s = captured_s - self._answered_s if boot == clock.boot_id() else None
            message = wire.encode(
                "delivery", id=id_, clock=self._reading, after_clock_s=after_s, key=key, sealed=sealed
            )
            if id_ in self._sent or not _send(link, message):
                return
            self._sent[id_] = number, clock.now_s()
            self._numbers[id_] = number

    def _hear(self, data: bytes) -> None:
        try:
            message = wire.decode(data, "clock", "ack", "refused")
        except wire.WireError:
            self._note("bad_reply")
            return
        if message["type"] == "clock":
            self._reading, self._answered_s = message["clock"], clock.now_s()
        elif (number := self._numbers.pop(message["id"], None)) is not None:
            self._sent.pop(message["id"], None)
            if message["type"] == "refused" and message["reason"] != "malformed":
                self._parked.add(number)  # such as a key that the site has yet to restore
                self._note("parked")
            else:
                self._spool.finish(number)
                self._note("acknowledged" if message["type"] == "ack" else "refused")


def _send(link: zmq.Socket[bytes], data: bytes) -> bool:
    with suppress(zmq.Again):
        link.send(data, zmq.NOBLOCK)
        return True
    return False
