"""Turns recordings into model-labelled datasets for a site to correct, the most doubtful first."""

from __future__ import annotations

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from tqdm import tqdm

from irispole.core.geometry import Gray, Placement
from irispole.core.interfaces import Frame, LostFrame
from irispole.matching.gallery import Sample
from irispole.sources.recording import Recording
from irispole.vision.detect import Candidate
from irispole.vision.following import FollowedEye, Follower
from irispole.vision.resample import thumbnail_factor
from irispole.vision.stages import analyse
from irispole_models.data.faces import Face
from irispole_models.data.names import export_name, slug
from irispole_models.data.writers import EyeWriter, FaceWriter
from irispole_sim.pc import Pc
from irispole_sim.subjects import subjects_of

T = TypeVar("T")
FOLDERS = ("faces", "eyes", "label-studio")
_MOST_TITLE_CHARACTERS = 60  # a name holds two titles, and must fit a file system's 255 bytes
_MOST_LOOKS = 24  # at one passage; someone who stands still gives hundreds


@dataclass
class _MostDoubtful(Generic[T]):
    limit: int
    kept: list[tuple[float, str, str, T]] = field(default_factory=list)

    def offer(self, doubt: float, passage: str, origin: str, item: T) -> None:
        bisect.insort(self.kept, (doubt, passage, origin, item), key=lambda entry: -entry[0])
        del self.kept[self.limit :]

    def ranked(self, subjects: Mapping[str, str]) -> Iterator[tuple[str, str, T]]:
        """Each with its name and its subject. A passage that showed no iris is a subject of its own."""
        for rank, (_, passage, origin, item) in enumerate(self.kept):
            subject = subjects.get(passage, passage)
            yield export_name(rank, subject, origin), subject, item


class Export:
    """Is given recordings one by one, and then writes what it kept of them all."""

    def __init__(self, pc: Pc, limit: int) -> None:
        self._config, self._stages = pc.config, pc.profile.stages
        self._detector, self._segmenter, self._encoder = (
            pc.engine("detector"),
            pc.engine("segmenter"),
            pc.encoder(),
        )
        self._thumbnails = _MostDoubtful[Face](limit)
        self._crops = _MostDoubtful[tuple[Gray, Gray, str]](limit)
        self._looks: defaultdict[str, list[Sample]] = defaultdict(list)  # by passage
        self._titles: set[str] = set()

    def add(self, recording: Recording, skipped: Callable[[str], None]) -> None:
        follower, title, passage = (
            Follower(self._stages, self._detector, self._config),
            self._title(recording),
            0,
        )
        for frame in tqdm(
            recording, total=recording.length or None, unit="frame", delay=1, leave=False, disable=None
        ):
            if isinstance(frame, LostFrame):
                skipped(frame.detail)
                continue
            followed, origin = follower.see(frame), f"{title}_frame{frame.index}"
            passage = followed.eyes[0].passage if followed.eyes else passage
            self._offer_thumbnail(frame, followed.candidates, f"{title}-{passage}", origin)
            for eye in followed.sharp:
                self._offer_crop(eye, f"{title}-{eye.passage}", f"{origin}_{eye.side}")

    def write(self, out: Path, coco: bool) -> tuple[int, int]:
        """Writes the `FOLDERS` in `out`. Returns how many thumbnails and eyes there are."""
        faces, eyes, tasks = (out / name for name in FOLDERS)
        subjects = subjects_of(self._looks)
        face_writer, eye_writer = FaceWriter(faces, coco), EyeWriter(eyes)
        for name, subject, face in self._thumbnails.ranked(subjects):
            face_writer.add(name, face, subject)
        for name, subject, (pixels, mask, side) in self._crops.ranked(subjects):
            eye_writer.add(name, pixels, mask, subject, side)
        for writer, folder in ((face_writer, faces), (eye_writer, eyes)):
            writer.finish()
            writer.write_tasks(tasks / f"{folder.name}.json")
        return len(self._thumbnails.kept), len(self._crops.kept)

    def _title(self, recording: Recording) -> str:
        """Recordings of one name in two folders must not share their passages."""
        name = slug(recording.path.resolve().stem)[:_MOST_TITLE_CHARACTERS] or "recording"
        titles = itertools.chain([name], (f"{name}-copy{number}" for number in itertools.count(2)))
        title = next(title for title in titles if title not in self._titles)
        self._titles.add(title)
        return title

    def _offer_thumbnail(
        self, frame: Frame, candidates: Sequence[Candidate], passage: str, origin: str
    ) -> None:
        confidence = self._config.detect.confidence
        to_thumbnail = Placement.at_corner(0, 0, thumbnail_factor(frame.shape)).inverse()
        labels = [each.placed(to_thumbnail) for each in candidates if each.score >= confidence]
        eyes = tuple(each.eye_box for each in labels if each.eye_box)
        irises = tuple(each.iris_box for each in labels if each.iris_box)
        doubt = _frame_doubt(candidates, confidence)
        self._thumbnails.offer(doubt, passage, origin, Face(frame.thumbnail, eyes, irises))

    def _offer_crop(self, eye: FollowedEye, passage: str, origin: str) -> None:
        analysis = analyse(self._stages, self._segmenter, eye.crop, self._config)
        mask = analysis.segmentation.mask(eye.crop.pixels.shape)
        doubt = bool(analysis.rejected) + 1 - analysis.segmentation.certainty
        self._crops.offer(doubt, passage, origin, (eye.crop.pixels, mask, eye.side))
        if analysis.pattern and len(self._looks[passage]) < _MOST_LOOKS:
            self._looks[passage].append(Sample(eye.side, self._encoder.encode(analysis.pattern)))


def _frame_doubt(candidates: Sequence[Candidate], confidence: float) -> float:
    """Highest for a score near the threshold, or an eye and iris that do not come together."""
    doubts = [1 - abs(c.score - confidence) + 0.5 * (not c.eye_box or not c.iris_box) for c in candidates]
    return max(doubts, default=-math.inf)
