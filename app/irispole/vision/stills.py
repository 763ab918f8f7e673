"""The pole's stages on still pictures, in which an iris may be any size and anywhere."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from irispole.core.config import Config, DetectSettings
from irispole.core.geometry import Box, Circle, Gray, Placement, Window
from irispole.core.interfaces import THUMBNAIL_PX, Engine
from irispole.core.values import Crop, Rejected
from irispole.vision.circles import fit_circles
from irispole.vision.crop import with_surround
from irispole.vision.detect import EYE_PER_IRIS, Candidate, Detection, detect, merged, pair
from irispole.vision.plausibility import has_dark_pupil
from irispole.vision.segment import Segmentation, segment
from irispole.vision.stages import Analysis, Stages, analyse
from irispole.vision.stored_frame import StoredFrame

_LEAST_IRIS_PX = 8  # that the detector was trained on
_OVERLAP_PX = 80  # between tiles: room for a whole eye
_SECOND_LOOK_SCORE = 0.7
_SETTLED_RADII, _SWINGING_RADII = 0.06, 0.2
_SURE, _PLAUSIBLE = 0.9, 0.7  # of the segmenter's certainty


def find_eyes(engine: Engine, image: Gray, settings: DetectSettings) -> list[Candidate]:
    """Left to right. The first scale that shows eyes answers, beginning with the pole's own."""
    for side_px in (THUMBNAIL_PX, 512, 112, 1024, 48):
        eyes, irises = _search(engine, image, side_px, settings.confidence)
        found = [eye for eye in pair(eyes, irises, settings.confidence) if not eye.rejected]
        if side_px != THUMBNAIL_PX:  # each further scale is another chance for clutter to pass as an eye
            found = [eye for eye in found if eye.iris_box and _second_look(engine, image, eye.iris_box)]
        if found:
            return sorted(found, key=lambda eye: eye.iris_box or ())
    return []


def _second_look(engine: Engine, image: Gray, iris: Box) -> bool:
    """Whether it is still plainly an eye when mirrored, at two of the detector's best sizes."""
    for iris_px in (14, 22):
        side = round(THUMBNAIL_PX * iris.width / iris_px)
        window = Window.around(iris.x, iris.y, side, side).within(image.shape)
        scale = THUMBNAIL_PX / side
        view = cv2.flip(_resized(window.of(image), scale), 1)
        x, y = (window.right - iris.x) * scale, (iris.y - window.top) * scale
        seen = pair(*detect(engine, view, _SECOND_LOOK_SCORE), _SECOND_LOOK_SCORE)
        if not any(eye.iris_box and eye.iris_box.contains(x, y) and not eye.rejected for eye in seen):
            return False
    return True


@dataclass(frozen=True)
class IrisFinder:
    """Frames the iris in a close-up, as detectd does in a frame. It always uses the default networks."""

    detector: Engine
    segmenter: Engine

    def find(self, image: Gray) -> Circle | None:
        best, best_belief = None, _PLAUSIBLE
        for guess in self._guesses(image):
            iris, belief = self._settle(image, guess)
            if belief > best_belief:
                best, best_belief = iris, belief
            if belief > _SURE:
                break
        return best

    def confirm(self, image: Gray, guess: Circle) -> Circle | None:
        """The iris near a guess, if the segmenter finds one there."""
        iris, belief = self._settle(image, guess)
        return iris if belief > _PLAUSIBLE else None

    def _guesses(self, image: Gray) -> Iterator[Circle]:
        """The detector's likely irises, from large to small; then its doubts, and the whole picture."""
        doubts: list[Detection] = []
        for side_px in (40, 96, THUMBNAIL_PX, 640):
            _, irises = _search(self.detector, image, side_px, 0.05)
            yield from (iris.box.circle for iris in irises[:2] if iris.score > 0.5)
            doubts += [iris for iris in irises if iris.score <= 0.5]
        yield from (iris.box.circle for iris in merged(doubts)[:3])
        rows, columns = image.shape
        yield from (Circle(columns / 2, rows / 2, share * min(rows, columns)) for share in (0.45, 0.28))

    def _settle(self, image: Gray, iris: Circle) -> tuple[Circle, float]:
        """Re-centres on the segmenter's answer until it stays put. Also says how sure the segmenter is."""
        for _ in range(4):
            segmentation = segment(self.segmenter, Crop(image, Placement(), iris))
            before, belief = iris, segmentation.certainty
            try:
                found = fit_circles(segmentation)
                # A pupil with a glint in it can look like a whole iris. Then the real one is yet to be found.
                iris, belief = found.iris, belief if has_dark_pupil(image, found) else 0.0
            except Rejected:  # a half-shut eye has no circles, but it has a mask. Any fit outranks it.
                iris, belief = _spanning(segmentation), _PLAUSIBLE + (belief - _SURE) / 100
            if not 6 < iris.r < max(image.shape):
                return iris, 0.0
            if math.dist(before, iris) < _SETTLED_RADII * iris.r:
                return iris, belief
        # A limbus that is no circle, as under sideways gaze, can swing between two fits for ever.
        swinging = math.dist(before, iris) < _SWINGING_RADII * iris.r
        return iris, min(belief, _SURE) if swinging else 0.0


