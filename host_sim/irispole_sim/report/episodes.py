"""Cuts a replay into episodes: its passages, and the stretches between them, where misses hide."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from irispole.core.values import LEFT, RIGHT, UNKNOWN
from irispole.results.reader import DecisionLine, DeliveryLine, EyeLine, FrameLine, Results

FAKES = {"lens": "textured", "print": "printed"}  # each check, and its verdict on a fake
_SHORTEST_STRETCH_FRAMES = 12  # a shorter one is shown with a passage beside it


class Glimpse(NamedTuple):
    """An eye in one frame, as detectd judged it."""

    focus: float
    rejected: str | None
    x: float
    y: float
    width_px: float


@dataclass
class Side:
    """One eye of a passage. Each dictionary is by frame."""

    glimpses: dict[int, Glimpse] = field(default_factory=dict)
    qualities: dict[int, float] = field(default_factory=dict)  # of those that gave a pattern
    failures: dict[int, str] = field(default_factory=dict)  # why a sharp one gave none
    deliveries: list[DeliveryLine] = field(default_factory=list)

    @property
    def analysed(self) -> int:
        return len(self.qualities) + len(self.failures)

    @property
    def sharpest_frame(self) -> int:
        return max(self.glimpses, key=lambda frame: self.glimpses[frame].focus)

    @property
    def best_frames(self) -> list[int]:
        return [frame for delivery in self.deliveries for frame in delivery.best_frames]

    def verdicts(self, check: str) -> set[str]:
        return {getattr(delivery, check).verdict for delivery in self.deliveries}

    @property
    def fakes(self) -> list[str]:
        return [verdict for check, verdict in FAKES.items() if verdict in self.verdicts(check)]


@dataclass(eq=False)
class Reading:
    """One recording's frames, as one replay read them."""

    number: int  # its position on the command line
    source: str
    first_line: int  # the line in the frame log of its frame 0, even if that was skipped
    frames: range
    lost: dict[int, str] = field(default_factory=dict)  # the reason, by frame


@dataclass(eq=False)
class Episode:
    reading: Reading
    frames: range
    passage: int | None = None
    all_sides: defaultdict[str, Side] = field(default_factory=lambda: defaultdict(Side))
    decision: DecisionLine | None = None

    @property
    def lines(self) -> range:
        """Of the frame log."""
        return range(self.reading.first_line + self.frames.start, self.reading.first_line + self.frames.stop)

    @property
    def sides(self) -> dict[str, Side]:
        """As they lie in the picture, without the blurred frames from before an eye's side was clear."""
        sides = {name: self.all_sides[name] for name in (RIGHT, LEFT, UNKNOWN) if name in self.all_sides}
        if len(sides) > 1 and UNKNOWN in sides and not sides[UNKNOWN].analysed:
            del sides[UNKNOWN]
        return sides

    @property
    def captured(self) -> bool:
        return any(side.deliveries for side in self.all_sides.values())

    @property
    def fakes(self) -> list[str]:
        return sorted({verdict for side in self.all_sides.values() for verdict in side.fakes})

    @property
    def lost(self) -> Counter[str]:
        return Counter(filter(None, map(self.reading.lost.get, self.frames)))


def find_episodes(results: Results) -> list[Episode]:
    """In order, with every frame in at least one."""
    owners = _Owners(results.eyes())
    readings: dict[Reading, list[Episode]] = {}
    passages: dict[int, Episode] = {}
    for reading, line in _by_reading(results.frames()):
        episodes = readings.setdefault(reading, [])
        for found in line.candidates:
            box = found.iris_box or found.eye_box
            if found.passage is None or found.side is None or box is None:
                continue
            passage, side = owners.of(found.passage, found.side, line.frame)
            if passage not in passages:
                passages[passage] = Episode(reading, range(line.frame, line.frame), passage)
                episodes.append(passages[passage])
            episode = passages[passage]
            episode.frames = range(episode.frames.start, line.frame + 1)
            glimpse = Glimpse(found.focus or 0.0, found.rejected, box.x, box.y, box.width)
            episode.all_sides[side].glimpses[line.frame] = glimpse
    _add_outcomes(results, passages)
    return [episode for reading, found in readings.items() for episode in _covering(reading, found)]


class _Owners:
    """Whose each frame of a track turned out to be: segmentd splits and joins tracks by their irises."""

    def __init__(self, eyes: Iterator[EyeLine]) -> None:
        self._passages: defaultdict[int, dict[tuple[int, str], int]] = defaultdict(dict)
        for eye in eyes:
            self._passages[eye.tracked_as][eye.frame, eye.side] = eye.passage

    def of(self, track: int, side: str, frame: int) -> tuple[int, str]:
        """The passage and side. A blurred frame goes with the nearest sharp one, of that eye if possible."""
        if not (known := self._passages.get(track)):
            return track, side
        for possible in (side, LEFT, RIGHT) if side == UNKNOWN else (side,):
            if (frame, possible) in known:
                return known[frame, possible], possible
        return known[min(known, key=lambda sharp: (sharp[1] != side, abs(sharp[0] - frame)))], side


def _by_reading(lines: Iterator[FrameLine]) -> Iterator[tuple[Reading, FrameLine]]:
    """One recording may be named twice, so a new reading also begins where the numbers do."""
    reading = None
    for number, line in enumerate(lines):
        if reading is None or (reading.source, reading.frames.stop) != (line.source, line.frame):
            position = reading.number + 1 if reading else 0
            reading = Reading(position, line.source, number - line.frame, range(line.frame, line.frame))
        reading.frames = range(reading.frames.start, line.frame + 1)
        if line.lost:
            reading.lost[line.frame] = line.lost
        yield reading, line


def _add_outcomes(results: Results, passages: dict[int, Episode]) -> None:
    """A replay that was cut short may have logged an eye and not its frame."""
    sides = {
        (number, name): side for number, each in passages.items() for name, side in each.all_sides.items()
    }
    for eye in results.eyes():
        if side := sides.get((eye.passage, eye.side)):
            if eye.pattern:
                side.qualities[eye.frame] = eye.quality_score or 0.0
            else:
                side.failures[eye.frame] = eye.reason or "rejected"
    for delivery in results.deliveries():
        if side := sides.get((delivery.passage, delivery.side)):
            side.deliveries.append(delivery)
    for decision in results.decisions() or ():
        if decision.passage in passages:
            passages[decision.passage].decision = decision


def _covering(reading: Reading, passages: list[Episode]) -> list[Episode]:
    episodes, covered = [], reading.frames.start
    for episode in passages:
        if episode.frames.start - covered >= _SHORTEST_STRETCH_FRAMES:
            episodes.append(Episode(reading, range(covered, episode.frames.start)))
        else:
            episode.frames = range(min(covered, episode.frames.start), episode.frames.stop)
        episodes.append(episode)
        covered = max(covered, episode.frames.stop)
    if not episodes or reading.frames.stop - covered >= _SHORTEST_STRETCH_FRAMES:
        return [*episodes, Episode(reading, range(covered, reading.frames.stop))]
    episodes[-1].frames = range(episodes[-1].frames.start, reading.frames.stop)
    return episodes
