"""What the monitor remembers of the frames that it is shown: little, and only in memory."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from irispole.core.values import Rejected
from irispole.operate.monitor.figures import FigureWatch
from irispole.operate.monitor.visit import Visit, WatchedEye
from irispole.sources.compact import CompactFrame, RecordedFrame
from irispole.vision.crop import cut_iris
from irispole.vision.detect import Candidate
from irispole.vision.focus import LEAST_MATCHABLE_FOCUS, focus

_EYE_HOLD_S, _PEAK_HOLD_S = 1.0, 5.0
_MOST_VISITS = 6
_LEAST_FRAMES = 5  # fewer is a flicker, not a person
_GONE_S, _LONGEST_VISIT_S = 0.5, 3.0  # someone who stands still is judged afresh


@dataclass(frozen=True)
class Standard:
    """What counts as sharp. A filter that is off or lax does not make a blurred eye good."""

    least_focus: float
    measured_by_pole: bool = True  # the paper's profile has a measure of another kind

    @property
    def limit(self) -> float:
        return max(self.least_focus, LEAST_MATCHABLE_FOCUS)

    def look(self, frame: CompactFrame, found: Candidate, seen_s: float) -> WatchedEye | None:
        if found.focus is None or not found.eye_box or not found.iris_box:
            return None
        try:
            crop = cut_iris(frame, found.eye_box, found.iris_box)
        except Rejected:  # a compact recording does not have these pixels
            return None
        value = found.focus if self.measured_by_pole else focus(crop)
        return WatchedEye(frame, found, crop, value, value >= self.limit, seen_s)


class Watch:
    """Times are the caller's clock, since frame time starts again with each stream."""

    def __init__(self, standard: Standard) -> None:
        self.frame: CompactFrame | None = None
        self.candidates: list[Candidate] = []
        self.focus: float | None = None  # of the sharpest eye in `frame`
        self._standard = standard
        self._latest: WatchedEye | None = None  # the sharpest of the last moment
        self._sharpest: WatchedEye | None = None  # of all
        self._peaks: deque[tuple[float, float]] = deque()  # each moment that no later one was sharper than
        self._open: dict[tuple[str, int | None], Visit] = {}
        self._visits: deque[Visit] = deque(maxlen=_MOST_VISITS)
        self._figures = FigureWatch()

    def show(self, recorded: RecordedFrame, now_s: float) -> None:
        if not isinstance(frame := recorded.frame, CompactFrame):
            return
        looks = [look for found in recorded.candidates if (look := self._standard.look(frame, found, now_s))]
        looks.sort(key=lambda look: -look.focus)
        self.frame, self.candidates = frame, recorded.candidates
        self.focus = looks[0].focus if looks else None
        self._settle(now_s)
        if looks:
            self._hold(looks[0])
        for passage in {look.found.passage for look in looks}:
            visit = self._open.setdefault((recorded.stream, passage), Visit(now_s, now_s, frame.thumbnail))
            visit.add([look for look in looks if look.found.passage == passage])
        unseen = self._figures.show(frame.thumbnail, bool(looks), now_s)
        if unseen and not self._sharp_since(unseen.began_s):
            self._visits.appendleft(unseen)

    def visits(self, now_s: float) -> list[Visit]:
        """Those that are over, latest first."""
        self._settle(now_s)
        return list(self._visits)

    def eye(self, now_s: float) -> WatchedEye | None:
        """While someone is in view it follows them, to focus by. Afterwards it is the sharpest of all."""
        self._settle(now_s)
        return self._latest if self._open else self._sharpest

    def peak(self, now_s: float) -> float | None:
        """The best focus of the last few seconds."""
        self._settle(now_s)
        return self._peaks[0][1] if self._peaks else None

    def _hold(self, look: WatchedEye) -> None:
        latest = self._latest
        if not latest or look.focus >= latest.focus or look.seen_s - latest.seen_s > _EYE_HOLD_S:
            self._latest = look
        if not self._sharpest or look.focus >= self._sharpest.focus:
            self._sharpest = look
        while self._peaks and self._peaks[-1][1] <= look.focus:
            self._peaks.pop()
        self._peaks.append((look.seen_s, look.focus))

    def _settle(self, now_s: float) -> None:
        while self._peaks and now_s - self._peaks[0][0] > _PEAK_HOLD_S:
            self._peaks.popleft()
        for key, visit in list(self._open.items()):
            if now_s - visit.seen_s > _GONE_S or now_s - visit.began_s > _LONGEST_VISIT_S:
                del self._open[key]
                if visit.frames >= _LEAST_FRAMES or visit.sharp:
                    self._visits.appendleft(visit)

    def _sharp_since(self, since_s: float) -> bool:
        return any(visit.sharp and visit.seen_s >= since_s for visit in (*self._open.values(), *self._visits))
