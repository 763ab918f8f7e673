"""Cuts a replay into scenes: its passages, and the stretches between them, where misses hide."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irispole.results.folder import FRAMES, PASSAGES, RESULTS, read_lines
from irispole_sim.report.misses import Miss

Line = dict[str, Any]
_SHORTEST_STRETCH_FRAMES = 12  # a shorter one is shown with a passage beside it
_MOST_FRAMES, _MOST_EYES = 80, 10  # kept of a scene, and of each side in it


@dataclass
class Side:
    """One eye of a passage."""

    peak: tuple[float, int] = (0.0, 0)  # the best focus, and its frame
    rejections: Counter[str] = field(default_factory=Counter)  # by the filter
    analysed: int = 0
    delivered: list[int] = field(default_factory=list)  # frames
    eyes: list[Line] = field(default_factory=list)  # of results, the most telling first


@dataclass
class Scene:
    source: str
    first_line: int  # the line in the frame log of this recording's frame 0, even if that was skipped
    frames: range
    passage: int | None = None
    sides: defaultdict[str, Side] = field(default_factory=lambda: defaultdict(Side))
    kept: list[Line] = field(default_factory=list)  # of the frame log, in order
    misses: list[Miss] = field(default_factory=list)
    lost: int = 0
    candidates: int = 0

    @property
    def start(self) -> int:
        return self.first_line + self.frames.start

    @property
    def stop(self) -> int:
        return self.first_line + self.frames.stop

    @property
    def delivered(self) -> bool:
        return any(side.delivered for side in self.sides.values())

    @property
    def key_frames(self) -> list[int]:
        """Those that must have a thumbnail, the most telling first."""
        return [
            *(miss.frames[len(miss.frames) // 2] for miss in self.misses),
            *(eye["frame"] for side in self.sides.values() for eye in side.eyes),
            *(frame for _, frame in sorted((side.peak for side in self.sides.values()), reverse=True)),
        ]


def find_scenes(folder: Path) -> list[Scene]:
    """In order, with every frame in at least one. They hold no lines yet."""
    recordings: list[tuple[Scene, dict[int, Scene]]] = []
    for number, line in enumerate(read_lines(folder / FRAMES)):
        source, frame = line["source"], line["frame"]
        begun = Scene(source, number - frame, range(frame, frame))
        if not recordings or (recordings[-1][0].source, recordings[-1][0].frames.stop) != (source, frame):
            recordings.append((begun, {}))
        whole, passages = recordings[-1]
        whole.frames = range(whole.frames.start, frame + 1)
        for found in line["candidates"]:
            if (passage := found["passage"]) is not None:
                scene = passages.setdefault(passage, Scene(source, begun.first_line, begun.frames, passage))
                scene.frames = range(scene.frames.start, frame + 1)
                side = scene.sides[found["side"]]
                side.peak = max(side.peak, (found["focus"], frame))
                side.rejections.update(filter(None, [found["rejected"]]))
    by_passage = {passage: scene for _, passages in recordings for passage, scene in passages.items()}
    for line in read_lines(folder / PASSAGES):
        if line["passage"] in by_passage:
            by_passage[line["passage"]].sides[line["side"]].delivered += line["best_frames"]
    return [scene for whole, passages in recordings for scene in _covering(whole, list(passages.values()))]


def _covering(whole: Scene, passages: list[Scene]) -> list[Scene]:
    scenes, covered = [], whole.frames.start
    for scene in passages:
        if scene.frames.start - covered >= _SHORTEST_STRETCH_FRAMES:
            scenes.append(Scene(whole.source, whole.first_line, range(covered, scene.frames.start)))
        else:
            scene.frames = range(min(covered, scene.frames.start), scene.frames.stop)
        scenes.append(scene)
        covered = max(covered, scene.frames.stop)
    if not scenes or whole.frames.stop - covered >= _SHORTEST_STRETCH_FRAMES:
        return [*scenes, Scene(whole.source, whole.first_line, range(covered, whole.frames.stop))]
    scenes[-1].frames = range(scenes[-1].frames.start, whole.frames.stop)
    return scenes


def fill(folder: Path, scenes: Sequence[Scene]) -> None:
    """Gives each scene a bounded number of its eyes and frames. `scenes` are in order."""
    by_passage = {scene.passage: scene for scene in scenes}
    for line in read_lines(folder / RESULTS):
        if line["passage"] in by_passage:
            side = by_passage[line["passage"]].sides[line["side"]]
            line["delivered"] = line["frame"] in side.delivered
            side.analysed += 1
            side.eyes = sorted([*side.eyes, line], key=_telling, reverse=True)[:_MOST_EYES]
    waiting, begun = list(reversed(scenes)), list[Scene]()
    for number, line in enumerate(read_lines(folder / FRAMES)):
        while waiting and waiting[-1].start <= number:
            begun.append(waiting.pop())
        begun = [scene for scene in begun if number < scene.stop]
        for scene in begun:
            _offer(scene, line)


def _telling(eye: Line) -> tuple[bool, bool, float]:
    return eye["delivered"], not eye["pattern"], eye["quality"]["score"] if eye["quality"] else eye["focus"]


def _offer(scene: Scene, line: Line) -> None:
    """A long scene keeps the busiest frame of each slice of its time, so a brief visitor is not skipped."""
    scene.lost += bool(line["lost"])
    scene.candidates += len(line["candidates"])
    stride = -(-len(scene.frames) // _MOST_FRAMES)
    if not scene.kept or scene.kept[-1]["frame"] // stride != line["frame"] // stride:
        scene.kept.append(line)
        return
    wanted = scene.key_frames
    if scene.kept[-1]["frame"] in wanted:
        scene.kept += [line] * (line["frame"] in wanted)
    else:
        scene.kept[-1] = max(
            scene.kept[-1], line, key=lambda x: (x["frame"] in wanted, len(x["candidates"]), detail(x))
        )


def detail(line: Line) -> int:
    """The size of a frame's JPEG: a face takes about three times what an empty corridor does."""
    return 0 if line["lost"] else line["thumbnail"][1]
