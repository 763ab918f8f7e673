"""Follows faces from frame to frame, giving each eye a passage and a side.

Each face first claims the eyes that are where it expects them. The rest start as lone eyes, and two lone
eyes become a face only if they look and move like one. Irises cannot show that two eyes are one person's,
so in doubt they stay apart. Whether a track stays the same person is checked later, by its irises.

Lengths are judged in iris diameters, so that the frame's size does not matter, and sizes are compared as
the logarithm of their ratio. Points are complex numbers, x + iy.
"""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from irispole.core.anatomy import EYE_SPACING_MM, IRIS_MM
from irispole.core.config import TrackSettings
from irispole.core.values import LEFT, RIGHT, UNKNOWN
from irispole.vision.detect import Candidate

# Two eyes that may share a face. The inner eyes of two heads that touch are about 7.4 apart.
_USUAL_SPACING = EYE_SPACING_MM / IRIS_MM
_LEAST_SPACING, _MOST_SPACING = 3.2, 6.6
_MOST_TILT = math.radians(35)
_MOST_SIZE_MISMATCH = 0.4
_MOST_FOCUS_RATIO = 2.3  # of a sharp eye to its fellow; more is a hand's breadth between their distances
_MOST_RELATIVE_SPEED = 20.0  # a second
_DOUBTFUL_FRAMES = 3  # two eyes that have failed these tests in so many are two people's

# A face that may be the one seen before.
_REACH, _REACH_PER_S = 0.8, 25.0  # how far from its expected place an eye may be
_UNKNOWN_SPEED = 70.0  # a second: the further reach of a face that has been seen only once
_MOST_LONE_REACH = _USUAL_SPACING / 2  # or it could be the other eye
_SPACING_SLACK, _DIAMETER_SLACK = 0.08, 0.28  # the detector's error in each measure of a face's size
_GROWTH_PER_S, _SHRINKING_PER_S = 2.2, 0.3  # for someone close and fast, and someone who leans back
_SURELY_SMALLER = 0.92  # of the diameter
_MOST_SHAPE_CHANGE = 1.8
_VELOCITY_GAIN, _DIAMETER_GAIN, _SHAPE_GAIN = 0.6, 0.5, 0.3  # how far each moves towards a new measurement

_SURE_PAIR_FRAMES = 2  # before one eye alone keeps its side
_PERSON_FRAMES = 5  # a face seen in fewer is a flicker


@dataclass(frozen=True)
class _Eye:
    """In one frame."""

    number: int  # among the frame's candidates
    place: complex
    diameter: float
    focus: float
    sharp: bool


_View = dict[str, _Eye]  # one eye or a pair, by side


