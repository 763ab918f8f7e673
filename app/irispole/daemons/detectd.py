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
from functools import partial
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
from irispole.vision.stages import Stages, find_candidates, screen
from irispole.vision.track import Tracker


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
        tracker = Tracker(self.config.track, self.passages, partial(self.health.count, "people", "seen"))
        # The next frame is fetched and run through the network while this one is filtered.
        with closing(source), ThreadPoolExecutor(1, "detect") as pool:
            try:
                ahead = pool.submit(self._detect_next, frames)
                while (detected := ahead.result()) and not self.stop.is_set():
                    ahead = pool.submit(self._detect_next, frames)
                    self._handle(name, stream, tracker, detected)
                    self.sender.send(Tick(stream, detected.frame.index))
                    self.health.beat()
            finally:  # even if the camera has failed, what segmentd holds of this stream is now final
                self.sender.send(Tick(stream, sys.maxsize))

    def _detect_next(self, frames: Iterator[Frame | LostFrame]) -> _Detected | None:
        frame, captured_s = next(frames, None), clock.now_s()
        if frame is None or isinstance(frame, LostFrame):
            return None if frame is None else _Detected(frame, [], captured_s)
        lap = self.health.stopwatch()
        candidates = find_candidates(self.engine, frame, self.config.detect)
        lap("detect")
        return _Detected(frame, candidates, captured_s)

    def _handle(self, name: str, stream: str, tracker: Tracker, detected: _Detected) -> None:
        frame = detected.frame
        if isinstance(frame, LostFrame):
            self.health.count("frames", frame.reason)
            self.tap.show(stream, frame, [])
            if self.log:
                self.log.lost(name, frame)
            return
        lap = self.health.stopwatch()
        screened = [screen(self.stages, frame, found, self.config.filter) for found in detected.candidates]
        lap("filter")
        candidates = tracker.assign([candidate for candidate, _ in screened], frame.time_s)
        lap("track")
        self.tap.show(stream, frame, candidates)
        frame.release()
        for candidate, (_, crop) in zip(candidates, screened, strict=True):
            outcome = candidate.rejected
            if crop is not None:
                assert candidate.passage is not None
                assert candidate.side is not None
                assert candidate.focus is not None
                seen = candidate.passage, candidate.side, candidate.score, candidate.focus
                sighting = Sighting(name, frame.index, frame.time_s, *seen, detected.captured_s)
                outcome = "sent" if self.sender.send(SharpEye(stream, sighting, crop)) else "link_full"
            self.health.count("candidates", str(outcome))
        if self.log:
            self.log.frame(name, frame, candidates)
        self.health.count("frames", "processed")
        lap("send")
