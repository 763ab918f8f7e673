"""A replay's results, held so that each line can be found again in another replay's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from irispole.results.reader import EyeLine, FrameLine, Results, Summary, TraceLine
from irispole_sim.report.episodes import Episode, find_episodes

LineT = TypeVar("LineT", FrameLine, EyeLine)


class Place(NamedTuple):
    """Paths differ between machines, so a recording is known by its position on the command line."""

    recording: int
    frame: int  # of a delivery, the one in which that eye was sharpest
    side: str = ""  # empty for a whole frame
    repeat: int = 0  # tells apart lines that agree in all else, such as two eyes of unknown side

    def __str__(self) -> str:
        return f"recording {self.recording}, frame {self.frame}" + f", {self.side} eye" * bool(self.side)


@dataclass(frozen=True)
class IndexedResults:
    folder: Path
    summary: Summary
    frames: dict[Place, FrameLine]
    eyes: dict[Place, EyeLine]
    episodes: list[Episode]
    traces: dict[Place, TraceLine] | None  # of each frame and eye that a network ran for, after `--trace`

    @classmethod
    def read(cls, folder: Path) -> IndexedResults:
        results = Results(folder)
        summary = results.summary()
        frames, eyes = dict(_placed(results.frames(), summary)), dict(_placed(results.eyes(), summary))
        detector, segmenter, traces = results.trace("detector"), results.trace("segmenter"), None
        if detector is not None and segmenter is not None:
            # A run that was cut short traced more than it wrote.
            searched = (place for place, line in frames.items() if not line.lost)
            traces = dict(zip(searched, detector, strict=False)) | dict(zip(eyes, segmenter, strict=False))
        return cls(folder, summary, frames, eyes, find_episodes(results), traces)

    def eye_of(self, passage: int | None, side: str, frame: int | None) -> EyeLine | None:
        return self._by_passage.get((passage, side, frame))

    @cached_property
    def _by_passage(self) -> dict[tuple[int | None, str, int | None], EyeLine]:
        return {(line.passage, line.side, line.frame): line for line in self.eyes.values()}


def _placed(lines: Iterable[LineT], summary: Summary) -> Iterator[tuple[Place, LineT]]:
    positions = {source: summary.recordings.index(source) for source in summary.recordings}
    seen = Counter[Place]()
    for line in lines:
        place = Place(positions.get(line.source, -1), line.frame, getattr(line, "side", ""))
        yield place._replace(repeat=seen[place]), line
        seen[place] += 1