@dataclass(eq=False)
class _Face:
    view: _View  # as last seen
    seen_s: float
    diameter: float
    shape: complex | None = None  # from the right eye to the left; None for a lone eye
    velocity: complex | None = None  # in pixels a second
    frames: int = 1
    paired_frames: int = 0  # in which both eyes were seen, since it was last out of view
    passage: int | None = None
    odd_frames: int = 0  # in a row, in which its eyes did not look like one face's
    # The same for a lone eye, beside each other one.
    apart_frames: WeakKeyDictionary[_Face, int] = field(default_factory=WeakKeyDictionary)

    def views(self, eyes: Sequence[_Eye], time_s: float) -> list[tuple[_View, float]]:
        """Each way to see this face among these eyes, and how far from its expected place it then is."""
        gap_s = time_s - self.seen_s
        reach = _REACH + (_REACH_PER_S + (_UNKNOWN_SPEED if self.velocity is None else 0)) * gap_s
        near = {
            side: [(eye, miss) for eye in eyes if (miss := abs(eye.place - place) / self.diameter) <= reach]
            for side, place in self._expected(gap_s).items()
        }
        pairs = [
            ({RIGHT: right, LEFT: left}, (right_miss + left_miss) / 2)
            for right, right_miss in near.get(RIGHT, ())
            for left, left_miss in near.get(LEFT, ())
        ]
        views = [(pair, miss) for pair, miss in pairs if self._shape_fits(pair)]
        smaller = [
            self._has_shrunk(pair, gap_s) and _diameter(pair) < _SURELY_SMALLER * self.diameter
            for pair, _ in views
        ]
        if smaller and all(smaller):
            return []  # the next in a row appears where the last one was, but further away
        for side, options in near.items():
            views += [({side: eye}, miss) for eye, miss in options if miss < _MOST_LONE_REACH]
        return [(view, miss) for view, miss in views if self._size_fits(view, gap_s)]

    def follow(self, view: _View, time_s: float) -> None:
        gap_s, before = time_s - self.seen_s, self._expected(0)
        if gap_s > 0:
            velocity = sum(eye.place - before[side] for side, eye in view.items()) / (len(view) * gap_s)
            self.velocity = (
                velocity if self.velocity is None else _towards(self.velocity, velocity, _VELOCITY_GAIN)
            )
        self.diameter += _DIAMETER_GAIN * (_diameter(view) - self.diameter)
        if self.shape and len(view) == 2:
            self.paired_frames += 1
            self.shape = _towards(self.shape, _shape(view), _SHAPE_GAIN)
            self.odd_frames = 0 if _like_a_face(self.shape, view) else self.odd_frames + 1
        elif self.paired_frames < _SURE_PAIR_FRAMES:  # it may be someone else's eye, on either side
            (eye,) = view.values()
            view, self.shape, self.odd_frames = {UNKNOWN: eye}, None, 0
        self.view, self.seen_s, self.frames = view, time_s, self.frames + 1

    def _expected(self, gap_s: float) -> dict[str, complex]:
        """A hidden eye moves with the one in view."""
        places = {side: eye.place + (self.velocity or 0) * gap_s for side, eye in self.view.items()}
        if self.shape and LEFT not in places:
            places[LEFT] = places[RIGHT] + self.shape * self.diameter
        if self.shape and RIGHT not in places:
            places[RIGHT] = places[LEFT] - self.shape * self.diameter
        return places

    def _shape_fits(self, pair: _View) -> bool:
        return self.shape is not None and abs(_shape(pair) - self.shape) < _MOST_SHAPE_CHANGE

    def _size_fits(self, view: _View, gap_s: float) -> bool:
        growth, slack = self._growth(view)
        return growth <= slack + _GROWTH_PER_S * gap_s and not self._has_shrunk(view, gap_s)

    def _has_shrunk(self, view: _View, gap_s: float) -> bool:
        growth, slack = self._growth(view)
        return growth < -slack - _SHRINKING_PER_S * gap_s

    def _growth(self, view: _View) -> tuple[float, float]:
        """And how far out it may be. The spacing of a pair shows it best."""
        if len(view) == len(self.view) == 2:
            return math.log(abs(_across(view)) / abs(_across(self.view))), _SPACING_SLACK
        return math.log(_diameter(view) / self.diameter), _DIAMETER_SLACK


class Tracker:
    def __init__(self, settings: TrackSettings, passages: Iterator[int]) -> None:
        self.people = 0  # faces that have lasted long enough to be one
        self._settings = settings
        self._passages = passages
        self._faces: list[_Face] = []

    def assign(self, candidates: Sequence[Candidate], time_s: float) -> list[Candidate]:
        """The candidates in order. Those whose focus was judged now have a passage and a side."""
        self._faces = [face for face in self._faces if time_s - face.seen_s <= self._settings.longest_gap_s]
        in_view, unclaimed = self._follow(_eyes(candidates), time_s)
        unseen = [face for face in self._faces if face not in in_view]
        for face in unseen:
            face.paired_frames = 0
        in_view = [part for face in in_view for part in _parted(face)]
        newcomers = [_Face({UNKNOWN: eye}, time_s, eye.diameter) for eye in unclaimed]
        in_view = _paired(in_view + newcomers, crowded=bool(self._faces) or len(newcomers) > 2)
        self._faces = in_view + unseen
        assigned = list(candidates)
        for face in in_view:
            if face.passage is None:
                face.passage = next(self._passages)
            self.people += face.frames == _PERSON_FRAMES
            for side, eye in face.view.items():
                assigned[eye.number] = replace(candidates[eye.number], passage=face.passage, side=side)
        return assigned

    def _follow(self, eyes: list[_Eye], time_s: float) -> tuple[list[_Face], list[_Eye]]:
        """The faces that are seen again, and the eyes that none of them claims."""
        options = [(face, view, miss) for face in self._faces for view, miss in face.views(eyes, time_s)]
        # A face seen just now claims first, ahead of one that may have left; then pairs; then the nearest.
        options.sort(key=lambda option: (-option[0].seen_s, -len(option[1]), option[2]))
        followed: list[_Face] = []
        for face, view, _ in options:
            if face not in followed and all(eye in eyes for eye in view.values()):
                face.follow(view, time_s)
                followed.append(face)
                eyes = [eye for eye in eyes if eye not in view.values()]
        return followed, eyes


