"""Enrolments by walking past. Anyone may pass a pole, so an officer confirms the eyes first."""

from __future__ import annotations

import secrets
import threading
from dataclasses import dataclass, field, replace

from irispole.core import clock
from irispole.core.errors import UsageError
from irispole.protocol.sealed import DeliveredEye
from irispole_site.desk import Desk
from irispole_site.examiner import Capture, Examiner

WAIT_S = 120
SETTLE_S = 2.0  # after the first eye: for the other, and for anyone close behind
_KEPT_S = 600  # after the wait, for the officer to answer
_POLL_S = 0.25


@dataclass(frozen=True)
class EnrolmentWalk:
    person: str
    pole: str
    until_s: float
    eyes: tuple[DeliveredEye, ...] = ()
    id: str = field(default_factory=secrets.token_hex)  # so that what is confirmed is what was seen

    @property
    def left_s(self) -> float:
        return max(self.until_s - clock.now_s(), 0)


class Walks:
    """One for each pole at a time. Safe to use from any thread."""

    def __init__(self, desk: Desk, examiner: Examiner) -> None:
        self._desk, self._examiner, self._lock = desk, examiner, threading.Lock()
        self._walks: dict[str, EnrolmentWalk] = {}  # by person

    def start(self, person: str, pole: str) -> None:
        with self._lock:
            for walk in self._walks.values():
                if walk.pole == pole and walk.person != person and walk.left_s:
                    raise UsageError(f"{pole} is waiting for {walk.person}; finish or cancel that first")
            self._walks[person] = EnrolmentWalk(person, pole, clock.now_s() + WAIT_S)
            self._tell_poles()

    def of(self, person: str) -> EnrolmentWalk | None:
        return self._walks.get(person)

    def captures(self, walk: EnrolmentWalk) -> list[Capture]:
        return self._examiner.delivered(f"Pole {walk.pole}", walk.eyes) if walk.eyes else []

    def end(self, person: str) -> EnrolmentWalk | None:
        with self._lock:
            walk = self._walks.pop(person, None)
            self._tell_poles()
        return walk

    def collect(self, stop: threading.Event) -> None:
        while not stop.is_set():
            arrival = self._desk.take(_POLL_S)
            with self._lock:
                if arrival:
                    self._add(*arrival)
                oldest_s = clock.now_s() - _KEPT_S
                self._walks = {who: walk for who, walk in self._walks.items() if walk.until_s > oldest_s}

    def _add(self, pole: str, eye: DeliveredEye) -> None:
        for person, walk in self._walks.items():
            if walk.pole == pole and walk.left_s:
                until_s = walk.until_s if walk.eyes else clock.now_s() + SETTLE_S
                self._walks[person] = replace(walk, until_s=until_s, eyes=(*walk.eyes, eye))
                self._tell_poles()

    def _tell_poles(self) -> None:
        self._desk.ask({walk.pole: walk.until_s for walk in self._walks.values() if walk.left_s})
