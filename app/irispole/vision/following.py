"""The pipeline's first half as one loop: detect the eyes in each frame, judge their focus, and track them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from irispole.core.config import Config, DetectSettings
from irispole.core.geometry import Placement
from irispole.core.interfaces import Engine, Frame
from irispole.core.values import Crop, Rejected, Sighting
from irispole.vision.crop import with_surround
from irispole.vision.detect import Candidate, detect, pair
from irispole.vision.resample import thumbnail_factor
from irispole.vision.stages import Lap, Stages
from irispole.vision.track import Tracker


@dataclass(frozen=True)
class FollowedEye:
    """A candidate whose focus was judged. It goes on to the segmenter unless it is `rejected`."""

    passage: int
    side: str
    score: float
    focus: float
    rejected: str | None
    crop: Crop

    def sighting(self, source: str, frame: Frame) -> Sighting:
        return Sighting(source, frame.index, frame.time_s, self.passage, self.side, self.score, self.focus)


@dataclass(frozen=True)
class Followed:
    """What one frame showed."""

    candidates: list[Candidate]  # all of them
    eyes: list[FollowedEye]

    @property
    def sharp(self) -> list[FollowedEye]:
        return [eye for eye in self.eyes if not eye.rejected]


class Follower:
    """For one stream, whose frames it must be given in order."""

    def __init__(
        self, stages: Stages, detector: Engine, config: Config, passages: Iterator[int] | None = None
    ) -> None:
        """Streams that share `passages` never share a passage's number."""
        self._stages, self._detector, self._config = stages, detector, config
        self._tracker = Tracker(config.track, passages or itertools.count())

    @property
    def people(self) -> int:
        """How many faces have lasted long enough to be a person."""
        return self._tracker.people

    def see(self, frame: Frame) -> Followed:
        return self.follow(frame, self.detect(frame))

    def detect(self, frame: Frame) -> list[Candidate]:
        """The half of `see` that keeps no state, so another thread may run it a frame ahead."""
        return find_candidates(self._detector, frame, self._config.detect)

    def follow(self, frame: Frame, found: list[Candidate], lap: Lap = lambda _: None) -> Followed:
        screened = [self._screen(frame, candidate) for candidate in found]
        lap("filter")
        candidates = self._tracker.assign([candidate for candidate, _ in screened], frame.time_s)
        lap("track")
        eyes = [_eye(tracked, crop) for tracked, (_, crop) in zip(candidates, screened, strict=True) if crop]
        return Followed(candidates, eyes)

    def _screen(self, frame: Frame, candidate: Candidate) -> tuple[Candidate, Crop | None]:
        """The candidate with its focus, and its crop, unless it has been rejected already."""
        if candidate.rejected or not candidate.eye_box or not candidate.iris_box:
            return candidate, None
        try:
            crop = self._stages.cut(frame, candidate.eye_box, candidate.iris_box)
        except Rejected as rejection:  # a compact recording does not have these pixels
            return replace(candidate, rejected=str(rejection)), None
        focus, reason = self._stages.judge(crop, self._config.filter)
        rejected = reason if self._config.filter.enabled else None
        if self._config.needs_surround and not rejected:
            crop = with_surround(crop, frame)
        return replace(candidate, focus=focus, rejected=rejected), crop


def find_candidates(engine: Engine, frame: Frame, settings: DetectSettings) -> list[Candidate]:
    """In the frame's pixels."""
    eyes, irises = detect(engine, frame.thumbnail, min(settings.least_logged_score, settings.confidence))
    placement = Placement.at_corner(0, 0, thumbnail_factor(frame.shape))
    return [candidate.placed(placement) for candidate in pair(eyes, irises, settings.confidence)]


def _eye(candidate: Candidate, crop: Crop) -> FollowedEye:
    passage, side, focus = candidate.passage, candidate.side, candidate.focus
    assert passage is not None and side is not None and focus is not None  # noqa: PT018 (one fact: it is tracked)
    return FollowedEye(passage, side, candidate.score, focus, candidate.rejected, crop)
