"""The detector on a dataset with boxes: as it is, and as seeded thumbnails under hard conditions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import trange

from irispole.core.config import DetectSettings
from irispole.core.geometry import Box, Floats, Gray, Placement
from irispole.core.interfaces import THUMBNAIL_PX, Engine
from irispole.vision.detect import detect, pair
from irispole.vision.stills import find_eyes
from irispole_models.data import camera, infrared
from irispole_models.data.faces import Face
from irispole_sim.evaluate.text import percent

_FRAME = Box(0, 0, THUMBNAIL_PX - 1, THUMBNAIL_PX - 1)
HARD, RULE = "Dim, soft, noisy and shifted", "Iris inside eye"


@dataclass
class DetectionTally:
    pictures: int = 0
    wanted: int = 0
    found: int = 0
    false: int = 0

    def add(self, truth: Sequence[Box], answers: Sequence[Box], frame: Box | None = None) -> None:
        """An answer is right if it overlaps by 0.3. What the frame's edge cuts counts neither way."""
        matched = Counter(
            next((i for i, box in enumerate(truth) if box.iou(a) >= 0.3), None) for a in answers
        )
        whole = [
            i for i, b in enumerate(truth) if not frame or (frame.contains(*b[:2]) and frame.contains(*b[2:]))
        ]
        self.pictures += 1
        self.wanted += len(whole)
        self.found += sum(i in matched for i in whole)
        self.false += len(answers) - len(matched.keys() - {None})

    def figures(self) -> dict[str, str]:
        return {
            "Pictures": str(self.pictures),
            "Recall": percent(self.found, self.wanted),
            "False eyes": str(self.false),
        }


def _hard(rng: Generator, image: Floats, _irises: Sequence[Box]) -> Gray:
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.5)) * camera.log_uniform(rng, 0.15, 1)
    return camera.to_bytes(image + rng.normal(0, rng.uniform(1, 5), image.shape))


def _glasses(rng: Generator, image: Floats, irises: Sequence[Box]) -> Gray:
    infrared.wear_glasses(rng, image, [box.circle for box in irises], glare_radii=0.5)
    return _hard(rng, image, irises)


def _cheap(rng: Generator, image: Floats, _irises: Sequence[Box]) -> Gray:
    """Half the resolution, dark corners, a harsh tone curve, noise, six bits and heavy compression."""
    image = cv2.resize(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), image.shape)
    image = image * (0.4 + 0.6 * camera.ellipse(image.shape, 128, 128, (200, 200), 0.7))
    pixels = (
        camera.to_bytes(255 * (image / 255) ** rng.uniform(0.6, 1.6) + rng.normal(0, 6, image.shape)) & 0xFC
    )
    encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 50))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


CONDITIONS: dict[str, Callable[[Generator, Floats, Sequence[Box]], Gray]] = {
    HARD: _hard,
    "The same, through drawn glasses": _glasses,
    "A simulated cheap camera": _cheap,
}


def run_faces(
    engine: Engine, pictures: Sequence[Face], settings: DetectSettings, variants: int
) -> tuple[dict[str, DetectionTally], dict[str, DetectionTally]]:
    """Tallies by condition; and under the hard one, by which classes must be found."""
    faces = [picture for picture in pictures if picture.irises]
    by_condition = {
        name: DetectionTally() for name in ("Faces as they are", "Scenes with no face", *CONDITIONS)
    }
    by_rule = {"Eye only": DetectionTally(), "Iris only": DetectionTally(), RULE: by_condition[HARD]}
    for picture in pictures:
        answers = [eye.iris_box for eye in find_eyes(engine, picture.image, settings) if eye.iris_box]
        by_condition["Faces as they are" if picture.irises else "Scenes with no face"].add(
            picture.irises, answers
        )
    for seed in trange(variants if faces else 0, unit="variant", delay=1, leave=False, disable=None):
        rng = np.random.default_rng([seed, *b"variant"])
        face = _shifted(rng, faces[seed % len(faces)])
        for name, condition in CONDITIONS.items():
            eyes, irises = detect(engine, condition(rng, face.image.copy(), face.irises), settings.confidence)
            paired = [
                c.iris_box for c in pair(eyes, irises, settings.confidence) if c.iris_box and not c.rejected
            ]
            by_condition[name].add(face.irises, paired, _FRAME)
            if name == HARD:
                by_rule["Eye only"].add(face.eyes, [eye.box for eye in eyes], _FRAME)
                by_rule["Iris only"].add(face.irises, [iris.box for iris in irises], _FRAME)
    return by_condition, by_rule


def _shifted(rng: Generator, face: Face) -> Face:
    """At about the pole's scale, with the middle of the eyes anywhere but near the edge."""
    scale = rng.uniform(13, 20) / face.irises[0].width
    small = cv2.resize(face.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    to_small = Placement.at_corner(0, 0, scale)
    x, y = to_small.point(*np.mean([box.circle[:2] for box in face.irises], axis=0))
    shift = Placement(round(rng.uniform(30, 226) - x), round(rng.uniform(30, 226) - y))
    image = cv2.warpAffine(small, shift.matrix, (THUMBNAIL_PX, THUMBNAIL_PX), borderMode=cv2.BORDER_REPLICATE)
    moved = shift.of(to_small).box
    return Face(image, tuple(map(moved, face.eyes)), tuple(map(moved, face.irises)))
