"""doord: from looks at each person to one decision, and for a match a card read at the panel."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from irispole.core import clock
from irispole.core.config import Config
from irispole.door.cards import CardRead
from irispole.door.gallery_copy import GalleryCopy, NoCardError
from irispole.door.passers import Decided, Passers
from irispole.door.recent_reads import RecentReads
from irispole.runtime.door_link import LookReceiver
from irispole.runtime.health import Health
from irispole.runtime.link import POLL_S

# It is told of each decision, and for a match why no card read went out, or None if one did.
DecisionLog = Callable[[Decided, str | None], None]


class Panel(Protocol):
    def present(self, read: CardRead, deadline_s: float) -> bool:
        """True once the panel has been sent it. After False it never will be."""


@dataclass(frozen=True)
class Doord:
    config: Config
    looks: LookReceiver
    gallery: GalleryCopy
    panel: Panel | None  # a replay has none
    recent: RecentReads
    logs: Sequence[DecisionLog]
    health: Health
    stop: threading.Event

    def run(self) -> None:
        """Until the input ends or it is told to stop."""
        rate, patience_frames = self.config.recognition.false_accept_rate, self.config.door.patience_frames
        passers = Passers(self.gallery.search, rate, patience_frames)
        while not self.stop.is_set():
            progress = self.looks.receive(POLL_S)
            self.health.beat()
            if progress is None:
                continue
            self.gallery.pole_encoder = progress.encoder
            lap = self.health.stopwatch()
            decisions = list(passers.advance(progress))
            if any(look.templates for look in progress.looks):
                lap("search")
            for look in progress.looks:
                self.recent.still_there(progress.stream, look.passage, look.captured_s)
            self._act_on(decisions)
            if progress.last:
                break
        self._act_on(passers.finish())

    def _act_on(self, decisions: Iterable[Decided]) -> None:
        for decided in decisions:
            person, withheld = decided.decision.person, None
            if person is not None:
                withheld = self._present(person, decided)
                self.health.count("reads", withheld or "sent")
            self.health.count("decisions", decided.decision.decision)
            for log in self.logs:
                log(decided, withheld)

    def _present(self, person: str, decided: Decided) -> str | None:
        """Every path to the panel is here. Returns why no read went out, if none did."""
        look = decided.look
        deadline_s = look.captured_s + self.config.door.most_age_s
        if not look.live or self.panel is None:
            return "replayed"
        if not decided.checked:
            return "unchecked"
        if clock.now_s() > deadline_s:
            return "stale"
        try:
            read = self.gallery.read_of(person)
        except NoCardError as error:
            return str(error)
        if not self.recent.claim(person, decided.stream, look.passage, look.captured_s):
            return "repeat"
        if not self.panel.present(read, deadline_s):
            self.recent.release(person)
            return "no_panel"
        return None
