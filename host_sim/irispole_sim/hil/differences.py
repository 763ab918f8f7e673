"""How two replays of the same recordings differ: in networks and decisions at all, in measures by much."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from irispole.sources.images import read_image
from irispole_sim.hil.results import Line, Place, Results

NETWORK, DECISION, MEASURE = KINDS = "network", "decision", "measure"

# Room for another CPU's rounding and another release of OpenCV, and for no more. By field or its parent:
# an amount, or a share of the larger value if that is more. A contrast moves by whole grey levels.
TOLERANCES = {
    "eye_box": (0.05, 0),
    "iris_box": (0.05, 0),
    "score": (0.001, 0),
    "focus": (0.01, 0.01),
    "iris": (0.25, 0),
    "pupil": (0.25, 0),
    "quality": (1.5, 0.05),
    "lens": (0.05, 0),
}
IMAGE_TOLERANCES = {"pattern": 1.0, "pattern_mask": 5.1}  # the mean difference, in grey levels
TIED_QUALITY = 1.0  # of 100; either of two frames this close may be chosen as the better

_CANDIDATE_FIELDS = ("rejected", "passage", "side", "eye_box", "iris_box", "score", "focus")
_EYE_FIELDS = ("status", "reason", "passage", "iris", "pupil", "quality", "lens")
_DELIVERY_FIELDS = ("passage", "patterns", "lens")


@dataclass(frozen=True)
class Difference:
    kind: str  # one of KINDS
    field: str  # such as "iris.r"
    text: str  # for people, such as "32.1 against 33.4"

    def __str__(self) -> str:
        return f"{self.field}: {self.text}"


@dataclass(frozen=True)
class Mismatch:
    """A frame, an eye or a delivery that is not the same in both. Images in a line are in its own folder."""

    place: Place
    a: Line | None  # None if only the other replay has it
    b: Line | None
    differences: tuple[Difference, ...]  # never empty


@dataclass(frozen=True)
class Comparison:
    a: Results
    b: Results
    frames: tuple[Mismatch, ...]
    eyes: tuple[Mismatch, ...]
    deliveries: tuple[Mismatch, ...]

    @property
    def same(self) -> bool:
        return not (self.frames or self.eyes or self.deliveries)

    @property
    def networks_compared(self) -> bool:
        return self.a.traced and self.b.traced

    def describe(self, *kinds: str) -> list[str]:
        """A line for each difference, in the order of the frames."""
        mismatches = sorted((*self.frames, *self.eyes, *self.deliveries), key=lambda found: found.place)
        return [
            f"{mismatch.place}: {difference}"
            for mismatch in mismatches
            for difference in mismatch.differences
            if difference.kind in (kinds or KINDS)
        ]


def compare(a: Path, b: Path) -> Comparison:
    """Of two results folders."""
    first, second = Results.read(a), Results.read(b)
    return Comparison(
        first,
        second,
        tuple(_mismatches("frame", first.frames, second.frames, _frame)),
        tuple(_mismatches("eye", first.eyes, second.eyes, partial(_eye, a, b))),
        tuple(_mismatches("delivery", first.deliveries, second.deliveries, _delivery)),
    )


def _mismatches(
    noun: str,
    a: Mapping[Place, Line],
    b: Mapping[Place, Line],
    differ: Callable[[Line, Line], Iterator[Difference]],
) -> Iterator[Mismatch]:
    for place in sorted(a.keys() | b.keys()):
        if place in a and place in b:
            differences = tuple(differ(a[place], b[place]))
        else:
            differences = (Difference(DECISION, noun, f"only in the {'first' if place in a else 'second'}"),)
        if differences:
            yield Mismatch(place, a.get(place), b.get(place), differences)


def _frame(a: Line, b: Line) -> Iterator[Difference]:
    if a["lost"] != b["lost"]:
        yield Difference(DECISION, "frame", f"{a['lost'] or 'processed'} against {b['lost'] or 'processed'}")
        return
    yield from _network("detector", a, b)
    # From the left, since two scores that nearly tie could come in either order.
    ours, theirs = (
        sorted(line["candidates"], key=lambda c: c["iris_box"] or c["eye_box"]) for line in (a, b)
    )
    if len(ours) != len(theirs):
        yield Difference(DECISION, "candidates", f"{len(ours)} against {len(theirs)}")
        return
    for number, pair in enumerate(zip(ours, theirs, strict=True)):
        yield from _fields(f"candidate {number} ", _CANDIDATE_FIELDS, *pair)


def _eye(folder_a: Path, folder_b: Path, a: Line, b: Line) -> Iterator[Difference]:
    yield from _network("segmenter", a, b)
    yield from _fields("", _EYE_FIELDS, a, b)
    for name, most in IMAGE_TOLERANCES.items():
        if a[name] and b[name]:
            levels = np.abs(
                read_image(folder_a / a[name]).astype(int) - read_image(folder_b / b[name])
            ).mean()
            if levels > most:
                yield Difference(MEASURE, name, f"{levels:.2f} grey levels apart on average")


def _delivery(a: Line, b: Line) -> Iterator[Difference]:
    yield from _fields("delivery ", _DELIVERY_FIELDS, a, b)
    ours, theirs = ([a["qualities"].get(frame, np.inf) for frame in line["best_frames"]] for line in (a, b))
    if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=0, atol=TIED_QUALITY):
        yield Difference(DECISION, "delivery best_frames", f"{a['best_frames']} against {b['best_frames']}")


def _network(task: str, a: Line, b: Line) -> Iterator[Difference]:
    if "trace" not in a or "trace" not in b:
        return
    if a["trace"]["input"] != b["trace"]["input"]:
        yield Difference(NETWORK, task, "it was given different pixels")
    elif a["trace"]["outputs"] != b["trace"]["outputs"]:
        yield Difference(NETWORK, task, "the same pixels gave different outputs")


def _fields(prefix: str, names: tuple[str, ...], a: Line, b: Line) -> Iterator[Difference]:
    for name in names:
        yield from _values(prefix + name, name, a[name], b[name])


def _values(label: str, field: str, a: Any, b: Any) -> Iterator[Difference]:
    if a == b:
        return
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a:
            if key in b:  # a later release may measure more
                yield from _values(f"{label}.{key}", field, a[key], b[key])
    elif field in TOLERANCES and all(isinstance(value, int | float | list) for value in (a, b)):
        amount, share = TOLERANCES[field]
        if not np.abs(np.subtract(a, b)).max() <= max(amount, share * np.abs([a, b]).max()):  # as NaN is not
            yield Difference(MEASURE, label, f"{a} against {b}")
    else:
        yield Difference(DECISION, label, f"{a} against {b}")
