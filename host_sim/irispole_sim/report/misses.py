"""Checks a replay against the ground truth that lies in its recordings."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from irispole.core.errors import MALFORMED, UsageError
from irispole.core.geometry import Circle
from irispole.core.text import read_text
from irispole.core.values import UNKNOWN
from irispole.results.reader import Results
from irispole_sim.report.episodes import Episode
from irispole_sim.synth.truth import TRUTH, eye_at, usable

_CONTEXT_FRAMES = 4  # each side of a miss that has no episode of its own


class TrueEye(NamedTuple):
    source: str
    person: int
    side: str


@dataclass(frozen=True)
class Miss:
    eye: TrueEye
    frames: list[int]  # in which it was open, whole and within the depth of field
    reasons: Counter[str]  # what became of it in those

    @property
    def middle_frame(self) -> int:
        return self.frames[len(self.frames) // 2]


class Truth:
    def __init__(self, results: Results, sources: Iterable[str]) -> None:
        self._frames: dict[str, dict[int, list[dict[str, Any]]]] = {}
        self.unread: list[Path] = []
        for source in dict.fromkeys(sources):
            if (path := Path(source, TRUTH)).is_file():
                try:
                    self._frames[source] = _read(path)
                except (UsageError, *MALFORMED):
                    self.unread.append(path)
        self.known = bool(self._frames)
        self.visible, self.misses = self._audit(results) if self.known else (0, [])

    def eyes(self, source: str, frame: int) -> list[dict[str, Any]]:
        return self._frames.get(source, {}).get(frame, [])

    def place_misses(self, episodes: list[Episode]) -> defaultdict[Episode, list[Miss]]:
        """Never in another person's passage: where only that has the frames, an episode is added."""
        placed: defaultdict[Episode, list[Miss]] = defaultdict(list)
        for miss in self.misses:
            around = [
                e for e in episodes if e.reading.source == miss.eye.source and miss.middle_frame in e.frames
            ]
            own = [episode for episode in around if self._follows(episode, miss.eye)]
            home = next(iter(own or (episode for episode in around if episode.passage is None)), None)
            if home is None:
                whole = around[0].reading.frames
                first = max(miss.frames[0] - _CONTEXT_FRAMES, whole.start)
                home = Episode(
                    around[0].reading, range(first, min(miss.frames[-1] + _CONTEXT_FRAMES, whole.stop))
                )
                episodes.append(home)
            placed[home].append(miss)
        return placed

    def _follows(self, episode: Episode, who: TrueEye) -> bool:
        seen = (
            eye_at(self.eyes(who.source, frame), glimpse.x, glimpse.y)
            for side in episode.all_sides.values()
            for frame, glimpse in side.glimpses.items()
        )
        return any(eye and eye["person"] == who.person for eye in seen)

    def _audit(self, results: Results) -> tuple[int, list[Miss]]:
        fates: defaultdict[TrueEye, dict[int, str]] = defaultdict(dict)
        sent = {}
        for line in results.frames():
            eyes, reasons = self.eyes(line.source, line.frame), {}
            for found in reversed(line.candidates):  # the best comes last, and has the last word
                box = found.iris_box or found.eye_box
                if box and (eye := eye_at(eyes, box.x, box.y)):
                    who = TrueEye(line.source, eye["person"], eye["side"])
                    reasons[who] = found.rejected or "unfinished"
                    if not found.rejected:
                        sent[found.passage, found.side, line.frame] = who
            for eye in filter(usable, eyes):
                who = TrueEye(line.source, eye["person"], eye["side"])
                fates[who][line.frame] = line.lost or reasons.get(who, "not_detected")
        visible = len(fates)
        for result in results.eyes():
            track, frame = result.tracked_as, result.frame
            seen = sent.get((track, result.side, frame)) or sent.get((track, UNKNOWN, frame))
            if seen and seen in fates:
                if result.pattern:
                    del fates[seen]
                elif result.frame in fates[seen]:
                    fates[seen][result.frame] = result.reason or "rejected"
        return visible, [Miss(eye, list(fate), Counter(fate.values())) for eye, fate in fates.items()]


def _read(path: Path) -> dict[int, list[dict[str, Any]]]:
    """Takes each field that is used later, so that another tool's file of this name fails here."""
    return {
        frame["frame"]: [
            {name: eye[name] for name in ("person", "side", "in_frame", "in_focus", "lids")}
            | {"hidden": eye.get("hidden", False)}
            | {"iris": {name: float(eye["iris"][name]) for name in Circle._fields}}
            for eye in frame["eyes"]
        ]
        for frame in json.loads(read_text(path))["frames"]
    }
