"""An episode's chart: each eye's focus or, with no passage, the picture's detail. Places are percentages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from irispole.core.values import UNKNOWN
from irispole_sim.report.episodes import Side
from irispole_sim.report.excerpts import Excerpt, detail

_HEADROOM = 1.15


@dataclass(frozen=True)
class Timeline:
    curves: dict[str, list[tuple[float, float, str]]]  # by side: x, y and what became of that frame
    limit_y: float | None
    lost_x: list[float]


def timeline(excerpt: Excerpt, focus_limit: float | None) -> Timeline:
    frames = excerpt.episode.frames
    if curves := {name: list(_focus(excerpt, side)) for name, side in excerpt.episode.sides.items()}:
        limit, least_top = focus_limit, focus_limit or 0.0
    else:  # an empty corridor lies low in the chart
        curves = {UNKNOWN: [(line.frame, detail(line), "") for line in excerpt.frames if not line.lost]}
        limit, least_top = None, 3 * min((value for _, value, _ in curves[UNKNOWN]), default=0)
    top = _HEADROOM * max([least_top, *(value for curve in curves.values() for _, value, _ in curve)]) or 1

    def x(frame: int) -> float:
        return round(100 * (frame - frames.start + 0.5) / len(frames), 2)

    def y(value: float) -> float:
        return round(100 - 100 * value / top, 1)

    return Timeline(
        {side: [(x(frame), y(value), state) for frame, value, state in curves[side]] for side in curves},
        y(limit) if limit else None,
        [x(line.frame) for line in excerpt.frames if line.lost],
    )


def _focus(excerpt: Excerpt, side: Side) -> Iterator[tuple[int, float, str]]:
    for line in excerpt.frames:
        if glimpse := side.glimpses.get(line.frame):
            passed = "best" if line.frame in side.best_frames else "sharp"
            yield line.frame, glimpse.focus, "blurred" if glimpse.rejected else passed
