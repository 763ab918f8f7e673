"""report.html: one file that needs no network, and whose size does not depend on the recording's length."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irispole.core.files import replace_file
from irispole.operate.page import render
from irispole.results.folder import REPORT
from irispole.sources.recording import SENSOR_FPS
from irispole_sim.report import totals
from irispole_sim.report.card import make_card
from irispole_sim.report.misses import Truth
from irispole_sim.report.scenes import Scene, fill, find_scenes

MOST_SCENES = 220
PICTURE_BYTES = 15 * 10**6
_PASSAGE_SHARES = 4  # of those bytes, to a stretch's one


def write_report(folder: Path, summary: Mapping[str, Any], focus_limit: float | None) -> Path:
    scenes, truth = find_scenes(folder), Truth(folder, summary["recordings"])
    for miss in truth.misses:
        same = (scene for scene in scenes if scene.source == miss.eye.source)
        next(scene for scene in same if miss.frames[0] in scene.frames).misses.append(miss)
    shown = sorted(sorted(scenes, key=_urgency)[:MOST_SCENES], key=lambda scene: scene.start)
    fill(folder, shown)
    share_bytes = PICTURE_BYTES // max(sum(map(_shares, shown)), 1)
    page = render(
        Path(__file__).with_name(REPORT),
        summary=summary,
        passages=sum(scene.passage is not None for scene in scenes),
        delivered=sum(scene.delivered for scene in scenes),
        cards=[make_card(folder, s, truth, focus_limit, _shares(s) * share_bytes) for s in shown],
        left_out=len(scenes) - len(shown),
        truth=truth,
        focus_limit=focus_limit,
        funnel=totals.funnel(folder, summary),
        stage_times=totals.stage_times(summary),
        frame_ms=1000 / SENSOR_FPS,
    )
    replace_file(folder / REPORT, page.encode(errors="replace"))
    return folder / REPORT


def _urgency(scene: Scene) -> int:
    return 0 if scene.misses else 3 if scene.passage is None else 1 + scene.delivered


def _shares(scene: Scene) -> int:
    return 1 if scene.passage is None else _PASSAGE_SHARES
