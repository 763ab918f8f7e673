"""Checks a replay against the ground truth that lies in its recordings."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from irispole.core.geometry import Box, Circle
from irispole.results.folder import FRAMES, RESULTS, read_lines
from irispole_sim.synth.truth import TRUTH, eye_at, usable


class TrueEye(NamedTuple):
    source: str
    person: int
    side: str


@dataclass(frozen=True)
class Miss:
    eye: TrueEye
    frames: list[int]  # in which it was open, whole and within the depth of field
    reasons: Counter[str]  # what became of it in those


class Truth:
    def __init__(self, folder: Path, sources: Iterable[str]) -> None:
        self._frames: dict[str, dict[int, list[dict[str, Any]]]] = {}
        self.unread: list[Path] = []
        for source in sources:
            if (path := Path(source, TRUTH)).is_file():
                try:
                    self._frames[source] = _read(path)
                except (OSError, ValueError, LookupError, TypeError):
                    self.unread.append(path)
        self.known = bool(self._frames)
        self.visible, self.misses = self._audit(folder) if self.known else (0, [])

    def eyes(self, source: str, frame: int) -> list[dict[str, Any]]:
        return self._frames.get(source, {}).get(frame, [])

    def _audit(self, folder: Path) -> tuple[int, list[Miss]]:
        fates: defaultdict[TrueEye, dict[int, str]] = defaultdict(dict)
        sent = {}
        for line in read_lines(folder / FRAMES):
            eyes, reasons = self.eyes(line["source"], line["frame"]), {}
            for found in reversed(line["candidates"]):  # the best comes last, and has the last word
                box = Box(*found["iris_box"] or found["eye_box"])
                if eye := eye_at(eyes, box.x, box.y):
                    who = TrueEye(line["source"], eye["person"], eye["side"])
                    reasons[who] = found["rejected"] or "unfinished"
                    if not found["rejected"]:
                        sent[found["passage"], found["side"], line["frame"]] = who
            for eye in filter(usable, eyes):
                who = TrueEye(line["source"], eye["person"], eye["side"])
                fates[who][line["frame"]] = line["lost"] or reasons.get(who, "not_detected")
        visible = len(fates)
        for line in read_lines(folder / RESULTS):
            if (seen := sent.get((line["passage"], line["side"], line["frame"]))) and seen in fates:
                if line["pattern"]:
                    del fates[seen]
                elif line["frame"] in fates[seen]:
                    fates[seen][line["frame"]] = line["reason"]
        return visible, [Miss(eye, list(fate), Counter(fate.values())) for eye, fate in fates.items()]


def _read(path: Path) -> dict[int, list[dict[str, Any]]]:
    """Takes each field that is used later, so that another tool's file of this name fails here."""
    return {
        frame["frame"]: [
            {name: eye[name] for name in ("person", "side", "in_frame", "in_focus", "lids")}
            | {"iris": {name: float(eye["iris"][name]) for name in Circle._fields}}
            for eye in frame["eyes"]
        ]
        for frame in json.loads(path.read_bytes())["frames"]
    }
