"""What the receiver does between times: it finishes removals, and deletes what has been kept long enough."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from irispole.core import clock
from irispole.core.errors import IrispoleError
from irispole.matching.code import Encoder
from irispole_site.erasure import erase_removed, forget_held
from irispole_site.site import Site

_ROUND_S, _EXPIRY_ROUND_S = 1.0, 600.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Retention:
    """None keeps for ever."""

    log: timedelta | None
    held: timedelta | None


class Housekeeping:
    def __init__(self, site: Site, retention: Retention, open_encoder: Callable[[], Encoder]) -> None:
        self._site, self._retention, self._open_encoder = site, retention, open_encoder
        self._renewed, self._expired_s = False, -math.inf

    def run(self, stop: threading.Event) -> None:
        """A chore that fails, as on a full disk, is tried again, and never keeps the others from running."""
        problems: dict[object, str] = {}
        while not stop.is_set():
            for chore in (self._renew, self._expire, self._erase, self._scrub):
                try:
                    chore()
                    problems.pop(chore, None)
                except (IrispoleError, OSError) as error:
                    if problems.get(chore) != str(error):
                        log.error("housekeeping: %s", error)
                    problems[chore] = str(error)
            stop.wait(_ROUND_S)

    def _renew(self) -> None:
        """Opening the people seals them under today's key, after which the last one may be deleted."""
        if not self._renewed and len(self._site.roster):
            self._site.people(self._open_encoder())
        self._renewed = True

    def _expire(self) -> None:
        if clock.now_s() - self._expired_s < _EXPIRY_ROUND_S:
            return
        if self._retention.held and (count := forget_held(self._site, self._retention.held)):
            log.info("held eyes that expired: %d", count)
        if self._retention.log and (count := self._site.log.forget(self._retention.log)):
            log.info("events that expired: %d", count)
        self._expired_s = clock.now_s()

    def _erase(self) -> None:
        erased = erase_removed(self._site, lambda: self._site.people(self._open_encoder()))
        if erased.deliveries:
            log.info("received eyes of removed people, now deleted: %d", erased.deliveries)
        if erased.unsearched:
            log.warning("received files with no pattern, not searched for them: %d", erased.unsearched)

    def _scrub(self) -> None:
        """For samples that were replaced, and for a removal that a backup kept from finishing."""
        self._site.store.scrub(patience_s=0)
