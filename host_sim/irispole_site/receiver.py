"""The site's service for many poles. It stores durably before it acknowledges."""

from __future__ import annotations

import logging
import math
import threading
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from irispole.core import clock
from irispole.protocol import wire
from irispole.protocol.sealed import DeliveredEye
from irispole_site import fleet
from irispole_site.handover import Handover, Policy
from irispole_site.inbox import Inbox, InboxError, Item
from irispole_site.keyring import Keyring
from irispole_site.listener import Incoming, Listener

_BATCH = 64
_POLL_MS = 20
_REVIEW_S, _PRUNE_S = 1.0, 86_400.0
_REASSURE_S = 1.25  # a little over the time between heartbeats
_CLOCK_SLACK_S = 0.05
_TELL_EVERY = 1000
log = logging.getLogger(__name__)


class _Arrival(NamedTuple):
    connection: bytes
    item: Item
    content: DeliveredEye


class _Caller(NamedTuple):
    """A courier that wants to hear the clock even while its heartbeats wait behind a long delivery."""

    key: str
    beat: int
    answered_s: float


class Receiver:
    def __init__(self, site: Path, address: str, policy: Policy, keys: Path | None = None) -> None:
        self._keyring, self._address = Keyring(site, keys), address
        self._refused: Counter[str] = Counter()
        self._fleet = fleet.Fleet(site / fleet.FILE, clock.now_s())
        self._callers: dict[bytes, _Caller] = {}
        with ExitStack() as stack:
            self._inbox = stack.enter_context(closing(Inbox(site / "received.sqlite")))
            self._handover = stack.enter_context(closing(Handover(site, self._inbox, self._keyring, policy)))
            self._listener = stack.enter_context(closing(Listener(address, self._keyring)))
            self._stack = stack.pop_all()

    def run(self, stop: threading.Event) -> None:
        reviewed_s = pruned_s = -math.inf
        log.info("listening on %s; poles trusted: %d", self._address, len(self._keyring.poles))
        with self._stack:
            while not stop.is_set():
                self._store(self._take_batch())
                self._reassure()
                if self._listener.contain_flood():
                    self._refused["flood"] += 1
                now_s = clock.now_s()
                if now_s - reviewed_s > _REVIEW_S:
                    reviewed_s = now_s
                    self._keyring.reload_poles()
                    self._fleet.review(self._keyring.poles.values(), self._refused, now_s)
                if now_s - pruned_s > _PRUNE_S:
                    pruned_s = now_s
                    with suppress(InboxError):
                        self._inbox.forget_old()

    def _take_batch(self) -> list[_Arrival]:
        arrivals = []
        for count in range(_BATCH):
            try:
                incoming = self._listener.receive(0 if count else _POLL_MS)
                if incoming is None:
                    break
                if arrival := self._take(incoming):
                    arrivals.append(arrival)
            except wire.WireError:
                self._refused[wire.MALFORMED] += 1
        return arrivals

    def _take(self, incoming: Incoming) -> _Arrival | None:
        connection, key, data = incoming
        pole = self._keyring.poles.get(key)
        if pole is None:  # revoked since it connected
            self._refused["revoked"] += 1
            return None
        match wire.read_request(data):
            case wire.Heartbeat() as heartbeat:
                self._fleet.heard(pole, heartbeat.counts, clock.now_s())
                self._send_clock(connection, key, heartbeat.beat)
            case wire.Delivery() as delivery:
                return self._open(connection, pole, delivery)
        return None

    def _open(self, connection: bytes, pole: str, delivery: wire.Delivery) -> _Arrival | None:
        try:
            content = self._keyring.open(delivery.key, delivery.sealed, delivery.id)
        except wire.WireError:
            reason = wire.MALFORMED if self._keyring.can_open(delivery.key) else wire.UNKNOWN_KEY
            self._refused[reason] += 1
            self._listener.send(connection, wire.Refused(delivery.id, reason))
            return None
        item = Item(pole, delivery.id, clock.boot_id(), _captured_s(delivery), delivery.key, delivery.sealed)
        return _Arrival(connection, item, content)

    def _store(self, arrivals: list[_Arrival]) -> None:
        if not arrivals:
            return
        try:
            self._handover.store({arrival.item: arrival.content for arrival in arrivals})
        except InboxError as error:  # unacknowledged, so the poles keep them
            if not self._refused["not_stored"] % _TELL_EVERY:
                log.error("cannot store deliveries: %s", error)
            self._refused["not_stored"] += 1
            return
        for arrival in arrivals:
            self._listener.send(arrival.connection, wire.Ack(arrival.item.id))

    def _send_clock(self, connection: bytes, key: str, beat: int | None) -> None:
        now_s = clock.now_s()
        reached = self._listener.send(connection, wire.Clock(f"{clock.boot_id()} {now_s!r}", beat))
        if reached and beat is not None:
            self._callers[connection] = _Caller(key, beat, now_s)

    def _reassure(self) -> None:
        now_s = clock.now_s()
        for connection, caller in list(self._callers.items()):
            if now_s - caller.answered_s > _REASSURE_S:
                del self._callers[connection]
                if caller.key in self._keyring.poles:
                    self._send_clock(connection, caller.key, caller.beat)


def _captured_s(delivery: wire.Delivery) -> float | None:
    """Our reading reached the pole after we took it, so this is never later than the truth."""
    boot, _, reading = delivery.clock.partition(" ")
    if boot != clock.boot_id() or delivery.after_clock_s is None:
        return None
    with suppress(ValueError):
        captured_s = float(reading) + delivery.after_clock_s
        if -math.inf < captured_s <= clock.now_s() + _CLOCK_SLACK_S:
            return captured_s
    return None
