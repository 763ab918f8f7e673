"""How two replays of the same recordings differ: in networks and decisions at all, in measures by much."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from irispole.operate.page import worded
from irispole.results.reader import EyeLine, FrameLine
from irispole.sources.images import read_image
from irispole_sim.hil.results import IndexedResults, Place
from irispole_sim.report.episodes import Side
from irispole_sim.report.pairing import Pair, pair_eyes

T = TypeVar("T")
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
    "print": (0.05, 0),
}
IMAGE_TOLERANCES = {"pattern": 1.0, "pattern_mask": 5.1}  # the mean difference, in grey levels
TIED_QUALITY = 1.0  # of 100; either of two frames this close may be chosen as the better

_CANDIDATE_FIELDS = ("rejected", "passage", "side", "eye_box", "iris_box", "score", "focus")
_EYE_FIELDS = ("status", "reason", "passage", "iris", "pupil", "quality", "lens", "print")
_DELIVERY_FIELDS = ("patterns", "lens", "print")
_NOTHING = {"rejected": "accepted", "reason": "accepted"}  # what null means; elsewhere, "none"


@dataclass(frozen=True)
class Difference:
    kind: str  # one of KINDS
    field: str  # such as "iris.r"
    text: str  # for people, such as "32.1 against 33.4"

    def __str__(self) -> str:
        return f"{self.field}: {self.text}"


@dataclass(frozen=True)
class Mismatch(Generic[T]):
    """A frame, an eye or a delivery that is not the same in both. Images in a line are in its own folder."""

    place: Place
    a: T | None  # None if only the other replay has it
    b: T | None
    differences: tuple[Difference, ...]  # never empty


@dataclass(frozen=True)
class Comparison:
    a: IndexedResults
    b: IndexedResults
    frames: tuple[Mismatch[FrameLine], ...]
    eyes: tuple[Mismatch[EyeLine], ...]  # frame by frame
    pairs: list[Pair]  # each eye of each person
    deliveries: tuple[Mismatch[Side], ...]  # of those pairs

    @property
    def same(self) -> bool:
        return not (self.frames or self.eyes or self.deliveries)

    @property
    def networks_compared(self) -> bool:
        return self.a.traces is not None and self.b.traces is not None

    def describe(self, *kinds: str) -> list[str]:
        """A line for each difference, in the order of the frames."""
        mismatches: list[Mismatch[Any]] = [*self.frames, *self.eyes, *self.deliveries]
        mismatches.sort(key=lambda found: found.place)
        return [
            f"{mismatch.place}: {difference}"
            for mismatch in mismatches
            for difference in mismatch.differences
            if difference.kind in (kinds or KINDS)
        ]


def compare(a: Path, b: Path) -> Comparison:
    """Of two results folders."""
    first, second = IndexedResults.read(a), IndexedResults.read(b)
    pairs = pair_eyes(first.episodes, second.episodes)
    return Comparison(
        first,
        second,
        tuple(_mismatches("frame", first.frames, second.frames, partial(_frame, first, second))),
        tuple(_mismatches("segmented eye", first.eyes, second.eyes, partial(_eye, first, second))),
        pairs,
        tuple(filter(None, map(_delivery_mismatch, pairs))),
    )


def _mismatches(
    noun: str, a: Mapping[Place, T], b: Mapping[Place, T], differ: Callable[[Place], Iterator[Difference]]
) -> Iterator[Mismatch[T]]:
    for place in sorted(a.keys() | b.keys()):
        differences = tuple(differ(place)) if place in a and place in b else (_only_in(noun, place in a),)
        if differences:
            yield Mismatch(place, a.get(place), b.get(place), differences)


def _only_in(noun: str, first: bool) -> Difference:
    return Difference(DECISION, noun, f"only in the {'first' if first else 'second'}")


def _frame(first: IndexedResults, second: IndexedResults, place: Place) -> Iterator[Difference]:
    a, b = first.frames[place], second.frames[place]
    if a.lost != b.lost:
        yield from _values("frame", "lost", a.lost or "processed", b.lost or "processed")
        return
    yield from _network("detector", first, second, place)
    # From the left, since two scores that nearly tie could come in either order.
    ours, theirs = (sorted(line.candidates, key=lambda c: c.iris_box or c.eye_box or ()) for line in (a, b))
    if len(ours) != len(theirs):
        yield Difference(DECISION, "candidates", f"{len(ours)} against {len(theirs)}")
        return
    for number, pair in enumerate(zip(ours, theirs, strict=True)):
        yield from _fields(f"candidate {number} ", _CANDIDATE_FIELDS, *pair)


def _eye(first: IndexedResults, second: IndexedResults, place: Place) -> Iterator[Difference]:
    a, b = first.eyes[place], second.eyes[place]
    yield from _network("segmenter", first, second, place)
    yield from _fields("", _EYE_FIELDS, a, b)
    for name, most in IMAGE_TOLERANCES.items():
        if (ours := getattr(a, name)) and (theirs := getattr(b, name)):
            gaps = read_image(first.folder / ours).astype(int) - read_image(second.folder / theirs)
            if (levels := np.abs(gaps).mean()) > most:
                yield Difference(MEASURE, name, f"{levels:.2f} grey levels apart on average")


def _delivery_mismatch(pair: Pair) -> Mismatch[Side] | None:
    a, b = (each.side if each and each.side.deliveries else None for each in (pair.a, pair.b))
    differences: list[Difference] = []
    if a and b:
        differences += delivery_differences(a, b)
    elif a or b:
        differences.append(_only_in("delivery", bool(a)))
    if pair.a and pair.b and (ours := pair.a.episode.decision) and (theirs := pair.b.episode.decision):
        differences += _fields("", ("decision", "person"), ours, theirs)
    eye = pair.either
    place = Place(eye.episode.reading.number, eye.side.sharpest_frame, eye.name)
    return Mismatch(place, a, b, tuple(differences)) if differences else None


def delivery_differences(a: Side, b: Side) -> Iterator[Difference]:
    if len(a.deliveries) != len(b.deliveries):
        yield Difference(DECISION, "deliveries", f"{len(a.deliveries)} against {len(b.deliveries)}")
    for pair in zip(a.deliveries, b.deliveries, strict=False):
        yield from _fields("delivery ", _DELIVERY_FIELDS, *pair)
    ours, theirs = ([a.qualities.get(frame, np.inf) for frame in side.best_frames] for side in (a, b))
    if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=0, atol=TIED_QUALITY):
        yield Difference(DECISION, "delivery best_frames", f"{a.best_frames} against {b.best_frames}")


def _network(task: str, first: IndexedResults, second: IndexedResults, place: Place) -> Iterator[Difference]:
    a, b = ((results.traces or {}).get(place) for results in (first, second))
    if a and b and a.input != b.input:
        yield Difference(NETWORK, task, "it was given different pixels")
    elif a and b and a.outputs != b.outputs:
        yield Difference(NETWORK, task, "the same pixels gave different outputs")


def _fields(prefix: str, names: tuple[str, ...], a: object, b: object) -> Iterator[Difference]:
    for name in names:
        ours, theirs = (msgspec.to_builtins(getattr(line, name)) for line in (a, b))
        yield from _values(prefix + name, name, ours, theirs)


def _values(label: str, field: str, a: Any, b: Any) -> Iterator[Difference]:
    if a == b:
        return
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a:
            if key in b and key != "simulated":  # a later release may measure more
                yield from _values(f"{label}.{key}", field, a[key], b[key])
    elif field in TOLERANCES and all(isinstance(value, int | float | tuple) for value in (a, b)):
        amount, share = TOLERANCES[field]
        if not np.abs(np.subtract(a, b)).max() <= max(amount, share * np.abs([a, b]).max()):  # as NaN is not
            yield Difference(MEASURE, label, f"{a} against {b}")
    else:
        yield Difference(DECISION, label, f"{_said(field, a)} against {_said(field, b)}")


def _said(field: str, value: object) -> str:
    if value is None:
        return _NOTHING.get(field, "none")
    if isinstance(value, dict):
        return "found"
    return worded(value) if isinstance(value, str) and field != "person" else str(value)
