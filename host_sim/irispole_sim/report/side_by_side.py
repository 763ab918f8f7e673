"""Two replays side by side, wherever they differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from irispole.core.errors import UnreadableError
from irispole.core.files import replace_file
from irispole.operate.page import render, sketch, worded
from irispole_sim.hil.differences import MEASURE, Comparison, Mismatch, compare
from irispole_sim.hil.results import Line
from irispole_sim.report.pictures import eye_pictures, thumbnail

_MOST_SHOWN = 60  # of each kind
_TOTALS = {"frames": "Frames", "candidates": "Candidates", "eyes_sent": "Sharp eyes", "patterns": "Patterns"}


def write_comparison(a: Path, b: Path, out: Path) -> Path:
    """Of two results folders, as the one file `out`."""
    found = compare(a, b)

    def pairs(mismatches: Sequence[Mismatch], view: Callable[[Path, Line], Any]) -> list[dict[str, Any]]:
        """Changed decisions come before changed measures."""
        ranked = sorted(mismatches, key=lambda m: all(change.kind == MEASURE for change in m.differences))
        return [
            vars(m) | {"views": [line and view(folder, line) for folder, line in ((a, m.a), (b, m.b))]}
            for m in ranked[:_MOST_SHOWN]
        ]

    page = render(
        Path(__file__).with_name("side_by_side.html"),
        found=found,
        totals=list(_totals(found)),
        eyes=pairs(found.eyes, _eye),
        frames=pairs(found.frames, _frame),
        deliveries=pairs(found.deliveries, lambda _, line: line),
    )
    replace_file(out, page.encode(errors="replace"))
    return out


def _totals(found: Comparison) -> Iterator[tuple[str, int, int]]:
    a, b = found.a.summary, found.b.summary
    yield from ((label, a[name], b[name]) for name, label in _TOTALS.items())
    for group, label in (("frames_lost", "Frames lost"), ("rejections", "Rejected")):
        for reason in a[group] | b[group]:
            yield f"{label}: {worded(reason)}", a[group].get(reason, 0), b[group].get(reason, 0)


def _eye(folder: Path, line: Line) -> Line:
    with suppress(UnreadableError):  # a reference may be kept without its pictures
        return line | {"pictures": eye_pictures(folder, line)}
    return line


def _frame(folder: Path, line: Line) -> Line:
    with suppress(KeyError, OSError):  # the same, or the frame was lost
        return line | {"sketch": sketch(line["shape"], thumbnail(folder, line), line["candidates"])}
    return line
