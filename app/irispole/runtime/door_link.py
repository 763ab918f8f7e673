"""The two ends of the ZeroMQ socket from segmentd to doord. Nothing waits in it for a doord that is down."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgpack
import msgspec
import zmq

from irispole.core.schema import checked
from irispole.core.values import PRINTED, TEXTURED, Sighting
from irispole.door.looks import Look, Progress
from irispole.matching.fitness import unfit
from irispole.matching.passages import Selection
from irispole.runtime.health import Health
from irispole.runtime.link import POLL_S

_QUEUE_MESSAGES = 48
_MOST_BYTES = 2**22
_MOST_FRAMES = 8  # of a look. More add little, and each costs time at the door.


def _address(folder: Path) -> str:
    return f"ipc://{folder}/door"


class LookSender:
    def __init__(
        self, folder: Path, encoder: str, lossless: bool, health: Health, stop: threading.Event
    ) -> None:
        self._encoder, self._lossless, self._health, self._stop = encoder, lossless, health, stop
        self._stream = ""
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUSH)
        self._socket.sndhwm, self._socket.immediate, self._socket.reconnect_ivl = _QUEUE_MESSAGES, 1, 10
        self._socket.connect(_address(folder))

    def send(
        self,
        stream: str,
        frame: int,
        selections: Sequence[Selection],
        unusable: Iterable[Sighting],
        pending: Iterable[int],
    ) -> None:
        """`unusable` gave no pattern, but show that someone passed."""
        self._stream = stream
        looks = [*map(_look_of, selections), *(_look(sighting, []) for sighting in unusable)]
        if not self._send(Progress(stream, frame, looks, sorted(pending), self._encoder)):
            self._health.count("link", "doord_absent", len(selections))

    def close(self) -> None:
        drain = self._lossless and self._send(
            Progress(self._stream, sys.maxsize, [], [], self._encoder, last=True)
        )
        self._context.destroy(linger=-1 if drain and not self._stop.is_set() else 0)

    def _send(self, progress: Progress) -> bool:
        # File names need not be valid Unicode, which msgspec's own encoder demands.
        fields = msgspec.to_builtins(progress, builtin_types=[bytes])
        data = msgpack.packb(fields, unicode_errors="surrogateescape")
        while True:
            try:
                self._socket.send(data, zmq.NOBLOCK)
            except zmq.Again:
                if self._stop.is_set() or not self._lossless:
                    return False
                self._socket.poll(round(1000 * POLL_S), zmq.POLLOUT)
            else:
                return True


class LookReceiver:
    def __init__(self, folder: Path, health: Health) -> None:
        self._health, self._context = health, zmq.Context()
        self._socket = self._context.socket(zmq.PULL)
        self._socket.rcvhwm, self._socket.maxmsgsize = _QUEUE_MESSAGES, _MOST_BYTES
        self._socket.bind(_address(folder))

    def receive(self, timeout_s: float) -> Progress | None:
        if not self._socket.poll(round(1000 * timeout_s)):
            return None
        try:
            return checked(msgpack.unpackb(self._socket.recv(), unicode_errors="surrogateescape"), Progress)
        except (ValueError, msgpack.UnpackException):
            self._health.count("link", "malformed")
            return None

    def close(self) -> None:
        self._context.destroy(linger=0)


def _look_of(selection: Selection) -> Look:
    last = max((seen.sighting for seen in selection.seen), key=lambda sighting: sighting.frame)
    verdicts = selection.verdicts
    if verdicts.refusal in (PRINTED, TEXTURED):
        return _look(last, [], fake=verdicts.refusal)
    if verdicts.refusal:
        return _look(last, [], unfit=verdicts.refusal)
    reasons = [unfit(seen.analysis, seen.sighting.focus, enrolling=False) for seen in selection.seen]
    fit = [seen.template for seen, reason in zip(selection.seen, reasons, strict=True) if not reason]
    templates = [template.to_bytes() for template in fit[:_MOST_FRAMES] if template]
    return _look(last, templates, unfit=None if templates else reasons[0], checked=verdicts.checked)


def _look(
    last: Sighting,
    templates: list[bytes],
    unfit: str | None = None,
    fake: str | None = None,
    checked: bool = False,
) -> Look:
    seen = last.source, last.passage, last.side, last.frame, last.captured_s, last.live
    return Look(*seen, templates, unfit, fake, checked)
