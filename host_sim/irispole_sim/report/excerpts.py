"""The few lines of a replay that the page shows of each episode, however long that is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from irispole.results.reader import EyeLine, FrameLine, Results
from irispole_sim.report.episodes import Episode, Side
from irispole_sim.report.misses import Miss

_MOST_FRAMES, _MOST_EYES = 80, 10  # of an episode, and of each side in it


@dataclass
class Excerpt:
    episode: Episode
    misses: list[Miss]
    # By side, the most telling first:
    eyes: defaultdict[str, list[EyeLine]] = field(default_factory=lambda: defaultdict(list))
    frames: list[FrameLine] = field(default_factory=list)  # in order
    candidates: int = 0

    @cached_property
    def key_frames(self) -> set[int]:
        """Those that must be kept. Ask once the eyes are in."""
        return {
            *(miss.middle_frame for miss in self.misses),
            *(eye.frame for eyes in self.eyes.values() for eye in eyes),
            *(side.sharpest_frame for side in self.episode.sides.values()),
        }

    def offer_eye(self, line: EyeLine) -> None:
        if side := self.episode.all_sides.get(line.side):
            ranked = sorted([*self.eyes[line.side], line], key=partial(_telling, side), reverse=True)
            self.eyes[line.side] = ranked[:_MOST_EYES]

    def offer_frame(self, line: FrameLine) -> None:
        """A long episode keeps the busiest frame of each slice of time, so a brief visitor is not skipped."""
        self.candidates += len(line.candidates)
        stride = -(-len(self.episode.frames) // _MOST_FRAMES)
        last = self.frames[-1] if self.frames else None
        if last is None or last.frame // stride != line.frame // stride or line.frame in self.key_frames:
            self.frames.append(line)
        elif last.frame not in self.key_frames:
            self.frames[-1] = max(last, line, key=lambda each: (len(each.candidates), detail(each)))


def fill(results: Results, excerpts: Sequence[Excerpt]) -> None:
    """In one pass over each file. `excerpts` are in order."""
    by_passage = {excerpt.episode.passage: excerpt for excerpt in excerpts}
    for eye in results.eyes():
        if eye.passage in by_passage:
            by_passage[eye.passage].offer_eye(eye)
    waiting, begun = list(reversed(excerpts)), list[Excerpt]()
    for number, line in enumerate(results.frames()):
        while waiting and waiting[-1].episode.lines.start <= number:
            begun.append(waiting.pop())
        begun = [excerpt for excerpt in begun if number in excerpt.episode.lines]
        for excerpt in begun:
            excerpt.offer_frame(line)


def _telling(side: Side, eye: EyeLine) -> tuple[bool, bool, float]:
    return eye.frame in side.best_frames, not eye.pattern, eye.quality_score or eye.focus or 0.0


def detail(line: FrameLine) -> int:
    """The size of a frame's JPEG: a face takes about three times what an empty corridor does."""
    return line.thumbnail[1]
