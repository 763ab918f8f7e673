"""Follows faces from frame to frame, giving each eye a passage and a side.

Lengths are judged in iris diameters, so that the frame's size does not matter.
Points are complex numbers, x + iy.
"""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from irispole.core.anatomy import EYE_SPACING_MM, IRIS_MM
from irispole.core.config import TrackSettings
from irispole.core.geometry import Circle
from irispole.core.values import LEFT, RIGHT, UNKNOWN
from irispole.vision.detect import Candidate

# Two eyes that may share a face.
_USUAL_SPACING = EYE_SPACING_MM / IRIS_MM
_LEAST_SPACING, _MOST_SPACING = 3.2, 8.0
_MOST_TILT = math.radians(35)
_MOST_SIZE_MISMATCH = 0.4  # sizes are compared as the logarithm of their ratio

# A face that may be the one seen before.
_REACH, _REACH_PER_S = 0.8, 25.0  # how far from its predicted place an eye may be
_SPACING_SLACK, _DIAMETER_SLACK = 0.08, 0.28  # the detector's error in each measure of a face's size
_GROWTH_PER_S, _SHRINKING_PER_S = 2.2, 0.3  # for someone close and fast, and someone who leans back
_SURELY_THE_NEARER = 0.4 * _USUAL_SPACING  # of two eyes; a lone eye further from both has no side
_VELOCITY_GAIN, _DIAMETER_GAIN = 0.6, 0.5  # how far each estimate moves towards a new measurement

_PERSON_FRAMES = 5  # a face seen in fewer is a flicker
# Nobody crosses the focal plane twice: sharp again after this much blur is someone else.
_PAST_FOCUS_FRAMES, _PAST_FOCUS_S = 8, 0.25

Places = dict[str, complex]  # by side
Links = dict[str, str]  # from the side that an eye seems to be in one frame, to the eye of a face that it is


@dataclass(frozen=True)
class _View:
    """One eye or a pair, in one frame."""

    numbers: dict[str, int]  # in the frame's candidates, by side
    places: Places
    diameter: float


class _Match(NamedTuple):
    miss: float  # from where the face was expected
    links: Links


@dataclass
class _Face:
    passage: int
    places: Places
    diameter: float
    seen_s: float
    spacing: float | None  # only while both eyes are in view
    velocity: complex = 0
    sharp_s: float | None = None
    blurred_frames: int = 0
    frames: int = 0

    def match(self, view: _View, time_s: float) -> _Match | None:
        gap_s = time_s - self.seen_s
        if not self._size_fits(view, gap_s):
            return None
        misses = {
            (seen, known): abs(place - last_place - self.velocity * gap_s) / self.diameter
            for seen, place in view.places.items()
            for known, last_place in self.places.items()
            if seen == known or UNKNOWN in (seen, known)
        }
        (seen, known), miss = min(misses.items(), key=lambda item: item[1])
        if miss > _REACH + _REACH_PER_S * gap_s:
            return None
        one_against_two = len(misses) == 2 and UNKNOWN in (*view.places, *self.places)
        if one_against_two:
            return _Match(miss, {seen: known} if miss < _SURELY_THE_NEARER else {})
        return _Match(miss, dict(misses.keys()))

    def _size_fits(self, view: _View, gap_s: float) -> bool:
        """The next in a row appears where the last one was, but further away. Spacing shows that best."""
        spacing = _spacing(view.places)
        if spacing and self.spacing:
            growth, slack = math.log(spacing / self.spacing), _SPACING_SLACK
        else:
            growth, slack = math.log(view.diameter / self.diameter), _DIAMETER_SLACK
        return -slack - _SHRINKING_PER_S * gap_s <= growth <= slack + _GROWTH_PER_S * gap_s

    def follow(self, view: _View, links: Links, time_s: float) -> None:
        gap_s = time_s - self.seen_s
        steps = [view.places[seen] - self.places[known] for seen, known in links.items()]
        step = sum(steps) / len(steps) if steps else 0
        if gap_s > 0:
            self.velocity += _VELOCITY_GAIN * (step / gap_s - self.velocity)
        if UNKNOWN in view.places and links:  # the hidden eye moves with the one in view
            self.places = {side: place + step for side, place in self.places.items()}
        else:
            self.places = view.places
        self.diameter += _DIAMETER_GAIN * (view.diameter - self.diameter)
        self.spacing, self.seen_s = _spacing(view.places), time_s

    def has_left_focus(self, time_s: float) -> bool:
        return (
            self.sharp_s is not None
            and self.blurred_frames >= _PAST_FOCUS_FRAMES
            and time_s - self.sharp_s > _PAST_FOCUS_S
        )


