"""The site's service for many poles. It stores durably before it acknowledges."""

from __future__ import annotations

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, NamedTuple

from irispole.core import clock
from irispole.core.errors import IrispoleError
from irispole.protocol import gallery, wire
from irispole.protocol.sealed import Content, DeliveredEye, DoorEvent
from irispole_site import fleet
from irispole_site.desk import Desk
from irispole_site.galleries import Galleries
from irispole_site.handover import Handover, Policy
from irispole_site.inbox import Inbox, InboxError, Item
from irispole_site.keyring import Keyring
from irispole_site.listener import Incoming, Listener
from irispole_site.log import DECISION, Event
from irispole_site.site import Site

if TYPE_CHECKING:
    from irispole_site.people import People

_BATCH = 64
_POLL_MS = 20
_REVIEW_S, _PRUNE_S = 1.0, 86_400.0
_REASSURE_S = 1.25  # a little over the time between heartbeats
_CLOCK_SLACK_S = 0.05
_LONGEST_AGE_S = 10 * 365 * 86_400
_TELL_EVERY = 1000
_read_request = wire.Reader(wire.Heartbeat | wire.Delivery | gallery.Request)
log = logging.getLogger(__name__)


class _Arrival(NamedTuple):
    connection: bytes
    item: Item
    content: Content


class _Caller(NamedTuple):
    """A courier that wants to hear the clock even while its heartbeats wait behind a long delivery."""

    key: str
    beat: int
    answered_s: float


class Receiver:
    def __init__(
        self,
        site: Site,
        address: str,
        policy: Policy,
        open_people: Callable[[], People],
        desk: Desk | None = None,
    ) -> None:
        self._site, self._address, self._policy, self._desk = site, address, policy, desk
        self._keyring = Keyring(site.folder, site.keys)
        self._refused: Counter[str] = Counter()
        self._fleet = fleet.Fleet(site.folder / fleet.FILE, clock.now_s())
        self._callers: dict[bytes, _Caller] = {}
        with ExitStack() as stack:
            self._inbox = stack.enter_context(closing(Inbox(site.folder / "received.sqlite")))
            self._handover = stack.enter_context(
                closing(Handover(site.folder, self._inbox, self._keyring, policy))
            )
            self._galleries = stack.enter_context(closing(Galleries(open_people, site.log)))
            self._listener = stack.enter_context(closing(Listener(address, self._keyring)))
            self._stack = stack.pop_all()

    def run(self, stop: threading.Event) -> None:
        reviewed_s = pruned_s = -math.inf
        log.info("listening on %s; poles trusted: %d", self._address, len(self._keyring.poles))
        with self._stack:
            while not stop.is_set():
                self._store(self._take_batch())
                self._reassure()
                if self._listener.contain_flood(self._galleries.held_bytes):
                    self._refused["flood"] += 1
                now_s = clock.now_s()
                if now_s - reviewed_s > _REVIEW_S:
                    reviewed_s = now_s
                    self._review(now_s)
                if now_s - pruned_s > _PRUNE_S:
                    pruned_s = now_s
                    with suppress(InboxError):
                        self._inbox.forget_old()

    def _review(self, now_s: float) -> None:
        self._keyring.reload_poles()
        granted = {self._keyring.poles[key] for key in self._keyring.granted}
        self._fleet.review(self._keyring.poles.values(), self._refused, now_s, granted)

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
        pole, request = self._keyring.poles.get(key), _read_request(data)
        if isinstance(request, gallery.Request) and key not in self._keyring.granted:
            self._listener.send(
                connection, gallery.GalleryState(granted=False)
            )  # so that it forgets its copy
        elif pole is None:  # revoked since it connected
            self._refused["revoked"] += 1
        elif isinstance(request, wire.Delivery):
            return self._open(connection, pole, request)
        elif isinstance(request, wire.Heartbeat):
            self._fleet.heard(pole, request.counts, clock.now_s(), request.daemon)
            self._send_clock(connection, key, request.beat)
        elif reply := self._galleries.answer(pole, request):
            self._listener.send(connection, reply)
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
        """Eyes and events go to different files, and trouble with one holds up nothing of the other."""
        eyes: dict[Item, DeliveredEye] = {}
        events: dict[Item, DoorEvent] = {}
        taken: set[Item] = set()
        for _, item, content in arrivals:
            if isinstance(content, DoorEvent):
                events[item] = content
            elif not content.for_enrolment:
                eyes[item] = content
            else:  # it goes into no file, whether or not it is still wanted
                taken.add(item)
                if self._desk and not content.replayed and _age_s(item) <= self._policy.most_age_s:
                    self._desk.offer(item.pole, content)
        if eyes and self._stored(lambda: self._handover.store(eyes)):
            taken |= eyes.keys()
        if events and self._stored(lambda: self._site.log.add(map(_logged, events, events.values()))):
            taken |= events.keys()
        for connection, item, _ in arrivals:
            if item in taken:
                self._listener.send(connection, wire.Ack(item.id))

    def _stored(self, store: Callable[[], object]) -> bool:
        try:
            store()
        except IrispoleError as error:  # unacknowledged, so the poles keep them
            if not self._refused["not_stored"] % _TELL_EVERY:
                log.error("cannot store deliveries: %s", error)
            self._refused["not_stored"] += 1
            return False
        return True

    def _send_clock(self, connection: bytes, key: str, beat: int | None) -> None:
        now_s = clock.now_s()
        enrolling = self._desk is not None and self._desk.wants(self._keyring.poles[key])
        reached = self._listener.send(connection, wire.Clock(f"{clock.boot_id()} {now_s!r}", beat, enrolling))
        if reached and beat is not None:
            self._callers[connection] = _Caller(key, beat, now_s)

    def _reassure(self) -> None:
        now_s = clock.now_s()
        for connection, caller in list(self._callers.items()):
            if now_s - caller.answered_s > _REASSURE_S:
                del self._callers[connection]
                if caller.key in self._keyring.poles:
                    self._send_clock(connection, caller.key, caller.beat)


def _age_s(item: Item) -> float:
    return math.inf if item.captured_s is None else clock.now_s() - item.captured_s


def _logged(item: Item, event: DoorEvent) -> Event:
    """Dated by the site's clock, unless the pole has rebooted since."""
    if (age_s := _age_s(item)) < _LONGEST_AGE_S:
        time = datetime.now(timezone.utc) - timedelta(seconds=age_s)
    else:
        time = datetime.fromtimestamp(event.time_s, timezone.utc)
    reasons = dict.fromkeys([event.reason, event.withheld, "replayed" if event.replayed else None])
    reason = ", ".join(filter(None, reasons)) or None
    return Event(DECISION, event.id, time, item.pole, event.person, event.decision, event.score, reason)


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
