"""Copies an eye out of its frame, so that the frame can be released."""

from __future__ import annotations

from dataclasses import replace

import cv2

from irispole.core.geometry import Box, Circle, Placement, Window
from irispole.core.interfaces import Frame
from irispole.core.values import MOST_CROP_PX, SURROUND_PX, Crop, Rejected

NOMINAL_RADIUS_PX = 131.5  # of a typical iris, at the focal distance of the paper's camera
_CROP_PX = MOST_CROP_PX, 384  # holds ISO's 3.2 by 2.4 radii, and a full ring is 369 MB
_LARGEST_NATIVE_RADIUS_PX = 160


def cut_iris(frame: Frame, _eye: Box, iris_box: Box) -> Crop:
    """Native pixels around the iris. Only an iris too large for a crop is scaled down."""
    iris = iris_box.circle
    return _cut(frame, iris, _CROP_PX, min(iris.r / NOMINAL_RADIUS_PX, _scale(iris)))


def with_surround(crop: Crop, frame: Frame) -> Crop:
    """ISO images show more than a crop holds. A compact recording has no more, and adds nothing."""
    iris = crop.placement.circle(crop.iris)
    try:
        return replace(crop, surround=_cut(frame, iris, SURROUND_PX, _scale(iris)))
    except Rejected:
        return crop


def _scale(iris: Circle) -> float:
    return iris.r / NOMINAL_RADIUS_PX if iris.r > _LARGEST_NATIVE_RADIUS_PX else 1.0


def _cut(frame: Frame, iris: Circle, size_px: tuple[int, int], magnified: float) -> Crop:
    width, height = (max(int(side * magnified), 1) for side in size_px)
    window = Window.around(iris.x, iris.y, width, height).within(frame.shape)
    pixels, scale = frame.crop(window), _scale(iris)
    if scale > 1 and min(pixels.shape) > scale:
        pixels = cv2.resize(pixels, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    placement = Placement.at_corner(window.left, window.top, scale)
    return Crop(pixels, placement, placement.inverse().circle(iris))
