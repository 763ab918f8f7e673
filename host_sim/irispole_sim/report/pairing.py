"""Finds each person's eye again in another replay of the same recordings, by where it was and when."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from irispole_sim.report.episodes import Episode, Glimpse, Side


@dataclass(frozen=True, eq=False)
class PassageEye:
    """One eye of one person, in one replay."""

    episode: Episode
    name: str  # its side
    side: Side


@dataclass(frozen=True)
class Pair:
    a: PassageEye | None  # None if that replay never followed it
    b: PassageEye | None

    @property
    def either(self) -> PassageEye:
        followed = self.a or self.b
        assert followed is not None
        return followed


def pair_eyes(a: Sequence[Episode], b: Sequence[Episode]) -> list[Pair]:
    """Those that reached the segmenter in either replay, in order. Passage numbers play no part."""
    ours, theirs = _followed(a), _followed(b)
    partners: dict[PassageEye, PassageEye] = {}
    taken: set[PassageEye] = set()
    for (one, other), _ in _shared_frames(ours, theirs).most_common():
        if one not in partners and other not in taken:
            partners[one] = other
            taken.add(other)
    pairs = [Pair(one, partners.get(one)) for one in ours]
    pairs += [Pair(None, other) for other in theirs if other not in taken]
    return sorted(
        (pair for pair in pairs if any(each and each.side.analysed for each in (pair.a, pair.b))),
        key=lambda pair: (pair.either.episode.reading.number, pair.either.episode.frames.start),
    )


def _followed(episodes: Sequence[Episode]) -> list[PassageEye]:
    return [PassageEye(episode, name, side) for episode in episodes for name, side in episode.sides.items()]


def _shared_frames(
    ours: list[PassageEye], theirs: list[PassageEye]
) -> Counter[tuple[PassageEye, PassageEye]]:
    present: defaultdict[tuple[int, int], list[tuple[PassageEye, Glimpse]]] = defaultdict(list)
    for other in theirs:
        for frame, glimpse in other.side.glimpses.items():
            present[other.episode.reading.number, frame].append((other, glimpse))
    return Counter(
        (one, other)
        for one in ours
        for frame, here in one.side.glimpses.items()
        for other, there in present[one.episode.reading.number, frame]
        if math.dist((here.x, here.y), (there.x, there.y)) < here.width_px / 2
    )
