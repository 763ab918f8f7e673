"""What the monitor remembers of the frames that it is shown: little, and only in memory."""

from __future__ import annotations

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cached_property

from irispole.core.anatomy import EYE_SPACING_MM, IRIS_MM
from irispole.core.geometry import Gray
from irispole.core.values import LEFT, RIGHT, Crop, Rejected
from irispole.operate.monitor.light import Light, measure_light
from irispole.sources.compact import CompactFrame, RecordedFrame
from irispole.vision.crop import cut_iris
from irispole.vision.detect import Candidate

EYE_HOLD_S, PEAK_HOLD_S = 1.0, 5.0
_MOST_VISITS = 6
_LEAST_FRAMES = 5  # fewer is a flicker, not a person
_GONE_S, _LONGEST_VISIT_S = 0.5, 3.0  # someone who stands still is judged afresh
_HALF_SPACING_MM = EYE_SPACING_MM / 2
_BACKDROP_DRIFT = 0.02  # grey levels a frame


@dataclass(frozen=True)
class Look:
    """One eye in one frame."""

    frame: CompactFrame
    found: Candidate
    focus: float
    crop: Crop
    seen_s: float

    @classmethod
    def at(cls, frame: CompactFrame, found: Candidate, seen_s: float) -> Look | None:
        if found.focus is None or not found.eye_box or not found.iris_box:
            return None
        try:
            return cls(frame, found, found.focus, cut_iris(frame, found.eye_box, found.iris_box), seen_s)
        except Rejected:  # a compact recording does not have these pixels
            return None

    @cached_property
    def light(self) -> Light:
        return measure_light(self.crop)

    @property
    def offset_mm(self) -> complex:
        """From the middle of the picture to the point between the eyes: right + i down."""
        x, y, r = self.crop.placement.circle(self.crop.iris)
        rows, columns = self.frame.shape
        inwards_mm = {RIGHT: _HALF_SPACING_MM, LEFT: -_HALF_SPACING_MM}.get(self.found.side or "", 0)
        return complex(x - columns / 2, y - rows / 2) * IRIS_MM / (2 * r) + inwards_mm


@dataclass
class Visit:
    """A passage; or, with no `best`, someone whose eyes were not found."""

    began_s: float
    seen_s: float
    thumbnail: Gray
    best: Look | None = None
    frames: int = 0
    best_after: int = 0  # frames
    sharp: Counter[str] = field(default_factory=Counter)  # frames, by side

    def add(self, looks: list[Look]) -> None:
        """The eyes of one frame, sharpest first."""
        if not self.best or looks[0].focus > self.best.focus:
            self.best, self.best_after, self.thumbnail = looks[0], self.frames, looks[0].frame.thumbnail
        self.seen_s, self.frames = looks[0].seen_s, self.frames + 1
        self.sharp.update(str(look.found.side) for look in looks if not look.found.rejected)


class Watch:
    """Times are the caller's clock, since frame time starts again with each stream."""

    def __init__(self) -> None:
        self.frame: CompactFrame | None = None
        self.candidates: list[Candidate] = []
        self.shown_s = -math.inf
        self.focus: float | None = None  # of the sharpest eye in `frame`
        self.eye: Look | None = None  # the sharpest of the last moment, or of whoever has just gone
        self.peak: Look | None = None  # the same, over longer
        self._open: dict[tuple[str, int | None], Visit] = {}
        self._visits: deque[Visit] = deque(maxlen=_MOST_VISITS)
        self._backdrop_level = math.inf
        self._figure: Visit | None = None
        self._figure_level, self._figure_eyes = 0.0, 0

    def show(self, recorded: RecordedFrame, now_s: float) -> None:
        if not isinstance(frame := recorded.frame, CompactFrame):
            return
        looks = [look for found in recorded.candidates if (look := Look.at(frame, found, now_s))]
        looks.sort(key=lambda look: -look.focus)
        self.frame, self.candidates, self.shown_s = frame, recorded.candidates, now_s
        self.focus = looks[0].focus if looks else None
        self._settle(now_s)
        if looks:
            self.eye, self.peak = (
                _held(self.eye, looks[0], EYE_HOLD_S),
                _held(self.peak, looks[0], PEAK_HOLD_S),
            )
        for passage in {look.found.passage for look in looks}:
            visit = self._open.setdefault((recorded.stream, passage), Visit(now_s, now_s, frame.thumbnail))
            visit.add([look for look in looks if look.found.passage == passage])
        self._follow_figure(frame.thumbnail, bool(looks), now_s)

    def visits(self, now_s: float) -> list[Visit]:
        """Those that are over, latest first."""
        self._settle(now_s)
        return list(self._visits)

    def _settle(self, now_s: float) -> None:
        for key, visit in list(self._open.items()):
            if now_s - visit.seen_s > _GONE_S or now_s - visit.began_s > _LONGEST_VISIT_S:
                del self._open[key]
                if visit.frames >= _LEAST_FRAMES or visit.sharp:
                    self._visits.appendleft(visit)
                    self.eye = self.eye if self._open else visit.best

    def _follow_figure(self, thumbnail: Gray, has_eyes: bool, now_s: float) -> None:
        """The strobe lights a walker but not the corridor, so a badly aimed pole still notices one."""
        level = float(thumbnail[::4, ::4].mean())
        self._backdrop_level = min(level, self._backdrop_level + _BACKDROP_DRIFT)
        if level > 1.5 * self._backdrop_level + 8:
            self._figure = self._figure or Visit(now_s, now_s, thumbnail)
            self._figure.seen_s, self._figure.frames = now_s, self._figure.frames + 1
            self._figure_eyes += has_eyes
            if level > self._figure_level:
                self._figure.thumbnail, self._figure_level = thumbnail, level
        elif self._figure:
            glimpsed = any(visit.sharp for visit in self._open.values())
            if self._figure.frames >= _LEAST_FRAMES > self._figure_eyes and not glimpsed:
                self._visits.appendleft(self._figure)
            self._figure, self._figure_level, self._figure_eyes = None, 0.0, 0


def _held(held: Look | None, new: Look, hold_s: float) -> Look:
    return held if held and held.focus > new.focus and new.seen_s - held.seen_s <= hold_s else new
