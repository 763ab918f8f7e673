"""People with drawn irises, to fill a gallery to a site's size. Their patterns are drawn directly."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.values import LEFT, PATTERN_SHAPE, RIGHT, Pattern
from irispole.matching.code import Encoder
from irispole.matching.gallery import Sample
from irispole_models.data.camera import to_bytes
from irispole_sim.parallel import in_order
from irispole_sim.synth.drawn_eye import draw_texture

_IRIS_LEVEL = 110
_LIDS = {0.25: (0.0, 0.4), 0.75: (0.2, 1.0)}  # how far round each lies, and how much of the radius it covers


def drawn_people(encoder: Encoder, count: int, seed: int = 0) -> dict[str, list[Sample]]:
    def both_eyes(number: int) -> list[Sample]:
        rng = np.random.default_rng([seed, number, *b"person"])
        return [Sample(side, encoder.encode(draw_pattern(rng))) for side in (LEFT, RIGHT)]

    return {f"drawn {number}": eyes for number, eyes in enumerate(in_order(both_eyes, range(count)))}


def draw_pattern(rng: Generator) -> Pattern:
    rows, columns = PATTERN_SHAPE
    texture = cv2.resize(draw_texture(rng), (columns, rows), interpolation=cv2.INTER_LINEAR)
    way_round, depth = np.arange(columns) / columns, np.arange(rows)[:, None] / rows
    covered = sum(
        rng.uniform(*cover) * np.exp(-(((way_round - place) / rng.uniform(0.08, 0.16)) ** 2))
        for place, cover in _LIDS.items()
    )
    return Pattern(to_bytes(_IRIS_LEVEL * texture), (depth < 1 - covered).astype(np.uint8) * 255)
