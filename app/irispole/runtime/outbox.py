"""What each daemon sends to the site: eyes from segmentd, and events from doord."""

from __future__ import annotations

import logging
import secrets
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path

from irispole.core import clock
from irispole.core.config import DeliverySettings
from irispole.core.values import Sighting, Verdicts
from irispole.delivery.courier import Courier
from irispole.delivery.route import Route
from irispole.delivery.seal import packed, parcel_for_enrolment, parcel_of, passage_id
from irispole.delivery.spool import Parcel, Spool
from irispole.door.passers import Decided
from irispole.matching.passages import Selection
from irispole.protocol import wire
from irispole.protocol.sealed import DoorEvent
from irispole.runtime.health import Health
from irispole.vision.stages import Analysis

SPOOL, EVENTS = "spool.sqlite", "events.sqlite"
_EVENTS_MB = 50  # over 100,000 events
_REMINDER_S = 60
log = logging.getLogger(__name__)

Counts = Callable[[], dict[str, int]]


class _Dispatch:
    """A spool and its courier, with every outcome counted."""

    def __init__(
        self, route: Route, path: Path, spool_mb: float, health: Health, counts: Counts, daemon: str
    ) -> None:
        """`counts` go into each heartbeat, beside the spool's own."""
        self.matcher_key, self._health, self._more_counts = route.matcher_key, health, counts
        prefix = "event_" if daemon == wire.DOORD else ""
        depth, unstored = f"{prefix}spool_depth", f"{prefix}spool_unstored"
        self._lost, self._answers = f"{prefix}deliveries_lost", f"{prefix}matcher"
        self._told_s: dict[str, float] = {}
        expected = int(health.level(depth) - health.level(unstored))
        health.count(self._lost, "in_memory_at_restart", int(health.level(unstored)))
        self._spool = Spool(path, int(spool_mb * 1e6), self._lose, expected)
        self.courier = Courier(route, self._spool, self._counts, self._note, daemon)
        health.watch(depth, self._spool.__len__)
        health.watch(unstored, lambda: self._spool.unstored)
        health.watch(f"{prefix}matcher_connected", lambda: int(self.courier.connected))

    def post(self, parcel: Parcel) -> None:
        self._spool.add(parcel)
        self.courier.wake()

    def close(self, patience_s: float = 0) -> None:
        """Waits for the spool to empty, for as long as it keeps shrinking."""
        depth, deadline_s = len(self._spool), clock.now_s() + patience_s
        while len(self._spool) and clock.now_s() < deadline_s:
            time.sleep(0.02)
            if len(self._spool) < depth:
                depth, deadline_s = len(self._spool), clock.now_s() + patience_s
        self.courier.close()
        self._spool.close()

    def _counts(self) -> dict[str, int]:
        own = {"deliveries_lost": self._health.total(self._lost), "spool_depth": len(self._spool)}
        return self._more_counts() | own

    def _note(self, outcome: str) -> None:
        if outcome == "refused":
            self._lose(outcome, 1)
        else:
            self._health.count(self._answers, outcome)

    def _lose(self, reason: str, number: int) -> None:
        self._health.count(self._lost, reason, number)
        if number and clock.now_s() - self._told_s.get(reason, -_REMINDER_S) >= _REMINDER_S:
            self._told_s[reason] = clock.now_s()
            log.error("dropping deliveries, oldest first: %s ('irispole status' counts them)", reason)


class Outbox:
    """segmentd's sink on a pole."""

    def __init__(
        self,
        route: Route,
        settings: DeliverySettings,
        folder: Path,
        health: Health,
        people_seen: Callable[[], int] = lambda: 0,
        enrolments_only: bool = False,
    ) -> None:
        """`people_seen` is detectd's count, from which the receiver works out the yield."""
        self._settings, self._health, self._enrolments_only = settings, health, enrolments_only
        self._passages: deque[tuple[str, int]] = deque(maxlen=16)

        def counts() -> dict[str, int]:
            return {"people_seen": people_seen(), "people_delivered": health.total("people")}

        self._dispatch = _Dispatch(route, folder / SPOOL, settings.spool_mb, health, counts, wire.SEGMENTD)
        health.watch("enrolling", lambda: int(self._dispatch.courier.enrolling))

    def eye(self, sighting: Sighting, analysis: Analysis, verdicts: Verdicts) -> None:
        """A pole keeps nothing of the frames that it does not deliver."""

    def deliver(self, selection: Selection) -> None:
        dispatch = self._dispatch
        if not self._enrolments_only:
            dispatch.post(parcel_of(selection, self._settings, dispatch.matcher_key))
        if dispatch.courier.enrolling:
            dispatch.post(parcel_for_enrolment(selection, dispatch.matcher_key))
        sighting = selection.best[0].sighting
        if (passage := (sighting.stream, sighting.passage)) not in self._passages:
            self._passages.append(passage)
            self._health.count("people", "delivered")

    def close(self, patience_s: float = 0) -> None:
        self._dispatch.close(patience_s)


class EventOutbox:
    """doord's log on a pole."""

    def __init__(self, route: Route, folder: Path, health: Health, counts: Counts = dict) -> None:
        self._dispatch = _Dispatch(route, folder / EVENTS, _EVENTS_MB, health, counts, wire.DOORD)

    def decided(self, decided: Decided, withheld: str | None) -> None:
        look = decided.look
        seen = datetime.now(timezone.utc) - timedelta(seconds=clock.now_s() - look.captured_s)
        event = DoorEvent(
            id=secrets.token_hex(16),
            passage=passage_id(decided.stream, look.passage),
            time_s=max(seen.timestamp(), 0),
            replayed=not look.live,
            **decided.decision._asdict(),
            withheld=withheld,
        )
        self._dispatch.post(packed(event, look.captured_s, self._dispatch.matcher_key))

    def close(self, patience_s: float = 0) -> None:
        self._dispatch.close(patience_s)


class Unconfigured:
    """The sink of a pole with no matcher to seal to. It keeps nothing."""

    def __init__(self, health: Health) -> None:
        self._health = health

    def eye(self, sighting: Sighting, analysis: Analysis, verdicts: Verdicts) -> None:
        pass

    def deliver(self, selection: Selection) -> None:
        self._health.count("deliveries_lost", "no_matcher")

    def close(self) -> None:
        pass
