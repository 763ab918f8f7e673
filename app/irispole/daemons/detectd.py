"""detectd: from frames to sharp eyes, each with its passage and side."""

from __future__ import annotations

import itertools
import secrets
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Protocol

from irispole.core import clock
from irispole.core.config import Config
from irispole.core.interfaces import Engine, Frame, FrameSource, LostFrame
from irispole.runtime.health import Health
from irispole.runtime.link import POLL_S, Sender
from irispole.runtime.messages import SharpEye, Tick
from irispole.runtime.tap import Tap
from irispole.vision.detect import Candidate
from irispole.vision.following import Follower
from irispole.vision.stages import Stages


class FrameLog(Protocol):
    def frame(self, source: str, frame: Frame, candidates: list[Candidate]) -> None: ...

    def lost(self, source: str, frame: LostFrame) -> None: ...


@dataclass(frozen=True)
class _Stream:
    """One opening of a source."""

    name: str
    live: bool
    frames: Iterator[Frame | LostFrame]
    follower: Follower
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    camera_clock: clock.CameraClock = field(default_factory=clock.CameraClock)

    def captured_s(self, frame: Frame) -> float:
        """A camera's frame may have waited in a queue. A recording's is as old as its reading."""
        return self.camera_clock.moment_s(frame.time_s) if self.live else clock.now_s()


@dataclass(frozen=True)
class _Detected:
    frame: Frame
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
        follower = Follower(self.stages, self.engine, self.config, self.passages)
        stream = _Stream(name, source.live, iter(source), follower)
        # The next frame is fetched and run through the network while this one is filtered.
        with closing(source), ThreadPoolExecutor(1, "detect") as pool:
            try:
                ahead = pool.submit(self._detect_next, stream)
                while (exposure := self._awaited(ahead)) and not self.stop.is_set():
                    ahead = pool.submit(self._detect_next, stream)
                    if isinstance(exposure, LostFrame):
                        self._note_loss(stream, exposure)
                    else:
                        self._handle(stream, exposure)
                    self.health.beat()
            finally:  # even if the camera has failed, what segmentd holds of this stream is now final
                self.sender.send(Tick(stream.id, sys.maxsize))

    def _awaited(self, ahead: Future[_Detected | LostFrame | None]) -> _Detected | LostFrame | None:
        """To wait for the sensor is no hang, for as long as `sensor.timeout_s` allows."""
        deadline_s = clock.now_s() + self.config.sensor.timeout_s
        while not ahead.done() and clock.now_s() < deadline_s:
            wait([ahead], POLL_S)
            self.health.beat()
        return ahead.result()

    def _detect_next(self, stream: _Stream) -> _Detected | LostFrame | None:
        frame = next(stream.frames, None)
        if frame is None or isinstance(frame, LostFrame):
            return frame
        captured_s, lap = stream.captured_s(frame), self.health.stopwatch()
        candidates = stream.follower.detect(frame)
        lap("detect")
        return _Detected(frame, candidates, captured_s)

    def _note_loss(self, stream: _Stream, frame: LostFrame) -> None:
        self.health.count("frames", frame.reason)
        self.tap.show(stream.id, frame, [])
        if self.log:
            self.log.lost(stream.name, frame)
        self.sender.send(Tick(stream.id, frame.index))

    def _handle(self, stream: _Stream, detected: _Detected) -> None:
        frame, follower, lap = detected.frame, stream.follower, self.health.stopwatch()
        people_before = follower.people
        followed = follower.follow(frame, detected.candidates, lap)
        self.tap.show(stream.id, frame, followed.candidates)
        frame.release()
        for eye in followed.sharp:
            sighting = eye.sighting(stream.name, frame)
            sighting = replace(sighting, captured_s=detected.captured_s, stream=stream.id, live=stream.live)
            sent = self.sender.send(SharpEye(sighting, eye.crop))
            self.health.count("candidates", "sent" if sent else "link_full")
        for candidate in followed.candidates:
            if candidate.rejected:
                self.health.count("candidates", candidate.rejected)
        if follower.people > people_before:
            self.health.count("people", "seen", follower.people - people_before)
        if self.log:
            self.log.frame(stream.name, frame, followed.candidates)
        self.health.count("frames", "processed")
        lap("send")
        self.sender.send(Tick(stream.id, frame.index))
