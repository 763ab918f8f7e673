"""Scores an eye for a textured lens. A model is plain JSON: named features, and dense layers."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from irispole.core.errors import MALFORMED, UsageError
from irispole.core.geometry import Floats
from irispole.vision.lens import radial, regularity, runlength, zernike
from irispole.vision.resample import sample
from irispole.vision.stages import Analysis
from irispole.vision.unroll import rubber_sheet

FORMAT_VERSION = 1
_RADIAL_COLUMNS = {name: column for column, name in enumerate(radial.NAMES + regularity.NAMES)}
_MOST_LOGIT = 8.0  # so that no single frame outvotes the rest of a passage


def _radial(eye: Analysis, names: Sequence[str]) -> Floats:
    assert eye.pattern
    assert eye.found
    rings = radial.features(eye.pattern.pixels, eye.pattern.mask, eye.found.pupil.r / eye.found.iris.r)
    values = np.append(rings, regularity.features(eye.crop, eye.segmentation, eye.found, eye.pattern))
    return values[[_RADIAL_COLUMNS[name] for name in names]]


def _run_length(eye: Analysis, names: Sequence[str]) -> Floats:
    assert eye.pattern
    assert eye.found
    pattern = sample(cv2.medianBlur(eye.crop.pixels, 3), *rubber_sheet(eye.found))
    return runlength.features(pattern, eye.pattern.mask, names)


def _zernike(eye: Analysis, names: Sequence[str]) -> Floats:
    assert eye.found
    image = cv2.medianBlur(eye.crop.pixels, 3)
    return zernike.features(image, eye.segmentation.mask(image.shape), eye.found.iris, names)


@dataclass(frozen=True)
class Descriptor:
    names: tuple[str, ...]
    compute: Callable[[Analysis, Sequence[str]], Floats]  # of an eye that has a pattern


DESCRIPTORS = {
    "radial": Descriptor(tuple(_RADIAL_COLUMNS), _radial),
    "run-length": Descriptor(runlength.NAMES, _run_length),
    "zernike": Descriptor(zernike.NAMES, _zernike),
}


@dataclass(frozen=True)
class LensModel:
    profile: str
    descriptor: str
    names: tuple[str, ...]
    layers: tuple[tuple[Floats, Floats], ...]  # weights and biases, with a ReLU between layers
    card: tuple[str, ...] = ()
    simulated: bool = False  # the only lenses that it has seen were simulated

    def logits(self, features: Floats) -> Floats:
        """Above zero is textured."""
        for number, (weights, biases) in enumerate(self.layers):
            features = (np.maximum(features, 0) if number else features) @ weights + biases
        return features[..., 0].clip(-_MOST_LOGIT, _MOST_LOGIT)

    def logit(self, eye: Analysis) -> float | None:
        """None if the eye shows too little to judge."""
        if eye.pattern is None:
            return None
        value = float(self.logits(DESCRIPTORS[self.descriptor].compute(eye, self.names)))
        return value if math.isfinite(value) else None

    def to_json(self) -> str:
        short = np.vectorize(lambda value: float(f"{value:.6g}"))
        layers = [{"weights": short(w).tolist(), "biases": short(b).tolist()} for w, b in self.layers]
        return json.dumps({"format_version": FORMAT_VERSION, **vars(self), "layers": layers}) + "\n"

    @classmethod
    def from_json(cls, text: str, name: str) -> LensModel:
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise UsageError(f"{name}: this lens model is from a newer irispole; upgrade to use it")
            layers = tuple(
                (np.array(x["weights"], float), np.array(x["biases"], float)) for x in fields["layers"]
            )
            names, card = tuple(fields["names"]), tuple(fields["card"])
            model = cls(
                fields["profile"], fields["descriptor"], names, layers, card, bool(fields.get("simulated"))
            )
            if unknown := set(model.names) - set(DESCRIPTORS[model.descriptor].names):
                raise ValueError(f"there is no feature {min(unknown)}")
            if layers[-1][1].shape != (1,) or not math.isfinite(model.logits(np.ones(len(model.names)))):
                raise ValueError("its layers do not give one number")
        except MALFORMED as error:
            raise UsageError(f"{name} is damaged or not a lens model: {error!r}") from None
        return model
