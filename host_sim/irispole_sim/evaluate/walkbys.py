"""Whole walk-bys and crowds: rendered, run through both daemons and scored against the truth."""

from __future__ import annotations

import functools
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from irispole.core.values import UNKNOWN, Pattern
from irispole.results.folder import FRAMES, PASSAGES, ResultsFolder
from irispole.results.reader import Results
from irispole.runtime.health import Health
from irispole.runtime.messages import End
from irispole.wiring.assembly import Assembly
from irispole_sim.evaluate.text import percent
from irispole_sim.evaluate.walkers import Walker
from irispole_sim.patterns import read_pattern
from irispole_sim.pc import Pc
from irispole_sim.synth import optics
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.crowds import CROWDS
from irispole_sim.synth.truth import eye_at, usable
from irispole_sim.synth.walkby import Film, Scene

# Twice the blur at the far end of the depth of field.
PLAINLY_BLURRED_PX = 2 * optics.defocus_px(optics.FOCUS_M + optics.DEPTH_OF_FIELD_M / 2)
_IN_A_ROW_EVERY = 5  # walk-bys, one has two people


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    walkers: list[Walker] = field(default_factory=list)  # those with a visible eye
    faults: list[str] = field(default_factory=list)

    def add(self, truth: Mapping[str, Any], out: Path) -> None:
        """An eye is visible if it is once open, whole, uncovered and within the depth of field."""
        frames = [frame["eyes"] for frame in truth["frames"]]
        visible = {(eye["person"], eye["side"]) for eyes in frames for eye in eyes if usable(eye)}
        best = {(x.passage, x.side, frame) for x in Results(out).deliveries() for frame in x.best_frames}
        delivered = set()
        ranked: defaultdict[int, list[tuple[float, str, Pattern]]] = defaultdict(list)
        pairings = set()
        for line in Results(out).eyes():
            if not (line.pattern and line.iris and line.quality):
                continue
            self.counts["patterns"] += 1
            if not (eye := eye_at(frames[line.frame], line.iris.x, line.iris.y)):
                self._fault("stray", truth, line.frame)
                continue
            pairings.add((eye["person"], line.passage))
            self.counts["unknown side"] += line.side == UNKNOWN
            if line.side not in (UNKNOWN, eye["side"]):
                self._fault("wrong side", truth, line.frame)
            if eye["defocus_px"] > PLAINLY_BLURRED_PX:
                self._fault("blurred", truth, line.frame)
            if (line.passage, line.side, line.frame) in best:
                delivered.add((eye["person"], eye["side"]))
                ranked[eye["person"]].append(
                    (line.quality_score or 0, line.side, read_pattern(out / line.pattern))
                )
        self.counts.update(scenes=1, visible=len(visible))
        for passage, people in Counter(passage for _, passage in pairings).items():
            if people > 1:
                self._fault("shared passage", truth, passage)
        for missed in sorted(visible - delivered):
            self._fault("missed", truth, missed)
        for person in sorted({person for person, _ in visible}):
            own = {passage for who, passage in pairings if who == person}
            self.counts["people"] += 1
            if len(own) != 1 or sum(passage in own for _, passage in pairings) != 1:
                self._fault("not one passage", truth, person)
            shown = [frame[1:] for frame in sorted(ranked[person], key=lambda frame: -frame[0])]
            self.walkers.append(Walker(set(truth["people"][person]["eyes"].values()), shown))
        self._add_filter(frames, out)

    def _add_filter(self, frames: Sequence[Sequence[Mapping[str, Any]]], out: Path) -> None:
        """Eyes between the depth of field and plain blur count neither way."""
        for line in Results(out).frames():
            boxes = [found.iris_box for found in line.candidates if found.iris_box and not found.rejected]
            passed = [eye_at(frames[line.frame], box.x, box.y) for box in boxes]
            for eye in frames[line.frame]:
                if usable(eye):
                    self.counts["TP" if eye in passed else "FN"] += 1
                elif eye["in_frame"] and eye["defocus_px"] > PLAINLY_BLURRED_PX:
                    self.counts["FP" if eye in passed else "TN"] += 1

    def _fault(self, kind: str, truth: Mapping[str, Any], where: object) -> None:
        self.counts[kind] += 1
        self.faults.append(f"seed {truth['seed']}: {kind}, {where}")

    def figures(self) -> dict[str, str]:
        n = self.counts
        return {
            "Visible eyes that give a pattern": percent(n["visible"] - n["missed"], n["visible"]),
            "People who are exactly one passage": percent(n["people"] - n["not one passage"], n["people"]),
            "Patterns": str(n["patterns"]),
            "... with the wrong side": str(n["wrong side"]),
            "... with side unknown": str(n["unknown side"]),
            "... from a plainly blurred frame": str(n["blurred"]),
            "... from something that is no eye": str(n["stray"]),
        }

    def crowd_figures(self) -> dict[str, str]:
        n = self.counts
        return {
            "Scenes": str(n["scenes"]),
            "Passages that hold two people": str(n["shared passage"]),
            "Visible eyes delivered": percent(n["visible"] - n["missed"], n["visible"]),
            "People who are exactly one passage": percent(n["people"] - n["not one passage"], n["people"]),
            "Patterns with the wrong side": str(n["wrong side"]),
        }


def walkby_scenes(count: int, first_seed: int = 0) -> list[Scene]:
    """And an empty corridor."""
    people = [2 if number % _IN_A_ROW_EVERY == 0 else 1 for number in range(1, count + 1)]
    return [Scene(seed, in_a_row) for seed, in_a_row in enumerate([*people, 0], first_seed)]


def run_scenes(pc: Pc, cast: Cast, scenes: Sequence[Scene]) -> Score:
    score, open_engine = Score(), functools.cache(pc.engine)
    for scene in tqdm(scenes, unit="scene", leave=False, disable=None):
        with tempfile.TemporaryDirectory(prefix="irispole-") as name:
            film, out = Film(scene, cast), Path(name, "results")
            _replay(
                Assembly(pc, Path(name), Health(), threading.Event(), open_engine, lossless=True), film, out
            )
            score.add(film.truth, out)
    return score


def run_crowds(pc: Pc, cast: Cast, count: int, first_seed: int = 0) -> dict[str, Score]:
    """By kind, and then all together. The kinds take turns."""
    seeds, scores, total = range(first_seed, first_seed + count), {}, Score()
    for turn, kind in enumerate(CROWDS):
        scores[kind] = run_scenes(pc, cast, [Scene(seed, crowd=kind) for seed in seeds[turn :: len(CROWDS)]])
        total.counts += scores[kind].counts
        total.faults += [f"{kind}, {fault}" for fault in scores[kind].faults]
    return scores | {"all": total}


def _replay(assembly: Assembly, film: Film, out: Path) -> None:
    """Both daemons as threads. Only the pixels that they ask for are rendered, which is ten times quicker."""
    folder = ResultsFolder(out, assembly.platform.config.output)
    folder.touch(FRAMES, PASSAGES)
    with assembly.segmentd([folder]) as segmentd, ThreadPoolExecutor(1) as pool:
        finished = pool.submit(segmentd.run)
        finished.add_done_callback(lambda done: assembly.stop.set() if done.exception() else None)
        try:
            with assembly.detectd(folder) as detectd:
                detectd.stream("film", film)
                detectd.sender.send(End(""))
            finished.result()
        finally:
            assembly.stop.set()
