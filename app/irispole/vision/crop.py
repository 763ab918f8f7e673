"""Copies an eye out of its frame, so that the frame can be released."""

from __future__ import annotations

import cv2

from irispole.core.geometry import Box, Placement, Window
from irispole.core.interfaces import Frame
from irispole.core.values import MOST_CROP_PX, Crop

NOMINAL_RADIUS_PX = 131.5  # of a typical iris, at the focal distance of the paper's camera
_CROP_PX = MOST_CROP_PX, 384  # holds ISO's 3.2 by 2.4 radii, and a full ring is 369 MB
_LARGEST_NATIVE_RADIUS_PX = 160


def cut_iris(frame: Frame, _eye: Box, iris_box: Box) -> Crop:
    """Native pixels around the iris. Only an iris too large for a crop is scaled down."""
    iris = iris_box.circle
    size = iris.r / NOMINAL_RADIUS_PX
    scale = size if iris.r > _LARGEST_NATIVE_RADIUS_PX else 1.0
    width, height = (max(int(side * min(size, scale)), 1) for side in _CROP_PX)
    window = Window.around(iris.x, iris.y, width, height).within(frame.shape)
    pixels = frame.crop(window)
    if scale > 1 and min(pixels.shape) > scale:
        pixels = cv2.resize(pixels, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    placement = Placement.at_corner(window.left, window.top, scale)
    return Crop(pixels, placement, placement.inverse().circle(iris))
