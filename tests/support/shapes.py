"""Eyes made of exact circles, so that the right answer is known."""

import cv2
import numpy as np

from irispole.core.geometry import Circle, Placement
from irispole.core.values import Crop, Sighting
from irispole.vision.segment import Segmentation

IRIS, PUPIL = Circle(240.0, 190.0, 131.5), Circle(244.0, 192.0, 45.0)
SHAPE = (384, 480)


def depth_inside(circle, shape=SHAPE):
    rows, columns = np.indices(shape, np.float32)
    return circle.r - np.hypot(columns - np.float32(circle.x), rows - np.float32(circle.y))


def plain_eye(
    blur_px=0.0, levels=(20, 110, 190), noise=0.0, iris=IRIS, pupil=PUPIL, shape=SHAPE, texture=0.03
):
    """The texture is spokes, as a share of the iris's level. Without any it is refused as no iris."""
    rows, columns = np.indices(shape, np.float32)
    angles = np.arctan2(rows - iris.y, columns - iris.x)
    spokes = 1 + texture * (np.sin(7 * angles) + np.sin(11 * angles) + np.sin(23 * angles))
    image = np.full(shape, levels[2], np.float32)
    for circle, level in ((iris, levels[1] * spokes), (pupil, levels[0])):
        image += (level - image) * (depth_inside(circle, shape) + 0.5).clip(0, 1)
    if blur_px:
        image = cv2.GaussianBlur(image, (0, 0), blur_px)
    return np.rint(image + np.random.default_rng(0).normal(0, noise, shape)).clip(0, 255).astype(np.uint8)


def crop_of(image, iris=IRIS):
    return Crop(image, Placement(), iris)


def segmentation_of(iris=IRIS, pupil=PUPIL, upper_lid_y=-1e3, lower_lid_y=1e3):
    """What a perfect network would say, on a 64x64 grid of 6 px cells."""
    placement = Placement(48.0, 0.0, 6.0)
    to_grid = placement.inverse().circle
    y = 6.0 * np.arange(64, dtype=np.float32)[:, None]
    disc = np.minimum(depth_inside(to_grid(iris), (64, 64)), np.minimum(y - upper_lid_y, lower_lid_y - y) / 6)
    hole = np.minimum(depth_inside(to_grid(pupil), (64, 64)), disc)
    return Segmentation((4 * disc).astype(np.float32), (4 * hole).astype(np.float32), placement)


def sighting(frame=0, passage=0, side="left"):
    return Sighting("walk", frame, frame / 47, passage, side, 0.9, 60.0, stream="stream")
