"""One episode as the page shows it, within a budget of bytes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irispole.results.reader import EyeLine, FrameLine
from irispole_sim.report.episodes import Episode, Side
from irispole_sim.report.excerpts import Excerpt, detail
from irispole_sim.report.misses import Miss, Truth
from irispole_sim.report.pictures import PicturedEye, frame_sketch
from irispole_sim.report.timeline import Timeline, timeline
from irispole_sim.report.words import Account, account

_BASE64_GROWTH = 4 / 3


@dataclass(frozen=True)
class SideView:
    side: Side
    account: Account
    eyes: list[PicturedEye]


@dataclass(frozen=True)
class EpisodeView:
    episode: Episode
    misses: list[Miss]
    candidates: int
    sides: dict[str, SideView]
    timeline: Timeline
    frames: list[dict[str, Any]]  # for the scrubber
    first_shown: int


def make_view(
    folder: Path, excerpt: Excerpt, truth: Truth, focus_limit: float | None, budget_bytes: int
) -> EpisodeView:
    episode, sides = excerpt.episode, {}
    share_bytes = budget_bytes // (len(episode.sides) + 2)
    for name, side in episode.sides.items():
        eyes = _affordable_eyes(folder, excerpt.eyes[name], share_bytes)
        sides[name] = SideView(side, account(episode, side, focus_limit), eyes)
        budget_bytes -= sum(eye.size_bytes for eye in eyes)
    wanted = _telling_frames(excerpt, sides)
    lines = _affordable_frames([line for line in excerpt.frames if not line.lost], wanted, budget_bytes)
    frames = [_scrubbed(folder, line, truth) for line in lines]
    chart = timeline(excerpt, focus_limit)
    return EpisodeView(episode, excerpt.misses, excerpt.candidates, sides, chart, frames, wanted[0])


def _telling_frames(excerpt: Excerpt, sides: dict[str, SideView]) -> list[int]:
    """The first is shown first: a miss, or else the best frame that has a crop of the most eyes."""
    cropped = [eye.line.frame for view in sides.values() for eye in view.eyes]
    return [
        *(miss.middle_frame for miss in excerpt.misses),
        *sorted(cropped, key=cropped.count, reverse=True),
        *(view.side.sharpest_frame for view in sides.values()),
    ] or [max(excerpt.frames, key=detail).frame]


def _affordable_eyes(folder: Path, lines: list[EyeLine], budget_bytes: int) -> list[PicturedEye]:
    """As many as fit, but always the first. One is about as large as another."""
    eyes: list[PicturedEye] = []
    for line in lines:
        if eyes and sum(eye.size_bytes for eye in eyes) + eyes[-1].size_bytes > budget_bytes:
            break
        eyes.append(PicturedEye.of(folder, line))
    return eyes


def _affordable_frames(lines: list[FrameLine], wanted: list[int], budget_bytes: float) -> list[FrameLine]:
    """Those nearest to the wanted frames, then others spread evenly between them."""
    if not lines:
        return []
    chosen = {min(range(len(lines)), key=lambda i: abs(lines[i].frame - frame)) for frame in wanted}
    budget_bytes -= _BASE64_GROWTH * sum(detail(lines[i]) for i in chosen)
    # With their bits reversed, numbers come in an order that halves the gaps again and again.
    for i in sorted(set(range(len(lines))) - chosen, key=lambda i: f"{i:016b}"[::-1]):
        if (budget_bytes := budget_bytes - _BASE64_GROWTH * detail(lines[i])) < 0:
            break
        chosen.add(i)
    return [lines[i] for i in sorted(chosen)]


def _scrubbed(folder: Path, line: FrameLine, truth: Truth) -> dict[str, Any]:
    irises = [eye["iris"].values() for eye in truth.eyes(line.source, line.frame)]
    return frame_sketch(folder, line) | {
        "frame": line.frame,
        "time_s": line.time_s,
        "truth": [[round(value) for value in iris] for iris in irises],
    }
