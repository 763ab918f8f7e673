"""Picks each eye's best frames and verdicts in a passage, and says when they are final."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from irispole.core.config import PassageSettings
from irispole.core.values import EyeKey, Sighting, Verdicts
from irispole.matching.fitness import unfit
from irispole.matching.identity import Identifier, KnownEye, Witness
from irispole.matching.template import Template
from irispole.vision.fakes import Evidence, Tally
from irispole.vision.stages import Analysis

_REMEMBERED_EYES = 64


@dataclass(frozen=True)
class Seen:
    """One eye in one frame, with all that was made of it."""

    sighting: Sighting
    analysis: Analysis
    template: Template | None = None  # if there is a pattern
    evidence: Evidence | None = None  # if the checks for fakes are on

    @property
    def quality(self) -> float:
        return self.analysis.quality.score if self.analysis.quality else 0.0


@dataclass(frozen=True)
class Selection:
    """What one eye of one passage gave."""

    best: tuple[Seen, ...]  # to deliver, best first; never empty
    seen: tuple[Seen, ...]  # all that gave a pattern, best first
    verdicts: Verdicts


@dataclass
class _Run:
    """One eye's sharp frames since it was last delivered."""

    eye: KnownEye
    tally: Tally
    seen: list[Seen] = field(default_factory=list)
    verdicts: Verdicts | None = None  # set when the run is final

    def named(self, seen: Seen) -> Seen:
        """With the passage and side that its iris has shown it to have."""
        tracked = seen.sighting
        sighting = replace(tracked, track=tracked.passage, passage=self.eye.passage, side=self.eye.side)
        return replace(seen, sighting=sighting)


class Selector:
    """A face stays in view for up to a second after it leaves the focus, so nothing waits for it to go."""

    def __init__(self, settings: PassageSettings) -> None:
        self._settings = settings
        self._identifier = Identifier()
        self._arrived: list[Seen] = []  # a face is identified whole, once its frame is complete
        self._open: dict[KnownEye, _Run] = {}
        self._waiting: deque[tuple[Seen, _Run]] = deque()
        # It outlasts a run, so that an eye that comes back after a blink is judged on all its frames.
        self._tallies: dict[KnownEye, Tally] = {}

    @property
    def pending(self) -> set[int]:
        """The passages that have an eye whose frames are not final yet."""
        return {eye.passage for eye in self._open}

    def add(self, seen: Seen) -> None:
        """Frames come in order."""
        if self._arrived and self._arrived[0].sighting.frame != seen.sighting.frame:
            self._identify_arrived()
        self._arrived.append(seen)

    def settled(self, frame: float = math.inf) -> list[Selection]:
        """Takes out those that are final once `frame` is complete; by default, all."""
        if self._arrived and self._arrived[0].sighting.frame <= frame:
            self._identify_arrived()
        selections = []
        due = [run for run in self._open.values() if self._due(run) <= frame]
        for run in sorted(due, key=lambda run: (self._due(run), run.eye.passage, run.eye.side)):
            del self._open[run.eye]
            run.verdicts = run.tally.close()
            patterns = (run.named(seen) for seen in run.seen if seen.analysis.pattern)
            if ranked := tuple(sorted(patterns, key=lambda seen: -seen.quality)):
                selections.append(Selection(ranked[: self._settings.best_frames], ranked, run.verdicts))
        return selections

    def judged(self) -> Iterator[tuple[Sighting, Analysis, Verdicts]]:
        """Takes out the eyes whose verdicts are final, in the order that they came."""
        while self._waiting and (verdicts := self._waiting[0][1].verdicts):
            seen, run = self._waiting.popleft()
            yield run.named(seen).sighting, seen.analysis, verdicts

    def _identify_arrived(self) -> None:
        arrived, self._arrived = self._arrived, []
        eyes: dict[EyeKey, KnownEye] = {}
        for track in dict.fromkeys(seen.sighting.passage for seen in arrived):
            face = [(seen.sighting, _witness(seen)) for seen in arrived if seen.sighting.passage == track]
            eyes.update(
                zip((sighting.eye for sighting, _ in face), self._identifier.identify(face), strict=True)
            )
        for seen in arrived:
            self._take(seen, eyes[seen.sighting.eye])

    def _take(self, seen: Seen, eye: KnownEye) -> None:
        run = self._open.setdefault(eye, _Run(eye, self._tallies.pop(eye, Tally())))
        run.seen.append(seen)
        run.tally.add(seen.evidence, seen.sighting.focus)
        self._waiting.append((seen, run))
        self._tallies[eye] = run.tally  # now the newest
        if len(self._tallies) > _REMEMBERED_EYES:
            del self._tallies[next(iter(self._tallies))]

    def _due(self, run: _Run) -> int:
        """When it has left the focus; someone who stands still in it is not kept waiting."""
        first, last = run.seen[0].sighting.frame, run.seen[-1].sighting.frame
        return min(last + self._settings.settle_frames, first + self._settings.longest_wait_frames)


def _witness(seen: Seen) -> Witness | None:
    if seen.template is None or unfit(seen.analysis, seen.sighting.focus, enrolling=False):
        return None
    return Witness(seen.template, seen.quality)
