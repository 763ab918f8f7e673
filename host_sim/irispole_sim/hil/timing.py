"""The paper's Table 9, as measured on a pole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from irispole_sim.hil.results import IndexedResults


class Published(NamedTuple):
    name: str
    mean_ms: float  # under stress
    rejected_percent: float | None = None


TABLE_9 = {  # by our name for the stage
    "detect": Published("Detection", 21.441),
    "filter": Published("Filter", 3.675, 94.75),
    "segment": Published("Preprocessing and segmentation", 8.536 + 26.626),
    "circles": Published("Pupil and iris circles", 6.298, 13.20),
    "unroll": Published("Unrolling", 27.806),
}


def page(address: str, runs: Mapping[str, IndexedResults], digests: Mapping[str, str]) -> str:
    lines = [f"# Stage times measured on {address}"]
    for name, results in runs.items():
        lines += [
            "",
            f"## {name.capitalize()}",
            "",
            f"{results.summary.frames} frames, {results.summary.frames_dropped} dropped.",
            "",
        ]
        heads = ("Stage", "Runs", "Mean ms", "p99 ms", "Rejected %", "Paper's ms", "Paper's rejected %")
        lines += _table(heads, [_row(stage, results) for stage in TABLE_9])
    lines += ["", "## What was measured", "", *_table(("Part", "SHA-256"), list(digests.items()))]
    return "\n".join([*lines, ""])


def _row(stage: str, results: IndexedResults) -> list[str]:
    name, paper_ms, paper_rejected = TABLE_9[stage]
    times = results.summary.stages.get(stage)
    measured = (times.mean_ms, times.p99_ms) if times else (None, None)
    figures = (*measured, _rejected(stage, results), paper_ms, paper_rejected)
    return [
        name,
        str(times.count if times else 0),
        *("" if value is None else f"{value:.2f}" for value in figures),
    ]


def _rejected(stage: str, results: IndexedResults) -> float | None:
    """A percentage of what reached the stage."""
    candidates = (found for line in results.frames.values() for found in line.candidates)
    verdicts = {
        "filter": [bool(found.rejected) for found in candidates if found.focus is not None],
        "circles": [eye.quality is None for eye in results.eyes.values()],
    }.get(stage)
    return 100 * sum(verdicts) / len(verdicts) if verdicts else None


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows)]
