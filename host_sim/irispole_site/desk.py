"""Carries enrolments by walking past between the receiver and the console, which is a process of its own.

The eyes travel through memory alone, so an enrolment that is abandoned leaves nothing in any file.
"""

from __future__ import annotations

import queue
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.queues import Queue

from irispole.core import clock
from irispole.protocol.sealed import DeliveredEye
from irispole.runtime.process import CONTEXT

_MOST_WAITING_EYES = 64


class Desk:
    """Made before the console is forked."""

    def __init__(self) -> None:
        self._requests: Queue[dict[str, float]] = CONTEXT.Queue()
        self._eyes: Queue[tuple[str, DeliveredEye]] = CONTEXT.Queue(_MOST_WAITING_EYES)
        self._wanted_until_s: dict[str, float] = {}
        self._eyes.cancel_join_thread()  # the receiver must be able to stop after the console has

    def wants(self, pole: str) -> bool:
        """For the receiver: whether an officer is waiting for someone to walk past this pole."""
        with suppress(queue.Empty):
            while True:
                self._wanted_until_s = self._requests.get_nowait()
        return clock.now_s() < self._wanted_until_s.get(pole, 0)

    def offer(self, pole: str, eye: DeliveredEye) -> bool:
        """For the receiver, which it never keeps waiting. False if the eye is not wanted."""
        if not (eye.for_enrolment and self.wants(pole)):
            return False
        with suppress(queue.Full):
            self._eyes.put_nowait((pole, eye))
        return True

    def ask(self, wanted_until_s: Mapping[str, float]) -> None:
        """For the console: the poles that it is waiting at, in place of those that it last named."""
        self._requests.put(dict(wanted_until_s))

    def take(self, timeout_s: float) -> tuple[str, DeliveredEye] | None:
        """For the console: the next eye, and its pole."""
        with suppress(queue.Empty):
            return self._eyes.get(timeout=timeout_s)
        return None
