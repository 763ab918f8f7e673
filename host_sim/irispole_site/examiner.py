"""From pictures and recordings to irises. Every eye that is enrolled or identified must pass `_admit`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from irispole.core.errors import IrispoleError
from irispole.core.geometry import Circle, Gray
from irispole.core.interfaces import LostFrame
from irispole.core.values import LEFT, RIGHT, UNKNOWN, Pattern, Verdict, Verdicts
from irispole.matching.code import Encoder
from irispole.matching.comparison import same_eye
from irispole.matching.fitness import unfit
from irispole.matching.passages import Seen, Selection, Selector
from irispole.protocol.sealed import DeliveredEye
from irispole.sources.images import Encoding, images_below, is_image
from irispole.sources.recording import Playback, Recording
from irispole.sources.stills import is_still_file, read_stills
from irispole.vision.fakes import FakeCheck
from irispole.vision.following import Follower
from irispole.vision.iso_image import cropped_window
from irispole.vision.stages import Analysis, analyse
from irispole.vision.stills import StillSegmenter, find_eyes
from irispole_site.people import Iris, from_png, pattern_from_png

UNREADABLE, SEVERAL_PEOPLE = "unreadable", "several_people"
_MOST_STILLS_IN_A_FOLDER = 16  # a third of a second; a folder with more is a recording
_EYES_APART_RADII = (7, 16)  # adults' are 9 to 13 iris radii apart; less when the head is turned
_LEAST_FACE_RADII = _EYES_APART_RADII[0] + 2  # a narrower picture cannot hold two whole irises
_MOST_RADIUS_RATIO = 1.4  # between the irises of one face


@dataclass(frozen=True)
class Capture:
    """One eye in one picture or frame: its iris, or why it may not be used."""

    source: str
    side: str
    iris: Iris | None = None
    refusal: str | None = None  # a word such as no_iris, which `reasons.explain` turns into advice
    detail: str = ""
    quality: float = 0.0
    picture: Gray | None = None

    def refused(self, refusal: str, detail: str = "") -> Capture:
        return replace(self, iris=None, refusal=refusal, detail=detail)


@dataclass(frozen=True)
class Examiner:
    segmenter: StillSegmenter
    fake_check: FakeCheck
    encoder: Encoder
    enrolling: bool  # which asks more of an eye than identifying does
    encoding: Encoding = Encoding()

    def source(self, path: Path, side: str = UNKNOWN) -> list[Capture]:
        """A picture or ISO record, a folder of a few, or a recording. The result is never empty."""
        stills = images_below(path, is_still_file) if path.is_dir() else []
        if 0 < len(stills) <= _MOST_STILLS_IN_A_FOLDER or not all(map(is_image, stills)):
            return [capture for still in stills for capture in self.file(still, side)]
        if is_still_file(path) or not path.exists():
            return self.file(path, side)
        try:
            return self._recording(Recording(path, Playback(encoding=self.encoding)), side)
        except IrispoleError as error:
            return [_unreadable(path, side, error)]

    def file(self, path: Path, side: str = UNKNOWN) -> list[Capture]:
        """An image, or an ISO record. Of a record that states sides, a known `side` takes that eye alone."""
        try:
            stills = read_stills(path, self.encoding)
        except IrispoleError as error:
            return [_unreadable(path, side, error)]
        captures = []
        for still in stills:
            own = side if still.side == UNKNOWN else still.side
            if side in (own, UNKNOWN):
                captures += self.picture(str(path), still.pixels, own)
        return captures or [Capture(str(path), side, refusal="other_eye")]

    def picture(self, source: str, image: Gray, side: str = UNKNOWN) -> list[Capture]:
        """A close-up, or a face. Of a face, a known `side` takes that eye alone."""
        iris = self.segmenter.finder.find(image)
        if iris is None or max(image.shape) > _LEAST_FACE_RADII * iris.r:
            irises = self._irises_of_faces(image)
            if len(irises) == 2 and _of_one_face(*irises):
                sides = zip((RIGHT, LEFT), irises, strict=True)
                return [self._still(source, own, image, at) for own, at in sides if side in (own, UNKNOWN)]
            if len(irises) > 1:
                return [Capture(source, side, refusal=SEVERAL_PEOPLE)]
        if iris is None:
            return [Capture(source, side, refusal="no_iris")]
        return [self._still(source, side, image, iris)]

    def delivered(self, source: str, eyes: Sequence[DeliveredEye]) -> list[Capture]:
        """What a pole has sent for an enrolment. It has measured each frame, and checked each eye."""
        if len({eye.passage for eye in eyes}) > 1:
            return [Capture(source, UNKNOWN, refusal=SEVERAL_PEOPLE)]
        captures = []
        for eye in eyes:
            checked = eye.unchecked or self.fake_check.lens is not None  # even if the pole's own are off
            verdicts = Verdicts(Verdict(eye.lens.verdict), Verdict(eye.print.verdict), checked)
            for frame in eye.frames:
                images = frame.images
                pattern = pattern_from_png(images.get("pattern", b""), images.get("pattern_mask", b""))
                picture = from_png(images.get("iso_cropped", b""))
                capture = Capture(source, eye.side, quality=frame.quality.get("score") or 0, picture=picture)
                poor = "replayed" if eye.replayed else frame.unfit
                captures.append(self._admit(capture, pattern, poor, verdicts))
        return usable_frames(captures)

    def _irises_of_faces(self, image: Gray) -> list[Circle]:
        """Left to right. Far smaller ones are of people in the background, or are not eyes."""
        finder = self.segmenter.finder
        found = find_eyes(finder.detector, image, self.segmenter.config.detect)
        settled = (finder.confirm(image, eye.iris_box.circle) for eye in found if eye.iris_box)
        irises = [iris for iris in settled if iris]
        largest_px = max((iris.r for iris in irises), default=0)
        distinct: list[Circle] = []
        for iris in irises:
            again = any(math.dist(iris[:2], other[:2]) < iris.r for other in distinct)
            if iris.r * _MOST_RADIUS_RATIO > largest_px and not again:
                distinct.append(iris)
        return distinct

    def _still(self, source: str, side: str, image: Gray, iris: Circle) -> Capture:
        analysis = self.segmenter.analyse_at(image, iris)
        focus, _ = self.segmenter.stages.judge(analysis.crop, self.segmenter.config.filter)
        return self._judge(source, side, analysis, focus, self.fake_check.verdicts(analysis))

    def _recording(self, recording: Recording, side: str) -> list[Capture]:
        source = str(recording.path)
        passages: dict[int, list[Capture]] = {}
        for selection in self._selections(recording):
            for seen in selection.best:
                sighting, analysis = seen.sighting, seen.analysis
                capture = self._judge(source, sighting.side, analysis, sighting.focus, selection.verdicts)
                passages.setdefault(sighting.passage, []).append(capture)
        if not one_person(list(passages.values())):
            return [Capture(source, side, refusal=SEVERAL_PEOPLE)]
        captures = [each for passage in passages.values() for each in passage if side in (each.side, UNKNOWN)]
        return usable_frames(captures) or [Capture(source, side, refusal="no_sharp_eye")]

    def _selections(self, recording: Recording) -> list[Selection]:
        """The frames that a pole would have delivered."""
        stages, config = self.segmenter.stages, self.segmenter.config
        follower = Follower(stages, self.segmenter.finder.detector, config)
        selector, selections = Selector(config.passage), []
        total = recording.length or None
        for frame in tqdm(recording, total=total, unit="frame", delay=1, leave=False, disable=None):
            if isinstance(frame, LostFrame):
                continue
            for eye in follower.see(frame).sharp:
                analysis = analyse(stages, self.segmenter.engine, eye.crop, config)
                template = self.encoder.encode(analysis.pattern) if analysis.pattern else None
                sighting = eye.sighting(str(recording.path), frame)
                selector.add(Seen(sighting, analysis, template, self.fake_check.evidence(analysis)))
            selections += selector.settled(frame.index)
        return selections + selector.settled()

    def _judge(self, source: str, side: str, analysis: Analysis, focus: float, verdicts: Verdicts) -> Capture:
        pixels = analysis.crop.pixels
        picture = cropped_window(analysis.crop.iris).within(pixels.shape).of(pixels)
        quality = analysis.quality.score if analysis.quality else 0.0
        capture = Capture(source, side, quality=quality, picture=picture.copy())
        return self._admit(capture, analysis.pattern, unfit(analysis, focus, self.enrolling), verdicts)

    def _admit(
        self, capture: Capture, pattern: Pattern | None, poor: str | None, verdicts: Verdicts
    ) -> Capture:
        if pattern is None or poor or verdicts.refusal:
            return capture.refused(poor or verdicts.refusal or "no_iris")
        return replace(capture, iris=Iris(capture.side, pattern, self.encoder.encode(pattern)))


def usable_frames(captures: Sequence[Capture]) -> list[Capture]:
    """Of one walk. A poor frame is no refusal if the eye gave a good one, and is otherwise named once."""
    usable = [capture for capture in captures if capture.iris]
    failed: dict[str, Capture] = {}
    for capture in captures:
        if all(capture.side != other.side for other in usable):
            failed.setdefault(capture.side, capture)
    return usable + list(failed.values())


def one_person(passages: Sequence[Sequence[Capture]]) -> bool:
    """Whether every later passage surely shows an eye of the first."""
    templates = [[capture.iris.template for capture in passage if capture.iris] for passage in passages]
    return all(any(same_eye(a, b) for a in templates[0] for b in later) for later in templates[1:])


def _of_one_face(first: Circle, second: Circle) -> bool:
    least, most = _EYES_APART_RADII
    radius = (first.r + second.r) / 2
    across, down = second.x - first.x, abs(second.y - first.y)
    return least * radius < math.hypot(across, down) < most * radius and down < across


def _unreadable(path: Path, side: str, error: IrispoleError) -> Capture:
    return Capture(str(path), side, refusal=UNREADABLE, detail=str(error).removeprefix(f"{path}: "))
