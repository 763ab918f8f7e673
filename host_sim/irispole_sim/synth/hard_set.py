"""Seeded hard variants of close-ups, for when a set is too easy to measure a matcher by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from irispole.core.geometry import Gray
from irispole.sources.images import read_image
from irispole.vision.segment import Segmentation
from irispole.vision.stills import StillSegmenter, mask_of
from irispole_models.data import hard_eyes
from irispole_models.data.eyes import EyeEntry, LabelledEye

_CHANCE = 0.25  # of each difficulty, beyond the one that every variant has


class Variant(NamedTuple):
    source: EyeEntry
    kinds: list[str]
    image: Gray


def hard_variants(
    segmenter: StillSegmenter, entries: Sequence[EyeEntry], count: int, seed: int = 0
) -> Iterator[Variant]:
    """`count` of each image. One in which no iris is found stays as it is: it is hard already."""
    for number, entry in enumerate(entries):
        image = np.array(read_image(entry.image))
        eye = _labelled(segmenter, image)
        for variant in range(count):
            rng = np.random.default_rng([seed, number, variant, *b"hard"])
            kinds = sorted({str(rng.choice(hard_eyes.KINDS)), *hard_eyes.some_kinds(rng, _CHANCE)})
            yield Variant(entry, kinds, hard_eyes.harden(rng, eye, kinds).image if eye else image)


def _labelled(segmenter: StillSegmenter, image: Gray) -> LabelledEye | None:
    analysis = segmenter.analyse(image)
    if not analysis or not analysis.found:
        return None
    found = analysis.segmentation.placed(analysis.crop.placement)
    pupil = Segmentation(found.pupil, -found.disc, found.placement).mask(image.shape)
    circles = map(analysis.crop.placement.circle, (analysis.found.iris, analysis.found.pupil))
    return LabelledEye(image, cv2.max(mask_of(analysis, image.shape), pupil), pupil, *circles)
