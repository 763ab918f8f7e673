"""Whole walk-bys: rendered, run through `irispole replay`, scored against the truth and deleted."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import trange

from irispole.core.errors import IrispoleError
from irispole.core.values import UNKNOWN, Pattern
from irispole.results.reader import Results
from irispole_sim.evaluate.text import percent
from irispole_sim.evaluate.walkers import Walker
from irispole_sim.patterns import read_pattern
from irispole_sim.synth import optics
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.truth import eye_at, usable
from irispole_sim.synth.walkby import Scene, write_walkby

# Twice the blur at the far end of the depth of field.
PLAINLY_BLURRED_PX = 2 * optics.defocus_px(optics.FOCUS_M + optics.DEPTH_OF_FIELD_M / 2)
_IN_A_ROW_EVERY = 5  # walk-bys, one has two people


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    walkers: list[Walker] = field(default_factory=list)  # those with a visible eye
    faults: list[str] = field(default_factory=list)

    def add(self, truth: Mapping[str, Any], out: Path) -> None:
        """An eye is visible if it is once open, whole and within the depth of field."""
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
                    (line.quality.score, line.side, read_pattern(out / line.pattern))
                )
        self.counts["visible"] += len(visible)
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


def run_walkbys(
    cast: Cast, count: int, variants: Mapping[str, Sequence[str]], first_seed: int = 0
) -> dict[str, Score]:
    """`count` walk-bys and an empty corridor, replayed with each variant's arguments."""
    scores = {name: Score() for name in variants}
    for number in trange(count + 1, unit="walk-by", leave=False, disable=None):
        people = 0 if number == count else 1 + (number % _IN_A_ROW_EVERY == _IN_A_ROW_EVERY - 1)
        with tempfile.TemporaryDirectory(prefix="irispole-") as name:
            truth = write_walkby(Path(name), Scene(first_seed + number, people), cast, progress=False)
            for variant, arguments in variants.items():
                command = [sys.executable, "-m", "irispole_sim", "replay", name, "--out", f"{name}/{variant}"]
                result = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
                if result.returncode:
                    raise IrispoleError(f"the replay of seed {truth['seed']} failed: {result.stderr.strip()}")
                scores[variant].add(truth, Path(name, variant))
    return scores
