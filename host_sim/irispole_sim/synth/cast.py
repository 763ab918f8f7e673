"""Who walks by: faces and eyes that are drawn, or taken from datasets."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from irispole.core.errors import UsageError
from irispole.core.geometry import Circle, Gray
from irispole.sources.images import image_files, read_image
from irispole.vision.crop import NOMINAL_RADIUS_PX
from irispole.vision.stills import find_eyes, mask_of
from irispole_models.data import lenses
from irispole_models.data.camera import pick
from irispole_models.data.eyes import EyeEntry, load_eyes
from irispole_models.data.faces import Face, is_face_dataset, load_faces
from irispole_sim.pc import Pc
from irispole_sim.synth.drawn_eye import draw_eye, draw_texture
from irispole_sim.synth.drawn_face import draw_face

SKIN_LEVEL = 165.0
_ATTEMPTS = 20


@dataclass(frozen=True)
class CloseUp:
    image: Gray
    iris: Circle
    pupil: Circle
    visible: Gray
    source: str  # its file, or "drawn"
    subject: str | None = None  # in its dataset

    def wearing(self, lens: lenses.Lens) -> CloseUp:
        return replace(self, image=lenses.wear(self.image, lens, self.iris, self.pupil, self.visible))


Eyes = tuple[CloseUp, CloseUp]  # the subject's right, then left: left to right in the picture


@dataclass(frozen=True)
class Cast:
    face: Callable[[Generator], Face]
    eyes: Callable[[Generator], Eyes]

    @classmethod
    def of(cls, faces: Path | None, eyes: Path | None, split: str | None, pc: Pc) -> Cast:
        return cls(
            _real_faces(faces, split, pc) if faces else lambda rng: draw_face(rng, SKIN_LEVEL),
            _real_eyes(eyes, split, pc) if eyes else lambda rng: (_drawn_eye(rng), _drawn_eye(rng)),
        )

    def other_eyes(self, rng: Generator, taken: Collection[str | None]) -> Eyes:
        """Of none of these subjects."""
        for _ in range(_ATTEMPTS):
            eyes = self.eyes(rng)
            if eyes[0].subject is None or eyes[0].subject not in taken:
                return eyes
        raise UsageError("a crowd needs the eyes of at least two subjects")

    def recurring(self, number: int) -> Cast:
        """The first walker always has the same eyes, and so has the second, whatever the scene's seed."""
        walkers = itertools.count()
        return replace(
            self, eyes=lambda _: self.eyes(np.random.default_rng([number, next(walkers), *b"cast"]))
        )


def _drawn_eye(rng: Generator) -> CloseUp:
    eye = draw_eye(rng, draw_texture(rng), NOMINAL_RADIUS_PX, SKIN_LEVEL)
    return CloseUp(eye.image, eye.iris_circle, eye.pupil_circle, eye.mask, "drawn")


def _real_faces(path: Path, split: str | None, pc: Pc) -> Callable[[Generator], Face]:
    """From a dataset with boxes, or a plain folder in which the detector finds the eyes."""
    labelled = load_faces(path) if is_face_dataset(path) else None
    entries = [entry for entry in labelled or [] if entry.labels and split in (None, entry.split)]
    files = image_files(path, recursive=True) if labelled is None else []
    if not entries and not files:
        raise UsageError(f"{path} holds no faces" + (f" in the {split} split" if split else ""))

    def choose(rng: Generator) -> Face:
        for _ in range(_ATTEMPTS):
            if entries:
                face = pick(rng, entries).read()
            else:
                image = read_image(pick(rng, files))
                found = find_eyes(pc.engine("detector"), image, pc.config.detect)
                face = Face(image, (), tuple(eye.iris_box for eye in found if eye.iris_box))
            if len(face.irises) == 2:
                return face
        raise UsageError(f"{path}: none of {_ATTEMPTS} pictures shows exactly two irises")

    return choose


def _real_eyes(path: Path, split: str | None, pc: Pc) -> Callable[[Generator], Eyes]:
    subjects: defaultdict[str, list[EyeEntry]] = defaultdict(list)
    for entry in load_eyes(path):
        if split in (None, entry.split):
            subjects[entry.subject].append(entry)
    if not subjects:
        raise UsageError(f"{path} holds no eyes in the {split} split")
    people, segmenter = list(subjects.values()), pc.still_segmenter()

    def close_up(rng: Generator, person: list[EyeEntry], side: str) -> CloseUp:
        entries = [entry for entry in person if entry.eye == side] or person
        for number in rng.permutation(len(entries)):
            image = np.array(read_image(entries[number].image))
            if (eye := segmenter.analyse(image)) and eye.found:
                iris, pupil = map(eye.crop.placement.circle, (eye.found.iris, eye.found.pupil))
                source, subject = str(entries[number].image.absolute()), entries[number].subject
                return CloseUp(image, iris, pupil, mask_of(eye, image.shape), source, subject)
        raise UsageError(f"{path}: no iris can be found in the images of subject {person[0].subject}")

    def choose(rng: Generator) -> Eyes:
        person = pick(rng, people)
        return close_up(rng, person, "R"), close_up(rng, person, "L")

    return choose