def _eyes(candidates: Sequence[Candidate]) -> list[_Eye]:
    eyes = []
    for number, candidate in enumerate(candidates):
        if candidate.iris_box and candidate.focus is not None:
            x, y, r = candidate.iris_box.circle
            eyes.append(_Eye(number, complex(x, y), 2 * r, candidate.focus, not candidate.rejected))
    return eyes


def _parted(face: _Face) -> list[_Face]:
    """The face, or its two eyes if they have turned out to be two people's. The sharper keeps the passage."""
    if face.odd_frames < _DOUBTFUL_FRAMES:
        return [face]
    softer, sharper = (
        _Face({UNKNOWN: eye}, face.seen_s, eye.diameter, velocity=face.velocity)
        for eye in sorted(face.view.values(), key=lambda eye: eye.focus)
    )
    sharper.passage, sharper.frames = face.passage, face.frames
    softer.apart_frames[sharper] = sharper.apart_frames[softer] = _DOUBTFUL_FRAMES
    return [sharper, softer]


def _paired(faces: list[_Face], crowded: bool) -> list[_Face]:
    """Joins the lone eyes that belong together, the likeliest first.

    In a crowd, two sharp eyes wait a frame to show that they move together, since both will be delivered.
    """
    lone = {face: face.view[UNKNOWN] for face in faces if UNKNOWN in face.view}
    options = []
    for right, left in itertools.combinations(sorted(lone, key=lambda face: lone[face].place.real), 2):
        view = {RIGHT: lone[right], LEFT: lone[left]}
        apart_frames = right.apart_frames.get(left, 0)
        shape = _across(view) / ((right.diameter + left.diameter) / 2)
        if apart_frames < _DOUBTFUL_FRAMES and _like_a_face(shape, view) and _in_step(right, left):
            untried = right.velocity is None or left.velocity is None
            if not (crowded and untried and lone[right].sharp and lone[left].sharp):
                options.append((right, left, view, shape))
        else:
            right.apart_frames[left] = left.apart_frames[right] = apart_frames + 1
    for right, left, view, shape in sorted(options, key=lambda option: abs(option[3] - _USUAL_SPACING)):
        if right in lone and left in lone:
            older, newer = sorted((right, left), key=lambda face: -face.frames)
            older.view, older.shape, older.diameter = view, shape, (right.diameter + left.diameter) / 2
            older.paired_frames = 1
            del lone[right], lone[left]
            faces = [face for face in faces if face is not newer]
    return faces


def _like_a_face(shape: complex, pair: _View) -> bool:
    softer, sharper = sorted(pair.values(), key=lambda eye: eye.focus)
    at_other_distances = sharper.sharp and 0 < _MOST_FOCUS_RATIO * softer.focus < sharper.focus
    return (
        _LEAST_SPACING < abs(shape) < _MOST_SPACING
        and abs(cmath.phase(shape)) < _MOST_TILT
        and abs(math.log(softer.diameter / sharper.diameter)) < _MOST_SIZE_MISMATCH
        and not at_other_distances
    )


def _in_step(a: _Face, b: _Face) -> bool:
    if a.velocity is None or b.velocity is None:
        return True
    return abs(a.velocity - b.velocity) / a.diameter < _MOST_RELATIVE_SPEED


def _across(pair: _View) -> complex:
    return pair[LEFT].place - pair[RIGHT].place


def _diameter(view: _View) -> float:
    return sum(eye.diameter for eye in view.values()) / len(view)


def _shape(pair: _View) -> complex:
    return _across(pair) / _diameter(pair)


def _towards(estimate: complex, measured: complex, gain: float) -> complex:
    return estimate + gain * (measured - estimate)
