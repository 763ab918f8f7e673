"""Drawn faces and eyes as training datasets, so that the models know what the demo shows them."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from tqdm import trange

from irispole_models.data.camera import to_bytes
from irispole_models.data.faces import Face
from irispole_models.data.infrared import set_eye
from irispole_models.data.writers import EyeWriter, FaceWriter
from irispole_sim.synth.drawn_eye import draw_eye, draw_texture
from irispole_sim.synth.drawn_face import draw_face

_RADIUS_PX = 80


def write_stills(out: Path, people: int, seed: int) -> None:
    """Writes `out/faces`, with boxes, and `out/eyes`, with masks."""
    faces, eyes = FaceWriter(out / "faces"), EyeWriter(out / "eyes")
    for person in trange(people, unit="person", disable=None):
        rng = np.random.default_rng([seed, person, *b"still"])
        skin = rng.uniform(130, 190)
        face = draw_face(rng, skin)
        image = face.image.astype(np.float32)
        for side, place in zip("RL", face.irises, strict=True):
            eye = draw_eye(rng, draw_texture(rng), _RADIUS_PX, skin)
            set_eye(image, place.circle, eye.image, eye.iris_circle)
            eyes.add(f"{person:04}_{side}", eye.image, eye.mask, str(person), side)
        faces.add(f"{person:04}", Face(to_bytes(image), face.eyes, face.irises), f"{person:04}")
    faces.finish()
    eyes.finish()
