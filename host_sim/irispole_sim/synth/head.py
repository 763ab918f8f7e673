"""One person's head as the camera would see it, at any place and distance.

The face is kept coarse and only the band across the eyes at the sensor's resolution, since a whole
face at that resolution would take a second a frame to blur.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats, Gray, Placement, Window
from irispole_models.data import camera, infrared
from irispole_models.data.faces import Face
from irispole_models.data.prints import Print
from irispole_sim.synth.cast import SKIN_LEVEL, Eyes
from irispole_sim.synth.drawn_face import IRIS_MM
from irispole_sim.synth.optics import PX_PER_MM

COARSE = 8  # fine pixels to one of the face's
_FACE_PX = 1024  # a coarse square of 367 mm, centred between the eyes
_BAND = Window.around(_FACE_PX / 2 - 0.5, _FACE_PX / 2 - 0.5, 384, 160)  # in coarse pixels
_FACE_MM = Placement(scale=COARSE / PX_PER_MM).of(Placement((1 - _FACE_PX) / 2, (1 - _FACE_PX) / 2))
_BAND_MM = _FACE_MM.of(Placement.at_corner(_BAND.left, _BAND.top, 1 / COARSE))


@dataclass(frozen=True)
class Pose:
    frame_of_mm: Placement  # from the head's millimetres to the frame's pixels
    defocus_px: float
    motion_px: tuple[float, float]
    lids: float


class Head:
    def __init__(
        self, rng: Generator, face: Face, eyes: Eyes, glasses: bool, sheet: Print | None = None
    ) -> None:
        """With a `sheet`, it is a life-size picture of the head."""
        right, left = (complex(box.x, box.y) for box in face.irises)
        across_mm = (left - right) / abs(left - right) * float(np.clip(rng.normal(63, 3), 55, 71)) / 2
        radius_mm = float(np.clip(rng.normal(IRIS_MM, 0.4), 10.8, 12.8)) / 2
        self.irises_mm = [Circle(place.real, place.imag, radius_mm) for place in (-across_mm, across_mm)]
        middle, scale = (left + right) / 2, 2 * abs(across_mm) / abs(left - right)
        face_of_picture = _FACE_MM.inverse().of(Placement(-middle.real * scale, -middle.imag * scale, scale))
        self._face = _lit(
            _placed(
                face.image.astype(np.float32), face_of_picture, (_FACE_PX, _FACE_PX), cv2.BORDER_REPLICATE
            )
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

    def render(self, backdrop: Floats, pose: Pose, exposure: float) -> Gray:
        """The frame, which is `COARSE` times the size of the backdrop."""
        face, band = self._look(pose.lids)
        to_coarse = Placement.at_corner(0, 0, COARSE).inverse().of(pose.frame_of_mm.of(_FACE_MM))
        coarse = camera.blend(backdrop, *(_placed(x, to_coarse, backdrop.shape) for x in (face, self._alpha)))
        dx, dy = pose.motion_px
        coarse = camera.blur(coarse, pose.defocus_px / COARSE, (dx / COARSE, dy / COARSE))
        frame = enlarged(coarse * np.float32(exposure))
        if pose.defocus_px < 5 * COARSE:  # beyond that, the coarse face holds all that is left to see
            for iris in self.irises_mm:
                self._sharpen(frame, band, pose, pose.frame_of_mm.circle(iris), exposure)
        return frame

    def _sharpen(self, frame: Gray, band: Floats, pose: Pose, iris: Circle, exposure: float) -> None:
        window = Window.around(iris.x, iris.y, round(7.4 * iris.r), round(6.6 * iris.r)).within(frame.shape)
        patch = window.of(frame)
        to_patch = Placement(-window.left, -window.top).of(pose.frame_of_mm.of(_BAND_MM))
        fine = camera.blur(
            _placed(band, to_patch, patch.shape, cv2.BORDER_REPLICATE), pose.defocus_px, pose.motion_px
        )
        alpha = camera.ellipse(
            patch.shape, iris.x - window.left, iris.y - window.top, (3.7 * iris.r, 3.3 * iris.r), 0.12
        )
        patch[:] = camera.to_bytes(camera.blend(patch.astype(np.float32), fine * np.float32(exposure), alpha))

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


def enlarged(coarse: Floats) -> Gray:
    return cv2.resize(camera.to_bytes(coarse), None, fx=COARSE, fy=COARSE, interpolation=cv2.INTER_LINEAR)


def _lit(face: Floats) -> Floats:
    """Skin of every tone is about equally bright in near infrared."""
    level = float(np.clip(np.median(_BAND.of(face)), 10, 245))
    return 255 * cv2.pow(face.clip(0, 255) / 255, math.log(SKIN_LEVEL / 255) / math.log(level / 255))


def _placed(
    image: Floats, to: Placement, shape: tuple[int, ...], border: int = cv2.BORDER_CONSTANT
) -> Floats:
    if to.scale < 0.75:
        image = cv2.GaussianBlur(image, (0, 0), 0.35 / to.scale)
    return cv2.warpAffine(image, to.matrix, (shape[1], shape[0]), borderMode=border)
