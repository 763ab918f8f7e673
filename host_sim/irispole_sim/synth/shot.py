"""One exposure of a scene. Native pixels are rendered only where they are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats, Gray, Placement, Window
from irispole.core.interfaces import THUMBNAIL_PX
from irispole_models.data import camera
from irispole_sim.synth.head import COARSE, Head, Pose, placed

_GRAIN_SPREAD, _GRAIN_SLACK_PX = 32, 256
_HIDDEN_COVER = 0.05  # of any part of an iris, by a nearer head


@dataclass(frozen=True)
class Noise:
    """Fresh noise for 16 million pixels would cost more than the picture, so one field is shifted about."""

    grain: Gray
    levels: float

    @classmethod
    def draw(cls, rng: Generator, frame_px: int, levels: float) -> Noise:
        grain = np.empty((frame_px + _GRAIN_SLACK_PX,) * 2, np.uint8)
        cv2.setRNGSeed(int(rng.integers(2**31)))
        cv2.randn(grain, np.array(128.0), np.array(float(_GRAIN_SPREAD)))
        return cls(grain, levels)

    def shifted(self, rng: Generator) -> Noise:
        top, left = rng.integers(_GRAIN_SLACK_PX, size=2)
        return Noise(self.grain[top:, left:], self.levels)

    def added(self, pixels: Gray, window: Window) -> Gray:
        weight = self.levels / _GRAIN_SPREAD
        return cv2.addWeighted(pixels, 1, window.of(self.grain), weight, -128 * weight)


class Shot:
    """A `Frame`. Its thumbnail is made from the coarse picture, so it is close to the true one only."""

    def __init__(
        self,
        index: int,
        time_s: float,
        backdrop: Floats,
        heads: Sequence[tuple[Head, Pose]],
        exposure: float,
        noise: Noise,
    ) -> None:
        """The heads are from far to near, and the frame is `COARSE` times the size of the backdrop."""
        self.index, self.time_s = index, time_s
        self.shape = COARSE * backdrop.shape[0], COARSE * backdrop.shape[1]
        self._heads, self._exposure, self._noise = heads, np.float32(exposure), noise
        picture, self._covers = _composed(backdrop, heads)
        self._coarse = camera.to_bytes(picture * self._exposure)
        self.thumbnail = cv2.resize(self._coarse, (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)

    def crop(self, window: Window) -> Gray:
        pixels = self._enlarged(window)
        for (head, pose), cover in zip(self._heads, self._covers, strict=True):
            for part, detail, alpha in head.details(pose, window):
                if cover is not None:
                    to_part = Placement(-part.left, -part.top).of(Placement.at_corner(0, 0, COARSE))
                    alpha = alpha * (1 - placed(cover, to_part, alpha.shape, cv2.BORDER_REPLICATE))
                patch = pixels[part.top - window.top :, part.left - window.left :][
                    : len(alpha), : alpha.shape[1]
                ]
                patch[:] = camera.to_bytes(
                    camera.blend(patch.astype(np.float32), detail * self._exposure, alpha)
                )
        return self._noise.added(pixels, window)

    def release(self) -> None:
        """Its memory goes when nothing refers to it."""

    def hides(self, number: int, iris: Circle) -> bool:
        """Whether nearer heads cover any of this iris of that head."""
        if (cover := self._covers[number]) is None:
            return False
        x, y, r = Placement.at_corner(0, 0, COARSE).inverse().circle(iris)
        window = Window.around(x, y, round(2 * r), round(2 * r)).within(cover.shape)
        return bool(window.of(cover).max() > _HIDDEN_COVER)

    def _enlarged(self, window: Window) -> Gray:
        left, top, right, bottom = (edge // COARSE for edge in window)
        source = Window(left - 1, top - 1, right + 2, bottom + 2).within(self._coarse.shape)
        pixels = cv2.resize(
            source.of(self._coarse), None, fx=COARSE, fy=COARSE, interpolation=cv2.INTER_LINEAR
        )
        pixels = pixels[window.top - COARSE * source.top :, window.left - COARSE * source.left :]
        return pixels[: window.bottom - window.top, : window.right - window.left]


def _composed(backdrop: Floats, heads: Sequence[tuple[Head, Pose]]) -> tuple[Floats, list[Floats | None]]:
    """The coarse picture; and for each head, how much of it nearer ones cover, if there are any."""
    picture, covers = backdrop, list[Floats | None]()
    for head, pose in heads:
        face, alpha = head.coarse(pose, backdrop.shape)
        if covers:
            face, alpha = pose.blurred(face * alpha, COARSE), pose.blurred(alpha, COARSE)
            picture = picture * (1 - alpha) + face
            covers = [alpha if cover is None else np.maximum(cover, alpha) for cover in covers]
        else:  # the corridor is out of focus anyway, so one blur does for it and the farthest head
            picture = pose.blurred(camera.blend(picture, face, alpha), COARSE)
        covers.append(None)
    return picture, covers
