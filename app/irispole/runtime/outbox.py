"""segmentd's sink on a pole: the spool and its courier, with every outcome counted."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from irispole.core import clock
from irispole.core.config import DeliverySettings
from irispole.core.values import Sighting, Verdicts
from irispole.delivery.courier import Courier
from irispole.delivery.route import Route
from irispole.delivery.seal import parcel_of
from irispole.delivery.spool import Spool
from irispole.matching.passages import Selection
from irispole.runtime.health import Health
from irispole.vision.stages import Analysis

SPOOL = "spool.sqlite"
_REMINDER_S = 60
log = logging.getLogger(__name__)


class Outbox:
    def __init__(
        self,
        route: Route,
        settings: DeliverySettings,
        folder: Path,
        health: Health,
        people_seen: Callable[[], int] = lambda: 0,
    ) -> None:
        """`people_seen` is detectd's count, from which the receiver works out the yield."""
        self._route, self._settings, self._health = route, settings, health
        self._people_seen = people_seen
        self._passages: deque[tuple[str, int]] = deque(maxlen=16)
        self._told_s: dict[str, float] = {}
        expected = int(health.level("spool_depth") - health.level("spool_unstored"))
        health.count("deliveries_lost", "in_memory_at_restart", int(health.level("spool_unstored")))
        self._spool = Spool(folder / SPOOL, int(settings.spool_mb * 1e6), self._lose, expected)
        self._courier = Courier(route, self._spool, self._counts, self._note)
        health.watch("spool_depth", self._spool.__len__)
        health.watch("spool_unstored", lambda: self._spool.unstored)
        health.watch("matcher_connected", lambda: int(self._courier.connected))

    def eye(self, sighting: Sighting, analysis: Analysis, verdicts: Verdicts) -> None:
        """A pole keeps nothing of the frames that it does not deliver."""

    def deliver(self, selection: Selection) -> None:
        self._spool.add(parcel_of(selection, self._settings, self._route.matcher_key))
        self._courier.wake()
        sighting = selection.best[0].sighting
        if (passage := (sighting.stream, sighting.passage)) not in self._passages:
            self._passages.append(passage)
            self._health.count("people", "delivered")

    def close(self, patience_s: float = 0) -> None:
        """Waits for the spool to empty, for as long as it keeps shrinking."""
        depth, deadline_s = len(self._spool), clock.now_s() + patience_s
        while len(self._spool) and clock.now_s() < deadline_s:
            time.sleep(0.02)
            if len(self._spool) < depth:
                depth, deadline_s = len(self._spool), clock.now_s() + patience_s
        self._courier.close()
        self._spool.close()

    def _counts(self) -> dict[str, int]:
        return {
            "people_seen": self._people_seen(),
            "people_delivered": self._health.total("people"),
            "deliveries_lost": self._health.total("deliveries_lost"),
            "spool_depth": len(self._spool),
        }

    def _note(self, outcome: str) -> None:
        if outcome == "refused":
            self._lose(outcome, 1)
        else:
            self._health.count("matcher", outcome)

    def _lose(self, reason: str, number: int) -> None:
        self._health.count("deliveries_lost", reason, number)
        if number and clock.now_s() - self._told_s.get(reason, -_REMINDER_S) >= _REMINDER_S:
            self._told_s[reason] = clock.now_s()
            log.error("dropping deliveries, oldest first: %s ('irispole status' counts them)", reason)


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
