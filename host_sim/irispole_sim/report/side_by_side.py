"""Two replays side by side: the sum first, then each eye that differs, then the frames."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irispole.core.errors import UnreadableError
from irispole.core.files import replace_file
from irispole.operate.page import render, worded
from irispole.results.reader import FrameLine
from irispole_sim.hil.differences import MEASURE, Comparison
from irispole_sim.hil.results import IndexedResults, Place
from irispole_sim.report import changes, words
from irispole_sim.report.pairing import PassageEye
from irispole_sim.report.pictures import PicturedEye, frame_sketch

_MOST_EYES, _MOST_FRAMES = 200, 60
_TOTALS = {"frames": "Frames", "candidates": "Candidates", "eyes_sent": "Sharp eyes", "patterns": "Patterns"}


@dataclass(frozen=True)
class Half:
    """An eye in one replay: its best crop or, with none, the frame in which it was sharpest."""

    sentences: str
    eye: PicturedEye | None = None
    sketch: dict[str, Any] | None = None


def write_comparison(found: Comparison, out: Path) -> Path:
    all_eyes = changes.eye_changes(found)
    eyes = [change for change in all_eyes if change.outcome != changes.SAME]
    frames = [mismatch for mismatch in found.frames if mismatch.a and mismatch.b]
    frames.sort(key=lambda mismatch: all(each.kind == MEASURE for each in mismatch.differences))
    page = render(
        Path(__file__).with_name("side_by_side.html"),
        found=found,
        names=words.short_names([*found.a.summary.recordings]),
        causes=changes.causes(found.a.summary, found.b.summary),
        inputs=changes.input_differences(found),
        tally=changes.tally(all_eyes),
        totals=list(_totals(found)),
        eye_count=len(eyes),
        eyes=[(c, _half(found.a, c.pair.a), _half(found.b, c.pair.b)) for c in eyes[:_MOST_EYES]],
        frame_count=len(frames),
        frames=[(m, _sketch(found.a, m.a), _sketch(found.b, m.b)) for m in frames[:_MOST_FRAMES]],
    )
    replace_file(out, page.encode(errors="replace"))
    return out


def _totals(found: Comparison) -> Iterator[tuple[str, int, int]]:
    a, b = found.a.summary, found.b.summary
    yield from ((label, getattr(a, name), getattr(b, name)) for name, label in _TOTALS.items())
    for label, ours, theirs in (
        ("Frames lost", a.frames_lost, b.frames_lost),
        ("Rejected", a.rejections, b.rejections),
    ):
        for reason in ours | theirs:
            yield f"{label}: {worded(reason)}", ours.get(reason, 0), theirs.get(reason, 0)


def _half(results: IndexedResults, followed: PassageEye | None) -> Half:
    if followed is None:
        return Half("This eye was not followed here.")
    episode, side = followed.episode, followed.side
    sentences = words.account(episode, side, results.summary.focus_limit).sentences
    frame = next(iter([*side.best_frames, *side.failures]), None)
    if line := results.eye_of(episode.passage, followed.name, frame):
        with suppress(UnreadableError):  # a reference may be kept without its pictures
            return Half(sentences, eye=PicturedEye.of(results.folder, line))
    sharpest = results.frames.get(Place(episode.reading.number, side.sharpest_frame))
    return Half(sentences, sketch=_sketch(results, sharpest))


def _sketch(results: IndexedResults, line: FrameLine | None) -> dict[str, Any] | None:
    with suppress(OSError):  # the same
        return frame_sketch(results.folder, line) if line and not line.lost else None
    return None
