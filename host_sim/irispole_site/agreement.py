"""Sorts the irises offered for one person into eyes, and finds those that cannot all be theirs."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from irispole.core.values import UNKNOWN
from irispole.matching import strangers
from irispole.matching.comparison import likeness, same_eye
from irispole.matching.template import Template
from irispole_site.examiner import Capture
from irispole_site.people import Iris

MOST_IRISES_AN_EYE = 4  # more add little to its template
_EYES = 2
_LEAST_EVIDENCE = 2.0  # that two pictures which are said to be of one eye must show of it


@dataclass(frozen=True, eq=False)
class Eye:
    """Irises that are taken to be of one eye."""

    enrolled: tuple[Iris, ...] = ()
    offered: tuple[Capture, ...] = ()

    @property
    def irises(self) -> list[Iris]:
        """The best of the new first."""
        ranked = sorted(self.offered, key=lambda capture: -capture.quality)
        return [capture.iris for capture in ranked if capture.iris] + list(self.enrolled)

    @property
    def side(self) -> str:
        """What most of its irises were called."""
        votes = Counter(iris.side for iris in self.irises if iris.side != UNKNOWN).most_common()
        tied = len(votes) > 1 and votes[0][1] == votes[1][1]
        return votes[0][0] if votes and not tied else UNKNOWN

    @property
    def standing(self) -> tuple[bool, int, bool]:
        """Of two eyes that cannot both be the person's, the one that stands higher is kept."""
        sources = {capture.source for capture in self.offered}
        return bool(self.enrolled), len(sources), self.side != UNKNOWN

    def kept(self) -> list[Iris]:
        """What is stored, each picture once."""
        distinct = {iris.pattern.pixels.tobytes(): iris for iris in self.irises}
        return [replace(iris, side=self.side) for iris in distinct.values()][:MOST_IRISES_AN_EYE]


def surely_alike(enrolled: Sequence[Iris], offered: Sequence[Capture]) -> list[Eye]:
    """Joins only those that are surely of one eye."""
    eyes: list[Eye] = []
    for new in [Eye(enrolled=(iris,)) for iris in enrolled] + [Eye(offered=(each,)) for each in offered]:
        alike = [eye for eye in eyes if any(same_eye(a, b) for a, b in _pairs(eye, new))]
        eyes = _joined(eyes, [*alike, new])
    return eyes


def reconcile(eyes: Sequence[Eye]) -> tuple[list[Eye], list[Eye]]:
    """The eyes that a person can have, and those that disagree with them.

    Two pictures of a hard eye are not always surely alike. So while there are too many eyes, the closest two
    are joined, provided that they are closer than strangers usually are.
    """
    eyes = list(eyes)
    while doubtful := [pair for pair in itertools.combinations(eyes, 2) if _may_join(*pair, eyes)]:
        closest = max(doubtful, key=lambda pair: _evidence(*pair))
        eyes = _joined(eyes, closest)
    outvoted = [
        eye
        for eye in eyes
        if not eye.enrolled
        and _one_too_many(eye, [rival for rival in eyes if rival.standing >= eye.standing])
    ]
    return [eye for eye in eyes if eye not in outvoted], outvoted


def _may_join(first: Eye, second: Eye, eyes: Sequence[Eye]) -> bool:
    both_sides_known = UNKNOWN not in (first.side, second.side)
    needed = first.side == second.side if both_sides_known else _least_count(eyes) > _EYES
    return needed and _evidence(first, second) >= _LEAST_EVIDENCE


def _one_too_many(eye: Eye, eyes: Sequence[Eye]) -> bool:
    side_taken = eye.side != UNKNOWN and any(other is not eye and other.side == eye.side for other in eyes)
    return side_taken or _least_count(eyes) > _EYES


def _least_count(eyes: Sequence[Eye]) -> int:
    """Rivals for one side count once, so that their quarrel does not cost the other side its place."""
    sides = [eye.side for eye in eyes]
    return sides.count(UNKNOWN) + len(set(sides) - {UNKNOWN})


def _joined(eyes: Sequence[Eye], parts: Sequence[Eye]) -> list[Eye]:
    whole = Eye(
        tuple(iris for part in parts for iris in part.enrolled),
        tuple(capture for part in parts for capture in part.offered),
    )
    return [eye for eye in eyes if eye not in parts] + [whole]


def _evidence(first: Eye, second: Eye) -> float:
    return float(strangers.evidence(max(likeness(a, b) for a, b in _pairs(first, second))))


def _pairs(first: Eye, second: Eye) -> Iterator[tuple[Template, Template]]:
    return ((a.template, b.template) for a in first.irises for b in second.irises)
