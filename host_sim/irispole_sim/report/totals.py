"""The whole replay in figures: who passed, where frames and eyes were lost, and where the time went."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irispole.results.reader import Results, StageTime, Summary
from irispole_sim.report.episodes import FAKES, Episode

_DETECTD_STAGES = "detect", "filter", "track", "send"  # all others are segmentd's


@dataclass(frozen=True)
class Check:
    """How one check for fakes went, in people."""

    flagged: int
    assessed: int
    unassessed: int  # of those who gave a pattern
    simulated: bool  # its model has seen only simulated fakes


@dataclass(frozen=True)
class Headcount:
    passed: int
    captured: int  # who gave a pattern
    eyes: int  # deliveries made
    decisions: Counter[str] | None  # None without --site
    checks: dict[str, Check]

    @classmethod
    def of(cls, episodes: Sequence[Episode], decided: bool) -> Headcount:
        passages = [episode for episode in episodes if episode.passage is not None]
        captured = [episode for episode in passages if episode.captured]
        return cls(
            len(passages),
            len(captured),
            sum(len(side.deliveries) for episode in captured for side in episode.sides.values()),
            Counter(each.decision.decision for each in passages if each.decision) if decided else None,
            {check: _check(captured, check) for check in FAKES},
        )


def _check(captured: Sequence[Episode], check: str) -> Check:
    by_person = [
        [getattr(delivery, check) for side in episode.sides.values() for delivery in side.deliveries]
        for episode in captured
    ]
    words = [{found.verdict for found in verdicts} - {"not_assessed"} for verdicts in by_person]
    assessed = sum(map(bool, words))
    simulated = any(found.simulated for verdicts in by_person for found in verdicts)
    return Check(sum(FAKES[check] in each for each in words), assessed, len(words) - assessed, simulated)


@dataclass(frozen=True)
class Step:
    name: str
    count: int
    losses: Mapping[str, int]  # since the step before, by reason


def funnel(results: Results, summary: Summary) -> dict[str, list[Step]]:
    """Each step and its losses add up to the step before."""
    with_eye, weak, blurred = 0, Counter[str](), Counter[str]()
    for line in results.frames():
        with_eye += any(found.focus is not None for found in line.candidates)
        for found in line.candidates:
            if found.rejected:
                (weak if found.focus is None else blurred)[found.rejected] += 1
    read = summary.frames - sum(summary.frames_lost.values())
    eyes = summary.candidates - weak.total()
    late = Counter(summary.rejections) - weak - blurred
    best = sum(len(line.best_frames) for line in results.deliveries())
    return {
        "Frames": [
            Step("Exposed", summary.frames, {}),
            Step("Searched", read, summary.frames_lost),
            Step("With an eye", with_eye, {"no eye": read - with_eye}),
        ],
        "Eyes, frame by frame": [
            Step("Candidates", summary.candidates, {}),
            Step("Eyes", eyes, weak),
            Step("Sharp", eyes - blurred.total(), blurred),
            Step("Patterns", summary.patterns, late),
            Step("Best frames", best, {"not among the best": summary.patterns - best}),
        ],
    }


def stage_times(summary: Summary) -> dict[str, dict[str, StageTime]]:
    groups: dict[str, dict[str, StageTime]] = {}
    for name, times in summary.stages.items():
        group = "detectd, for each frame" if name in _DETECTD_STAGES else "segmentd, for each eye"
        groups.setdefault(group, {})[name] = times
    return groups
