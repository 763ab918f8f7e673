"""detectd: from frames to sharp eyes, each with its passage and side."""

from __future__ import annotations

import itertools
import secrets
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

from irispole.core import clock
from irispole.core.config import Config
from irispole.core.interfaces import Engine, Frame, FrameSource, LostFrame
from irispole.core.values import Sighting
from irispole.runtime.health import Health
from irispole.runtime.link import Sender
from irispole.runtime.messages import SharpEye, Tick
from irispole.runtime.tap import Tap
from irispole.vision.detect import Candidate
from irispole.vision.following import Follower
from irispole.vision.stages import Stages


class FrameLog(Protocol):
    def frame(self, source: str, frame: Frame, candidates: list[Candidate]) -> None: ...

    def lost(self, source: str, frame: LostFrame) -> None: ...


@dataclass(frozen=True)
class _Detected:
    frame: Frame | LostFrame
    candidates: list[Candidate]
    captured_s: float


@dataclass(frozen=True)
class Detectd:
    config: Config
    stages: Stages
    engine: Engine
    sender: Sender
    log: FrameLog | None
    health: Health
    stop: threading.Event
    tap: Tap
    passages: Iterator[int] = field(default_factory=itertools.count)

    def stream(self, name: str, source: FrameSource) -> None:
        """Works through one source, or until told to stop, and closes it."""
        stream, frames = secrets.token_hex(8), iter(source)
        follower = Follower(self.stages, self.engine, self.config, self.passages)
        # The next frame is fetched and run through the network while this one is filtered.
        with closing(source), ThreadPoolExecutor(1, "detect") as pool:
            try:
                ahead = pool.submit(self._detect_next, follower, frames)
                while (detected := ahead.result()) and not self.stop.is_set():
                    ahead = pool.submit(self._detect_next, follower, frames)
                    self._handle(name, stream, follower, detected)
                    self.sender.send(Tick(stream, detected.frame.index))
                    self.health.beat()
            finally:  # even if the camera has failed, what segmentd holds of this stream is now final
                self.sender.send(Tick(stream, sys.maxsize))

    def _detect_next(self, follower: Follower, frames: Iterator[Frame | LostFrame]) -> _Detected | None:
        frame, captured_s = next(frames, None), clock.now_s()
        if frame is None or isinstance(frame, LostFrame):
            return None if frame is None else _Detected(frame, [], captured_s)
        lap = self.health.stopwatch()
        candidates = follower.detect(frame)
        lap("detect")
        return _Detected(frame, candidates, captured_s)

    def _handle(self, name: str, stream: str, follower: Follower, detected: _Detected) -> None:
        frame = detected.frame
        if isinstance(frame, LostFrame):
            self.health.count("frames", frame.reason)
            self.tap.show(stream, frame, [])
            if self.log:
                self.log.lost(name, frame)
            return
        lap = self.health.stopwatch()
        people_before = follower.people
        followed = follower.follow(frame, detected.candidates, lap)
        self.tap.show(stream, frame, followed.candidates)
        frame.release()
        for eye in followed.sharp:
            seen = eye.passage, eye.side, eye.score, eye.focus
            sighting = Sighting(name, frame.index, frame.time_s, *seen, detected.captured_s)
            sent = self.sender.send(SharpEye(stream, sighting, eye.crop))
            self.health.count("candidates", "sent" if sent else "link_full")
        for candidate in followed.candidates:
            if candidate.rejected:
                self.health.count("candidates", candidate.rejected)
        if follower.people > people_before:
            self.health.count("people", "seen", follower.people - people_before)
        if self.log:
            self.log.frame(name, frame, followed.candidates)
        self.health.count("frames", "processed")
        lap("send")