def _spanning(segmentation: Segmentation) -> Circle:
    left, top, width, height = cv2.boundingRect((segmentation.iris > 0).astype(np.uint8))
    return segmentation.placement.circle(Circle(left + (width - 1) / 2, top + (height - 1) / 2, width / 2))


@dataclass(frozen=True)
class StillSegmenter:
    finder: IrisFinder
    stages: Stages
    engine: Engine
    config: Config

    def analyse(self, image: Gray) -> Analysis | None:
        """None if the picture shows no iris."""
        iris = self.finder.find(image)
        return None if iris is None else self.analyse_at(image, iris)

    def analyse_at(self, image: Gray, iris: Circle) -> Analysis:
        side = 2 * iris.r
        boxes = Box.around(iris.x, iris.y, EYE_PER_IRIS * side, side), Box.around(iris.x, iris.y, side, side)
        frame = StoredFrame.of(image)
        crop = self.stages.cut(frame, *boxes)
        if self.config.needs_surround:
            crop = with_surround(crop, frame)
        return analyse(self.stages, self.engine, crop, self.config)


def mask_of(analysis: Analysis | None, shape: tuple[int, ...]) -> Gray:
    """The visible iris, in the picture's own pixels."""
    if analysis is None:
        return np.zeros(shape, np.uint8)
    return analysis.segmentation.placed(analysis.crop.placement).mask(shape)


def _search(
    engine: Engine, image: Gray, side_px: int, least_score: float
) -> tuple[list[Detection], list[Detection]]:
    """The eyes and irises seen with the picture's longer side at this size, in the picture's pixels."""
    scale = side_px / max(image.shape)
    found: tuple[list[Detection], list[Detection]] = [], []
    if min(image.shape) * scale < _LEAST_IRIS_PX or (scale > 1.5 and side_px > THUMBNAIL_PX):
        return found
    level = _resized(image, scale)
    for top, left in itertools.product(*map(_tile_starts, level.shape)):
        tile = Window(left, top, left + THUMBNAIL_PX, top + THUMBNAIL_PX).of(level)
        to_image = Placement.at_corner(0, 0, 1 / scale).of(Placement(left, top))
        for kept, seen in zip(found, detect(engine, tile, least_score), strict=True):
            kept += [replace(detection, box=to_image.box(detection.box)) for detection in seen]
    return merged(found[0]), merged(found[1])


def _resized(image: Gray, scale: float) -> Gray:
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=method)


def _tile_starts(length_px: int) -> list[int]:
    spare = max(length_px - THUMBNAIL_PX, 0)
    return [
        round(start) for start in np.linspace(0, spare, 1 + math.ceil(spare / (THUMBNAIL_PX - _OVERLAP_PX)))
    ]
