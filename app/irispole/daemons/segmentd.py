"""segmentd: from the ring's eyes to patterns, and each passage's best of them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from irispole.core.config import Config
from irispole.core.interfaces import Engine
from irispole.core.values import Sighting, Verdicts
from irispole.matching.code import Encoder
from irispole.matching.passages import Seen, Selection, Selector
from irispole.runtime.door_link import LookSender
from irispole.runtime.health import Health
from irispole.runtime.link import POLL_S
from irispole.runtime.messages import End, SharpEye, Tick
from irispole.runtime.ring import Ring
from irispole.vision.fakes import FakeCheck
from irispole.vision.stages import Analysis, Stages, analyse


class Sink(Protocol):
    def eye(self, sighting: Sighting, analysis: Analysis, verdicts: Verdicts) -> None:
        """Every eye that reached the segmenter, in order, once its verdicts are final."""

    def deliver(self, selection: Selection) -> None:
        """The best frames of one eye, once they are final."""


@dataclass(frozen=True)
class Segmentd:
    config: Config
    stages: Stages
    engine: Engine
    encoder: Encoder
    fake_check: FakeCheck
    ring: Ring
    sinks: Sequence[Sink]
    health: Health
    stop: threading.Event
    door: LookSender | None = None

    def run(self) -> None:
        """Until the input ends or it is told to stop. Either way, what it holds is delivered."""
        selector, stream = Selector(self.config.passage), ""
        while not self.stop.is_set():
            message = self.ring.get(POLL_S)
            self.health.beat()
            if message is not None and message.stream != stream:
                self._deliver(selector, stream)
                stream = message.stream
            match message:
                case SharpEye(sighting, _):
                    self._deliver(selector, stream, sighting.frame - 1)
                    selector.add(self._examine(message))
                case Tick(_, frame):
                    self._deliver(selector, stream, frame)
                case End():
                    break
        self._deliver(selector, stream)

    def _examine(self, eye: SharpEye) -> Seen:
        lap = self.health.stopwatch()
        analysis = analyse(self.stages, self.engine, eye.crop, self.config, self.health.stopwatch())
        lap("eye_total")
        evidence = self.fake_check.evidence(analysis)
        if evidence and analysis.pattern:
            lap("lens")  # both checks
        if analysis.pattern is None:
            return Seen(eye.sighting, analysis, None, evidence)
        template = self.encoder.encode(analysis.pattern)
        lap("encode")
        return Seen(eye.sighting, analysis, template, evidence)

    def _deliver(self, selector: Selector, stream: str, frame: int = sys.maxsize) -> None:
        selections, judged = selector.settled(frame), list(selector.judged())
        if self.door:  # first, since someone is walking towards it
            unusable = [sighting for sighting, analysis, _ in judged if analysis.pattern is None]
            self.door.send(stream, frame, selections, unusable, selector.pending)
        for selection in selections:
            for sink in self.sinks:
                sink.deliver(selection)
            self.health.count("deliveries", selection.verdicts.outcome)
        for sighting, analysis, verdicts in judged:
            lap = self.health.stopwatch()
            for sink in self.sinks:
                sink.eye(sighting, analysis, verdicts)
            lap("store")
            self.health.count("eyes", analysis.rejected or "ok")
