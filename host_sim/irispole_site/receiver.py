"""The reference receiver for many poles. It stores durably before it acknowledges."""

from __future__ import annotations

import logging
import math
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import psutil
import zmq
from zmq.auth.thread import ThreadAuthenticator

from irispole.core import clock
from irispole.core.errors import IrispoleError, UsageError
from irispole.protocol import wire
from irispole_site.fleet import Fleet
from irispole_site.handover import Handover, Policy
from irispole_site.inbox import Inbox, Item
from irispole_site.keyring import Keyring

_BATCH = 64
_POLL_MS = 20
_MOST_GROWTH_BYTES = 512 * 2**20
log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, site: Path, address: str, policy: Policy) -> None:
        self._keyring, self._address = Keyring(site), address
        self._refused: Counter[str] = Counter()
        self._fleet, self._process = Fleet(site / "poles.json", clock.now_s()), psutil.Process()
        with ExitStack() as stack:
            self._inbox = stack.enter_context(closing(Inbox(site / "received.sqlite")))
            self._handover = stack.enter_context(closing(Handover(site, self._inbox, self._keyring, policy)))
            self._listen()
            self._stack = stack.pop_all()
        self._most_bytes = self._process.memory_info().rss + _MOST_GROWTH_BYTES

    def run(self, stop: threading.Event) -> None:
        reviewed_s = pruned_s = -math.inf
        log.info(
            "listening on %s; poles trusted: %d",
            self._address,
            len(self._keyring.poles),
        )
        with self._stack:
            while not stop.is_set():
                self._take_batch()
                self._contain_flood()
                if (now_s := clock.now_s()) - reviewed_s > 1:
                    self._keyring.reload_poles()
                    self._fleet.review(self._keyring.poles.values(), self._refused, reviewed_s := now_s)
                if now_s - pruned_s > 86_400:
                    pruned_s = now_s
                    with suppress(sqlite3.DatabaseError):
                        self._inbox.forget_old()
            self._hang_up()

    def _listen(self) -> None:
        self._context = zmq.Context()
        self._authenticator = ThreadAuthenticator(self._context, log=logging.Logger("quiet", logging.ERROR))
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self._keyring)
        self._socket = socket = self._context.socket(zmq.ROUTER)
        socket.curve_server, socket.curve_secretkey = True, self._keyring.own.secret
        socket.maxmsgsize, socket.rcvhwm, socket.sndhwm, socket.linger = wire.MOST_BYTES, 8, 64, 0
        socket.handshake_ivl = socket.heartbeat_ivl = socket.heartbeat_timeout = 5000
        socket.ipv6 = "[" in self._address
        for attempts_left in reversed(range(10)):  # the last listener's port takes a moment to come free
            try:
                socket.bind(self._address)
                return
            except zmq.ZMQError as error:
                if error.errno != zmq.EADDRINUSE or not attempts_left:
                    self._hang_up()
                    raise UsageError(f"cannot listen on {self._address}: {error.strerror}") from None
                time.sleep(0.2)

    def _hang_up(self) -> None:
        self._socket.close()
        self._authenticator.stop()
        self._context.term()

    def _contain_flood(self) -> None:
        """ZeroMQ holds a multipart message until its last part, and no option limits how many there are."""
        if self._process.memory_info().rss > self._most_bytes:
            log.error("a trusted pole is flooding the receiver; dropping every connection")
            self._refused["flood"] += 1
            self._hang_up()
            if self._process.memory_info().rss > self._most_bytes:
                raise IrispoleError("memory was not freed after a flood; nothing acknowledged is lost")
            self._listen()

    def _take_batch(self) -> None:
        items, senders = [], []
        for count in range(_BATCH):
            if not self._socket.poll(0 if count else _POLL_MS):
                break
            sender, frame = self._socket.recv(), self._socket.recv(copy=False)
            try:
                if item := self._take(sender, frame):
                    items.append(item)
                    senders.append(sender)
            except wire.WireError:
                self._refused["malformed"] += 1
        if not items:
            return
        try:
            self._inbox.store(items)
        except sqlite3.DatabaseError as error:  # unacknowledged, so the poles keep them
            if not self._refused["not_stored"] % 1000:
                log.error("cannot store deliveries: %s", error)
            self._refused["not_stored"] += 1
            return
        self._handover.wake()
        for sender, item in zip(senders, items, strict=True):
            self._reply(sender, "ack", id=item.id)

    def _take(self, sender: bytes, frame: zmq.Frame) -> Item | None:
        if frame.more:
            while self._socket.recv(copy=False).more:
                pass
            raise wire.WireError("more than one part")
        pole = self._keyring.poles.get(str(frame.get("User-Id")))
        if pole is None:  # revoked since it connected
            self._refused["revoked"] += 1
            return None
        message = wire.decode(frame.bytes, "heartbeat", "delivery")
        if message["type"] == "heartbeat":
            self._fleet.heard(pole, message["counts"], clock.now_s())
            self._reply(sender, "clock", clock=f"{clock.boot_id()} {clock.now_s()!r}")
            return None
        try:
            self._keyring.open(message["key"], message["sealed"], message["id"])
        except wire.WireError:
            reason = "malformed" if self._keyring.can_open(message["key"]) else "unknown_key"
            self._refused[reason] += 1
            self._reply(sender, "refused", id=message["id"], reason=reason)
            return None
        return Item(
            pole, message["id"], clock.boot_id(), _captured_s(message), message["key"], message["sealed"]
        )

    def _reply(self, sender: bytes, kind: str, **fields: str) -> None:
        self._socket.send_multipart([sender, wire.encode(kind, **fields)])


def _captured_s(delivery: Mapping[str, Any]) -> float | None:
    """Our reading reached the pole after we took it, so this is never later than the truth."""
    boot, _, reading = delivery["clock"].partition(" ")
    with suppress(ValueError, TypeError):
        captured_s: float = float(reading) + delivery["after_clock_s"]
        if boot == clock.boot_id() and -math.inf < captured_s <= clock.now_s() + 0.05:
            return captured_s
    return None
