"""From dataset folders to the examples and loss of one task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from irispole.core.bundle import Bundle
from irispole.core.config import Config
from irispole.core.errors import UsageError
from irispole.vision.paper import REGION_RADII
from irispole.vision.segment import VIEW_RADII
from irispole.vision.stills import IrisFinder, StillSegmenter
from irispole.wiring.profiles import DEFAULT
from irispole_models.catalogue import shipped
from irispole_models.data.detector_samples import DetectorSamples
from irispole_models.data.encoder_samples import EncoderSamples
from irispole_models.data.eyes import EyeEntry, LabelledEye, load_eyes, read_labelled
from irispole_models.data.faces import is_face_dataset, load_faces
from irispole_models.data.lens_samples import LensSamples
from irispole_models.data.lens_sets import analysed, load_lens_set
from irispole_models.data.segmenter_samples import SegmenterSamples
from irispole_models.engine import OnnxEngine
from irispole_models.train import detector, encoder, segmenter
from irispole_models.train.lens import network as lens
from irispole_models.train.loop import Example, Loss


@dataclass(frozen=True)
class Lessons:
    example: Example
    loss: Loss
    sources: list[str]  # for the card
    simulated: bool = False  # every lens in them is


def prepare(task: str, profile: str, datasets: Sequence[Path], shares: Sequence[float]) -> Lessons:
    """Reads the training splits, and nothing else. Every index is checked before any image is read.

    Each task uses both kinds of dataset: close-ups are set into the detector's faces, and pictures
    without eyes teach the segmenter to find nothing.
    """
    cv2.setNumThreads(0)  # data workers are forked, and OpenCV's threads do not survive that
    if task == "lens":
        return _lens_lessons(datasets)
    face_sets = {path: load_faces(path) for path in datasets if is_face_dataset(path)}
    eye_sets = {path: load_eyes(path, need_masks=True) for path in datasets if path not in face_sets}
    if shares and len(shares) != len(eye_sets):
        raise UsageError(f"--share is needed once for each of the {len(eye_sets)} datasets with masks")
    if task == "encoder":
        return _encoder_lessons(eye_sets)
    sources, pictures, eyes = [], [], []
    for path, face_entries in face_sets.items():
        chosen = [entry.read() for entry in face_entries if entry.split == "train"]
        pictures += chosen
        sources.append(f"{title(path)}: {len(chosen)} pictures with boxes")
    for path, entries in eye_sets.items():
        pairs = (read_labelled(entry) for entry in entries if entry.split == "train")
        marked = [eye for pair in pairs if (eye := LabelledEye.from_mask(*pair))]
        eyes.append([eye for eye in marked if not eye.hides_pupil])
        if not eyes[-1]:
            raise UsageError(f"{path}: the training split has no image with an iris in its mask")
        sources.append(f"{title(path)}: {len(eyes[-1])} eyes with masks")
        if filled := len(marked) - len(eyes[-1]):
            sources[-1] += f", leaving out {filled} whose masks cover the pupil"
    default = profile == "default"
    if task == "detector":
        thumbnails = DetectorSamples.of(pictures, [eye for group in eyes for eye in group], default)
        if not thumbnails.faces:
            raise UsageError("a detector needs pictures with eye and iris boxes in a training split")
        return Lessons(
            partial(detector.example, thumbnails), partial(detector.loss, level_per_class=default), sources
        )
    if not eyes:
        raise UsageError("a segmenter needs a dataset of eye images with masks")
    scenes = [picture.image for picture in pictures if not picture.eyes and not picture.irises]
    views = SegmenterSamples(
        eyes, shares or list(map(len, eyes)), scenes, VIEW_RADII if default else REGION_RADII
    )
    return Lessons(partial(segmenter.example, views), segmenter.loss, sources)


def _encoder_lessons(eye_sets: Mapping[Path, Sequence[EyeEntry]]) -> Lessons:
    """An image whose side is not known could be of either eye, so it is paired only with itself."""
    sources, eyes = [], []
    for path, entries in eye_sets.items():
        labelled = [
            ((path, entry.subject, entry.eye or entry.image), eye)
            for entry in entries
            if entry.split == "train" and (eye := LabelledEye.from_mask(*read_labelled(entry)))
        ]
        eyes += labelled
        sources.append(f"{title(path)}: {len(labelled)} images of {len(dict(labelled))} irises")
    pairs = EncoderSamples(eyes)
    if len(pairs.irises) < 2:
        raise UsageError("an encoder needs images with masks of at least two irises in a training split")
    return Lessons(partial(encoder.example, pairs), encoder.loss, sources)


def _lens_lessons(datasets: Sequence[Path]) -> Lessons:
    """The shipped networks unroll each image, so the lens network learns on their mistakes too."""
    chosen = {path: [e for e in load_lens_set(path) if e.network_split == "train"] for path in datasets}
    textured = [entry for entries in chosen.values() for entry in entries if entry.textured]
    if not 0 < len(textured) < sum(map(len, chosen.values())):
        raise UsageError("a lens network needs both textured and genuine eyes in a training split")
    engines = (
        OnnxEngine.from_bundle(Bundle.read(shipped(task, DEFAULT.name))) for task in ("detector", "segmenter")
    )
    finder = IrisFinder(*engines)
    still_segmenter = StillSegmenter(finder, DEFAULT.stages, finder.segmenter, Config())
    simulated = all(entry.simulated for entry in textured)
    sources, eyes, kind = [], [], "simulated" if simulated else "textured"
    for path, entries in chosen.items():
        if found := [(eye, entry.textured) for entry, eye in analysed(still_segmenter, entries)]:
            eyes += found
            sources.append(
                f"{title(path)}: {len(found)} eyes, {sum(worn for _, worn in found)} with {kind} lenses"
            )
    if not eyes:
        raise UsageError("no image in a training split shows an iris")
    return Lessons(partial(lens.example, LensSamples(eyes)), lens.loss, sources, simulated)


def title(path: Path) -> str:
    """Enough to recognise a dataset, without the trainer's own folders."""
    return "/".join(path.resolve().parts[-2:])