class Tracker:
    def __init__(self, settings: TrackSettings, passages: Iterator[int]) -> None:
        self.people = 0  # faces that have lasted long enough to be one
        self._settings = settings
        self._passages = passages
        self._faces: list[_Face] = []

    def assign(self, candidates: Sequence[Candidate], time_s: float) -> list[Candidate]:
        """The candidates in order. Those whose focus was judged now have a passage and a side."""
        self._faces = [face for face in self._faces if time_s - face.seen_s <= self._settings.longest_gap_s]
        views, assigned = _views(candidates), list(candidates)
        matched = self._match(views, time_s)
        for number, view in enumerate(views):
            if number in matched:
                face, links = matched[number]
                face.follow(view, links, time_s)
            else:
                face, links = self._new_face(view, time_s), {}
            face.frames += 1
            self.people += face.frames == _PERSON_FRAMES
            self._note_focus(face, any(not candidates[i].rejected for i in view.numbers.values()), time_s)
            for seen, i in view.numbers.items():
                side = links.get(seen, seen) if seen == UNKNOWN else seen
                assigned[i] = replace(candidates[i], passage=face.passage, side=side)
        return assigned

    def _match(self, views: Sequence[_View], time_s: float) -> dict[int, tuple[_Face, Links]]:
        """By the view's number. A face seen just now claims first, ahead of one that may have left."""
        options = [
            (face, match, number)
            for number, view in enumerate(views)
            for face in self._faces
            if (match := face.match(view, time_s))
        ]
        matched: dict[int, tuple[_Face, Links]] = {}
        for face, match, number in sorted(options, key=lambda option: (-option[0].seen_s, option[1].miss)):
            if number not in matched and all(face is not taken for taken, _ in matched.values()):
                matched[number] = face, match.links
        return matched

    def _new_face(self, view: _View, time_s: float) -> _Face:
        face = _Face(next(self._passages), view.places, view.diameter, time_s, _spacing(view.places))
        self._faces.append(face)
        return face

    def _note_focus(self, face: _Face, sharp: bool, time_s: float) -> None:
        if not sharp:
            face.blurred_frames += 1
            return
        if face.has_left_focus(time_s):
            face.passage = next(self._passages)
        face.sharp_s, face.blurred_frames = time_s, 0


def _spacing(places: Places) -> float | None:
    return abs(places[LEFT] - places[RIGHT]) if len(places) == 2 else None


def _views(candidates: Sequence[Candidate]) -> list[_View]:
    """Pairs the eyes that could share a face, likeliest first. The others stand alone."""
    irises = {i: c.iris_box.circle for i, c in enumerate(candidates) if c.iris_box and c.focus is not None}
    pairs = [
        (oddness, right, left)
        for right, left in itertools.permutations(irises, 2)
        if (oddness := _oddness(irises[right], irises[left])) is not None
    ]
    groups, unpaired = [], set(irises)
    for _, right, left in sorted(pairs):
        if {right, left} <= unpaired:
            groups.append({RIGHT: right, LEFT: left})
            unpaired -= {right, left}
    groups += [{UNKNOWN: number} for number in sorted(unpaired)]
    return [_view(numbers, irises) for numbers in groups]


def _view(numbers: dict[str, int], irises: dict[int, Circle]) -> _View:
    places = {side: complex(irises[i].x, irises[i].y) for side, i in numbers.items()}
    return _View(numbers, places, 2 * sum(irises[i].r for i in numbers.values()) / len(numbers))


def _oddness(right: Circle, left: Circle) -> float | None:
    """How unlike a usual face these two irises are. None if they cannot be one."""
    across = complex(left.x - right.x, left.y - right.y) / (right.r + left.r)
    spacing, tilt, mismatch = abs(across), abs(cmath.phase(across)), abs(math.log(right.r / left.r))
    if _LEAST_SPACING < spacing < _MOST_SPACING and tilt < _MOST_TILT and mismatch < _MOST_SIZE_MISMATCH:
        return abs(math.log(spacing / _USUAL_SPACING)) + tilt + mismatch
    return None
