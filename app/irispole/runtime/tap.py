"""Lets a recorder or a monitor see what detectd sees. It costs nothing unwatched, and never waits."""

from __future__ import annotations

from pathlib import Path

import zmq

from irispole.core.interfaces import Frame, LostFrame
from irispole.sources import compact
from irispole.vision.detect import Candidate
from irispole.vision.stages import Stages

_FRAMES, _WHOLE = b"F", b"W"  # subscribing to the second asks for one whole frame
_QUEUE_FRAMES = 64


def _address(folder: Path) -> str:
    return f"ipc://{folder}/tap"


class Tap:
    def __init__(self, folder: Path, stages: Stages) -> None:
        self._stages, self._watched, self._whole = stages, False, False
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.sndhwm, self._socket.maxmsgsize = _QUEUE_FRAMES, 256
        self._socket.bind(_address(folder))

    def show(self, stream: str, frame: Frame | LostFrame, candidates: list[Candidate]) -> None:
        while self._socket.poll(0):
            event = self._socket.recv()
            if event[1:] == _FRAMES:
                self._watched = bool(event[0])
            self._whole |= event == b"\1" + _WHOLE
        if self._watched:
            self._socket.send(
                _FRAMES + compact.encode(stream, frame, candidates, self._stages.cut, self._whole)
            )
            self._whole &= isinstance(frame, LostFrame)

    def close(self) -> None:
        self._context.destroy(linger=0)


class TapListener:
    def __init__(self, folder: Path) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.rcvhwm = 4 * _QUEUE_FRAMES
        self._socket.subscribe(_FRAMES)
        self._socket.connect(_address(folder))

    def receive(self, timeout_s: float) -> bytes | None:
        """One frame, for `compact.decode`."""
        return self._socket.recv()[len(_FRAMES) :] if self._socket.poll(round(1000 * timeout_s)) else None

    def ask_for_whole_frame(self) -> None:
        self._socket.unsubscribe(_WHOLE)
        self._socket.subscribe(_WHOLE)

    def close(self) -> None:
        self._context.destroy(linger=0)
