"""Picks each eye's best frames and verdicts in a passage, and says when they are final."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from irispole.core.config import PassageSettings
from irispole.core.values import EyeKey, Sighting, Verdicts
from irispole.vision.fakes import Evidence, Tally
from irispole.vision.stages import Analysis

Seen = tuple[Sighting, Analysis]
_REMEMBERED_EYES = 64


@dataclass(frozen=True)
class Selection:
    """What one eye of one passage gave."""

    best: tuple[Seen, ...]  # best first; never empty
    patterns: int  # how many there were to choose from
    verdicts: Verdicts


@dataclass
class _Run:
    """One eye's sharp frames since it was last delivered."""

    tally: Tally
    seen: list[Seen] = field(default_factory=list)
    verdicts: Verdicts | None = None  # set when the run is final


class Selector:
    """A face stays in view for up to a second after it leaves the focus, so nothing waits for it to go."""

    def __init__(self, settings: PassageSettings) -> None:
        self._settings = settings
        self._open: dict[EyeKey, _Run] = {}
        self._waiting: deque[tuple[Seen, _Run]] = deque()
        # It outlasts a run, so that an eye that comes back after a blink is judged on all its frames.
        self._tallies: dict[EyeKey, Tally] = {}

    def add(self, sighting: Sighting, analysis: Analysis, evidence: Evidence | None = None) -> None:
        eye = sighting.eye
        run = self._open.setdefault(eye, _Run(self._tallies.pop(eye, Tally())))
        run.seen.append((sighting, analysis))
        self._waiting.append(((sighting, analysis), run))
        self._tallies[eye] = run.tally  # now the newest
        run.tally.add(evidence, sighting.focus)
        if len(self._tallies) > _REMEMBERED_EYES:
            del self._tallies[next(iter(self._tallies))]

    def settled(self, frame: float = math.inf) -> list[Selection]:
        """Takes out those that are final once `frame` is complete; by default, all."""
        selections = []
        for due, eye in sorted((self._due(run), eye) for eye, run in self._open.items()):
            if due <= frame:
                run = self._open.pop(eye)
                run.verdicts = run.tally.close()
                if ranked := sorted((seen for seen in run.seen if seen[1].pattern), key=_rank):
                    selections.append(
                        Selection(tuple(ranked[: self._settings.best_frames]), len(ranked), run.verdicts)
                    )
        return selections

    def judged(self) -> Iterator[tuple[Sighting, Analysis, Verdicts]]:
        """Takes out the eyes whose verdicts are final, in the order that they came."""
        while self._waiting and (verdicts := self._waiting[0][1].verdicts):
            yield *self._waiting.popleft()[0], verdicts

    def _due(self, run: _Run) -> int:
        """When it has left the focus; someone who stands still in it is not kept waiting."""
        first, last = run.seen[0][0].frame, run.seen[-1][0].frame
        return min(last + self._settings.settle_frames, first + self._settings.longest_wait_frames)


def _rank(seen: Seen) -> float:
    quality = seen[1].quality
    return -quality.score if quality else 0.0
