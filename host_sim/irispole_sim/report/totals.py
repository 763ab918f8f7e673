"""The whole replay in figures: where frames and eyes were lost, and where the time went."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irispole.results.folder import FRAMES, PASSAGES, read_lines

_STAGES = {
    "detectd, for each frame": ("detect", "filter", "track", "send"),
    "segmentd, for each eye": ("segment", "circles", "unroll", "quality", "eye_total", "lens", "store"),
}


@dataclass(frozen=True)
class Step:
    name: str
    count: int
    losses: Mapping[str, int]  # since the step before, by reason


def funnel(folder: Path, summary: Mapping[str, Any]) -> dict[str, list[Step]]:
    """Each step and its losses add up to the step before."""
    with_eye, weak, blurred = 0, Counter[str](), Counter[str]()
    for line in read_lines(folder / FRAMES):
        with_eye += any(found["focus"] is not None for found in line["candidates"])
        for found in line["candidates"]:
            if found["rejected"]:
                (weak if found["focus"] is None else blurred)[found["rejected"]] += 1
    read, eyes = (
        summary["frames"] - sum(summary["frames_lost"].values()),
        summary["candidates"] - weak.total(),
    )
    patterns, late = summary["patterns"], Counter(summary["rejections"]) - weak - blurred
    best = sum(len(line["best_frames"]) for line in read_lines(folder / PASSAGES))
    return {
        "Frames": [
            Step("Exposed", summary["frames"], {}),
            Step("Searched", read, summary["frames_lost"]),
            Step("With an eye", with_eye, {"no eye": read - with_eye}),
        ],
        "Eyes, frame by frame": [
            Step("Candidates", summary["candidates"], {}),
            Step("Eyes", eyes, weak),
            Step("Sharp", eyes - blurred.total(), blurred),
            Step("Patterns", patterns, late),
            Step("Delivered", best, {"not among the best": patterns - best}),
        ],
    }


def stage_times(summary: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    timed = summary["stages"]
    groups = {group: {n: timed[n] for n in names if n in timed} for group, names in _STAGES.items()}
    return {group: stages for group, stages in groups.items() if stages}
