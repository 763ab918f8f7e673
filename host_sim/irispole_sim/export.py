"""Turns recordings into model-labelled datasets for a site to correct, the most doubtful first."""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from tqdm import tqdm

from irispole.core.geometry import Gray, Placement
from irispole.core.interfaces import LostFrame
from irispole.sources.recording import Recording
from irispole.vision.detect import Candidate
from irispole.vision.following import Follower
from irispole.vision.resample import thumbnail_factor
from irispole.vision.stages import analyse
from irispole_models.data.eyes import EyeWriter
from irispole_models.data.face_writer import FaceWriter
from irispole_models.data.faces import Face
from irispole_sim.pc import Pc

T = TypeVar("T")


@dataclass
class _MostDoubtful(Generic[T]):
    limit: int
    kept: list[tuple[float, str, str, T]] = field(default_factory=list)

    def offer(self, doubt: float, subject: str, name: str, item: T) -> None:
        bisect.insort(self.kept, (doubt, subject, name, item), key=lambda entry: -entry[0])
        del self.kept[self.limit :]

    def ranked(self) -> list[tuple[str, str, T]]:
        """Names sort by rank, so that any labelling tool shows the doubtful first."""
        return [
            (f"{rank:05}_{name}", subject, item) for rank, (_, subject, name, item) in enumerate(self.kept)
        ]


def export(
    recordings: Sequence[Recording],
    pc: Pc,
    out: Path,
    limit: int,
    coco: bool,
    skipped: Callable[[str], None],
) -> tuple[int, int]:
    """Writes `out/faces` and `out/eyes`, and returns their sizes. Each passage counts as a subject."""
    config, stages = pc.config, pc.profile.stages
    detector, segmenter = pc.engine("detector"), pc.engine("segmenter")
    thumbnails, crops = _MostDoubtful[Face](limit), _MostDoubtful[tuple[Gray, Gray, str]](limit)
    for recording in recordings:
        follower, passage = Follower(stages, detector, config), 0
        title = re.sub(r"\W+", "-", recording.path.resolve().stem)
        for frame in tqdm(
            recording, total=recording.length or None, unit="frame", delay=1, leave=False, disable=None
        ):
            if isinstance(frame, LostFrame):
                skipped(frame.detail)
                continue
            followed = follower.see(frame)
            candidates = followed.candidates
            passage = followed.eyes[0].passage if followed.eyes else passage
            to_thumbnail = Placement.at_corner(0, 0, thumbnail_factor(frame.shape)).inverse()
            labels = [c.placed(to_thumbnail) for c in candidates if c.score >= config.detect.confidence]
            eyes, irises = (
                tuple(c.eye_box for c in labels if c.eye_box),
                tuple(c.iris_box for c in labels if c.iris_box),
            )
            name = f"{title}_frame{frame.index}"
            doubt = _frame_doubt(candidates, config.detect.confidence)
            thumbnails.offer(doubt, f"{title}-{passage}", name, Face(frame.thumbnail, eyes, irises))
            for eye in followed.sharp:
                analysis = analyse(stages, segmenter, eye.crop, config)
                item = eye.crop.pixels, analysis.segmentation.mask(eye.crop.pixels.shape), eye.side
                doubt = bool(analysis.rejected) + 1 - analysis.segmentation.certainty
                crops.offer(doubt, f"{title}-{eye.passage}", f"{name}_{eye.side}", item)
    face_writer, eye_writer = FaceWriter(out / "faces", coco), EyeWriter(out / "eyes")
    for name, subject, face in thumbnails.ranked():
        face_writer.add(name, face, subject)
    for name, subject, (pixels, mask, side) in crops.ranked():
        eye_writer.add(name, pixels, mask, subject, side)
    face_writer.finish()
    eye_writer.finish()
    return len(thumbnails.kept), len(crops.kept)


def _frame_doubt(candidates: Sequence[Candidate], confidence: float) -> float:
    """Highest for a score near the threshold, or an eye and iris that do not come together."""
    doubts = [1 - abs(c.score - confidence) + 0.5 * (not c.eye_box or not c.iris_box) for c in candidates]
    return max(doubts, default=-math.inf)
