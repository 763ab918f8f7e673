"""Picks each eye's best frames and lens verdict in a passage, and says when they are final."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from irispole.core.config import PassageSettings
from irispole.core.values import EyeKey, LensVerdict, Sighting
from irispole.vision.stages import Analysis

Seen = tuple[Sighting, Analysis]
_REMEMBERED_EYES = 64


@dataclass(frozen=True)
class Selection:
    """What one eye of one passage gave."""

    best: tuple[Seen, ...]  # best first; never empty
    patterns: int  # how many there were to choose from
    lens: LensVerdict


@dataclass
class _Run:
    """One eye's sharp frames since it was last delivered."""

    seen: list[Seen] = field(default_factory=list)
    lens: LensVerdict | None = None  # set when the run is final


class Selector:
    """A face stays in view for up to a second after it leaves the focus, so nothing waits for it to go."""

    def __init__(self, settings: PassageSettings) -> None:
        self._settings = settings
        self._open: dict[EyeKey, _Run] = {}
        self._waiting: deque[tuple[Seen, _Run]] = deque()
        # It outlasts a run, so that an eye that comes back after a blink is judged on all its frames.
        self._evidence: dict[EyeKey, tuple[float, float]] = {}

    def add(self, sighting: Sighting, analysis: Analysis, lens_logit: float | None = None) -> None:
        eye = sighting.eye
        run = self._open.setdefault(eye, _Run())
        run.seen.append((sighting, analysis))
        self._waiting.append(((sighting, analysis), run))
        if lens_logit is not None:
            # Blur erases a fine print first, so the sharpest frames count for most.
            weight = sighting.focus**4 + 1e-6
            total, weights = self._evidence.pop(eye, (0.0, 0.0))
            self._evidence[eye] = total + weight * lens_logit, weights + weight
            if len(self._evidence) > _REMEMBERED_EYES:
                del self._evidence[next(iter(self._evidence))]

    def settled(self, frame: float = math.inf) -> list[Selection]:
        """Takes out those that are final once `frame` is complete; by default, all."""
        selections = []
        for due, eye in sorted((self._due(run), eye) for eye, run in self._open.items()):
            if due <= frame:
                run, (total, weights) = self._open.pop(eye), self._evidence.get(eye, (0.0, 0))
                run.lens = LensVerdict.of(total / weights if weights else None)
                if ranked := sorted((seen for seen in run.seen if seen[1].pattern), key=_rank):
                    selections.append(
                        Selection(tuple(ranked[: self._settings.best_frames]), len(ranked), run.lens)
                    )
        return selections

    def judged(self) -> Iterator[tuple[Sighting, Analysis, LensVerdict]]:
        """Takes out the eyes whose verdict is final, in the order that they came."""
        while self._waiting and (lens := self._waiting[0][1].lens):
            yield *self._waiting.popleft()[0], lens

    def _due(self, run: _Run) -> int:
        """When it has left the focus; someone who stands still in it is not kept waiting."""
        first, last = run.seen[0][0].frame, run.seen[-1][0].frame
        return min(last + self._settings.settle_frames, first + self._settings.longest_wait_frames)


def _rank(seen: Seen) -> float:
    quality = seen[1].quality
    return -quality.score if quality else 0.0
