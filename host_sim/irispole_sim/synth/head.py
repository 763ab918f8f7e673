"""One person's head as the camera would see it, at any place and distance.

The face is kept coarse and only the band across the eyes at the sensor's resolution, since a whole
face at that resolution would take a second a frame to blur.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.anatomy import EYE_SPACING_MM, IRIS_MM
from irispole.core.geometry import Box, Circle, Floats, Placement, Window
from irispole_models.data import camera, infrared
from irispole_models.data.faces import Face
from irispole_models.data.prints import Print
from irispole_sim.synth.cast import SKIN_LEVEL, Eyes
from irispole_sim.synth.optics import PX_PER_MM

COARSE = 8  # fine pixels to one of the face's
_FACE_PX = 1024  # a coarse square of 367 mm, centred between the eyes
_BAND = Window.around(_FACE_PX / 2 - 0.5, _FACE_PX / 2 - 0.5, 384, 160)  # in coarse pixels
_FACE_MM = Placement(scale=COARSE / PX_PER_MM).of(Placement((1 - _FACE_PX) / 2, (1 - _FACE_PX) / 2))
_BAND_MM = _FACE_MM.of(Placement.at_corner(_BAND.left, _BAND.top, 1 / COARSE))
_DETAIL_RADII = 3.7, 3.3  # across and down from an iris, in its radii
_MOST_DETAILED_BLUR_PX = 5 * COARSE  # beyond it, the coarse face holds all that is left to see


@dataclass(frozen=True)
class Pose:
    frame_of_mm: Placement  # from the head's millimetres to the frame's pixels
    defocus_px: float
    motion_px: tuple[float, float]
    lids: float

    @property
    def reach_px(self) -> int:
        """How far the blur spreads a point."""
        return math.ceil((self.defocus_px + math.hypot(*self.motion_px)) / 2) + 1

    def blurred(self, image: Floats, shrink: int = 1) -> Floats:
        dx, dy = self.motion_px
        return camera.blur(image, self.defocus_px / shrink, (dx / shrink, dy / shrink))


class Head:
    def __init__(
        self, rng: Generator, face: Face, eyes: Eyes, glasses: bool, sheet: Print | None = None
    ) -> None:
        """With a `sheet`, it is a life-size picture of the head."""
        right, left = (complex(box.x, box.y) for box in face.irises)
        across_mm = (
            (left - right) / abs(left - right) * float(np.clip(rng.normal(EYE_SPACING_MM, 3), 55, 71)) / 2
        )
        radius_mm = float(np.clip(rng.normal(IRIS_MM, 0.4), 10.8, 12.8)) / 2
        self.irises_mm = [Circle(place.real, place.imag, radius_mm) for place in (-across_mm, across_mm)]
        middle, scale = (left + right) / 2, 2 * abs(across_mm) / abs(left - right)
        face_of_picture = _FACE_MM.inverse().of(Placement(-middle.real * scale, -middle.imag * scale, scale))
        self._face = _lit(
            placed(face.image.astype(np.float32), face_of_picture, (_FACE_PX, _FACE_PX), cv2.BORDER_REPLICATE)
        )
        irises = [_FACE_MM.inverse().circle(iris) for iris in self.irises_mm]
        self._alpha = infrared.spotlight(np.ones_like(self._face), irises, 0.0, 0.12)
        self._band = cv2.resize(
            _BAND.of(self._face), None, fx=COARSE, fy=COARSE, interpolation=cv2.INTER_CUBIC
        )
        self._band_irises = [_BAND_MM.inverse().circle(iris) for iris in self.irises_mm]
        for place, eye in zip(self._band_irises, eyes, strict=True):
            infrared.set_eye(self._band, place, eye.image, eye.iris)
        self._glasses_seed = int(rng.integers(2**32)) if glasses else None
        self._sheet = sheet
        self._looks: dict[float, tuple[Floats, Floats]] = {}

    def coarse(self, pose: Pose, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """The face and how opaque it is, unblurred, in a picture `COARSE` times smaller than the frame."""
        to_coarse = Placement.at_corner(0, 0, COARSE).inverse().of(pose.frame_of_mm.of(_FACE_MM))
        return placed(self._look(pose.lids)[0], to_coarse, shape), placed(self._alpha, to_coarse, shape)

    def details(self, pose: Pose, window: Window) -> Iterator[tuple[Window, Floats, Floats]]:
        """The parts of a window that lie round an eye, each with its native pixels and their opacity."""
        if pose.defocus_px >= _MOST_DETAILED_BLUR_PX:
            return
        band, reach = self._look(pose.lids)[1], pose.reach_px
        for x, y, r in map(pose.frame_of_mm.circle, self.irises_mm):
            radii = _DETAIL_RADII[0] * r, _DETAIL_RADII[1] * r
            around = Window.around(x, y, round(2 * radii[0]), round(2 * radii[1]))
            part = Window(*map(max, around[:2], window[:2]), *map(min, around[2:], window[2:]))
            rows, columns = part.bottom - part.top, part.right - part.left
            if rows > 0 and columns > 0:
                to_padded = Placement(reach - part.left, reach - part.top).of(pose.frame_of_mm.of(_BAND_MM))
                padded = placed(
                    band, to_padded, (rows + 2 * reach, columns + 2 * reach), cv2.BORDER_REPLICATE
                )
                alpha = camera.ellipse((rows, columns), x - part.left, y - part.top, radii, 0.12)
                yield part, pose.blurred(padded)[reach:-reach, reach:-reach], alpha

    def _look(self, lids: float) -> tuple[Floats, Floats]:
        """The face and its band, with the lids this far down and any glasses in front."""
        if lids not in self._looks:
            face, band = self._face.copy(), self._band.copy()
            for iris in self._band_irises if lids else []:
                infrared.close_lid(band, iris, lids)
            if self._glasses_seed is not None:
                infrared.wear_glasses(np.random.default_rng(self._glasses_seed), band, self._band_irises, 1.0)
            if self._sheet:
                face, band = self._sheet.tones(face), self._sheet.showing(band, self._band_irises[0].r)
            _BAND.of(face)[:] = cv2.resize(
                band, None, fx=1 / COARSE, fy=1 / COARSE, interpolation=cv2.INTER_AREA
            )
            self._looks[lids] = face, band
        return self._looks[lids]


def _lit(face: Floats) -> Floats:
    """Skin of every tone is about equally bright in near infrared."""
    level = float(np.clip(np.median(_BAND.of(face)), 10, 245))
    return 255 * cv2.pow(face.clip(0, 255) / 255, math.log(SKIN_LEVEL / 255) / math.log(level / 255))


def placed(image: Floats, to: Placement, shape: tuple[int, ...], border: int = cv2.BORDER_CONSTANT) -> Floats:
    if to.scale < 0.75:  # it would alias. Only the part that will be seen is smoothed
        sigma = 0.35 / to.scale
        left, top, right, bottom = map(round, to.inverse().box(Box(0, 0, shape[1], shape[0])))
        margin = math.ceil(4 * sigma) + 2
        seen = Window(left - margin, top - margin, right + margin, bottom + margin).within(image.shape)
        image, to = cv2.GaussianBlur(seen.of(image), (0, 0), sigma), to.of(Placement(seen.left, seen.top))
    return cv2.warpAffine(image, to.matrix, (shape[1], shape[0]), borderMode=border)
