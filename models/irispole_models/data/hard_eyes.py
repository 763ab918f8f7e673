"""What makes real eyes hard to recognise, drawn over easy ones.

Sizes are in iris radii. The iris keeps its identity, and the labels follow each change; as in the
datasets' own masks, lashes and glints are not cut out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from irispole.core.geometry import Circle, Floats, Placement
from irispole_models.data import camera, infrared
from irispole_models.data.eyes import LabelledEye

MOST_GAZE_DEG = 25
_PUPIL_RANGE = 0.24, 0.6
_IRIS_DEPTH = 0.25  # how far the iris seems to lie behind the limbus, so that gaze shifts the pupil
_SMALL_IRIS_PX = 100, 130
_SUBPIXEL_BITS = 4


def harden(rng: Generator, eye: LabelledEye, kinds: Collection[str]) -> LabelledEye:
    """The eye with each of these `KINDS` of difficulty."""
    eye = replace(eye, image=eye.image.astype(np.float32))
    for kind, change in _CHANGES.items():
        if kind in kinds:
            eye = change(rng, eye)
    return replace(eye, image=camera.to_bytes(eye.image))


def some_kinds(rng: Generator, chance: float) -> list[str]:
    return [kind for kind in KINDS if rng.random() < chance]


def _other_pupil(rng: Generator, eye: LabelledEye) -> LabelledEye:
    """The tissue does not stretch evenly, as a rubber sheet would."""
    iris, pupil = eye.iris_circle, eye.pupil_circle
    radius = float(np.clip(pupil.r + iris.r * rng.uniform(-0.18, 0.18), *np.multiply(_PUPIL_RANGE, iris.r)))
    power = math.exp((radius - pupil.r) / iris.r * rng.uniform(0, 2))
    depths = np.linspace(0, 1, 9)
    new, old = radius + depths * (iris.r - radius), pupil.r + depths**power * (iris.r - pupil.r)
    across, down = _offsets(eye, pupil)
    distance = np.hypot(across, down) + np.float32(1e-3)
    source = np.interp(distance, [0, *new, 100 * iris.r], [0, *old, 100 * iris.r]).astype(np.float32)
    ratio = source / distance
    return replace(_warped(eye, pupil, across * ratio, down * ratio), pupil_circle=pupil._replace(r=radius))


def _gaze(rng: Generator, eye: LabelledEye) -> LabelledEye:
    """Foreshortened along the direction of gaze, which is mostly sideways."""
    iris, pupil = eye.iris_circle, eye.pupil_circle
    angle = math.radians(rng.uniform(8, MOST_GAZE_DEG))
    direction = rng.normal(0, 0.5) + rng.choice([0, math.pi])
    east, south = math.cos(direction), math.sin(direction)
    across, down = _offsets(eye, iris)
    depth = ((iris.r - np.hypot(across, down)) / max(iris.r - pupil.r, 1)).clip(0, 1)
    parallax = _IRIS_DEPTH * iris.r * math.sin(angle)
    along = (across * east + down * south) * (1 / math.cos(angle) - 1) + parallax * depth
    shrink = math.sqrt(math.cos(angle))
    return replace(
        _warped(eye, iris, across + along * east, down + along * south),
        iris_circle=iris._replace(r=iris.r * shrink),
        pupil_circle=Circle(pupil.x - parallax * east, pupil.y - parallax * south, pupil.r * shrink),
    )


def _narrow_lids(rng: Generator, eye: LabelledEye) -> LabelledEye:
    """The upper lid comes down as far as the middle of the pupil, and the lower one may rise."""
    iris, pupil = eye.iris_circle, eye.pupil_circle
    shape, level = eye.image.shape, _iris_level(eye)
    rows = np.arange(shape[0], dtype=np.float32)[:, None]
    upper = _lid_edge(rng, eye, pupil.y - rng.uniform(0.05, 1) * (pupil.r + 0.25 * iris.r), 1)
    lower = _lid_edge(rng, eye, iris.y + rng.uniform(0.65, 1.2) * iris.r, -1)
    below_upper, above_lower = (rows - upper) / iris.r, (lower - rows) / iris.r

    shadow = rng.uniform(0, 0.45) * np.exp(-np.abs(below_upper) / rng.uniform(0.08, 0.3))
    margin = rng.uniform(0.2, 0.75) * np.exp(-((below_upper / rng.uniform(0.05, 0.16)) ** 2))
    pores = 0.06 * camera.smooth_noise(rng, shape, (6, 6)) + 0.03 * camera.smooth_noise(rng, shape, (50, 35))
    skin = min(level * rng.uniform(1.15, 2), 235) * (1 + pores) * (1 - margin)
    opening = (np.minimum(below_upper, above_lower) / rng.uniform(0.02, 0.07) + 0.5).clip(0, 1)
    seen = (opening > 0.5).astype(np.uint8)
    image = camera.blend(skin, eye.image * (1 - shadow), opening)
    image = _with_lashes(rng, image, upper, iris, level, length=rng.uniform(0.1, 0.3))
    return replace(eye, image=image, disc=eye.disc * seen, pupil=eye.pupil * seen)


def _long_lashes(rng: Generator, eye: LabelledEye) -> LabelledEye:
    roots = _lid_edge(rng, eye, cv2.boundingRect(eye.disc)[1] - 0.06 * eye.iris_circle.r, 1)
    length = rng.uniform(0.35, 0.9)
    return replace(eye, image=_with_lashes(rng, eye.image, roots, eye.iris_circle, _iris_level(eye), length))


def _glints(rng: Generator, eye: LabelledEye) -> LabelledEye:
    """On the pupil's edge, and along the wet rims of the lids."""
    image, iris, pupil = eye.image.copy(), eye.iris_circle, eye.pupil_circle
    for _ in range(rng.integers(1, 5)):
        angle, distance = rng.uniform(0, math.tau), pupil.r * rng.uniform(0.7, 1.25)
        x, y = pupil.x + distance * math.cos(angle), pupil.y + distance * math.sin(angle)
        infrared.glint(rng, image, x, y, iris.r * rng.uniform(0.04, 0.14))
    _, top, _, height = cv2.boundingRect(eye.disc)
    for _ in range(rng.integers(8)):
        x, y = rng.normal(iris.x, 0.4 * iris.r), rng.normal(rng.choice([top, top + height]), 0.06 * iris.r)
        infrared.glint(rng, image, x, y, iris.r * rng.uniform(0.02, 0.07))
    return replace(eye, image=image)


def _glasses(rng: Generator, eye: LabelledEye) -> LabelledEye:
    image = eye.image.copy()
    infrared.wear_glasses(rng, image, [eye.iris_circle], glare_radii=0.7)
    return replace(eye, image=image)


def _motion(rng: Generator, eye: LabelledEye) -> LabelledEye:
    length_px, angle = eye.iris_circle.r * rng.uniform(0.03, 0.1), rng.uniform(0, math.pi)
    motion_px = length_px * math.cos(angle), length_px * math.sin(angle)
    return replace(eye, image=camera.blur(eye.image, eye.iris_circle.r * rng.uniform(0, 0.04), motion_px))


def _small_and_dark(rng: Generator, eye: LabelledEye) -> LabelledEye:
    """A darker iris with less contrast, through a camera with few pixels."""
    iris = eye.iris_circle
    disc = cv2.GaussianBlur(eye.disc / np.float32(255), (0, 0), 0.03 * iris.r)
    image = eye.image * (1 - np.float32(rng.uniform(0.2, 0.45)) * disc) + np.float32(rng.uniform(5, 25))
    scale = min(rng.uniform(*_SMALL_IRIS_PX) / (2 * iris.r), 1)
    image, disc, pupil = (
        cv2.resize(plane, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for plane in (image, eye.disc, eye.pupil)
    )
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.7))
    shrunk = Placement.at_corner(0, 0, scale).circle
    image = _noisy(rng, image, rng.uniform(0.4, 1.2))
    return LabelledEye(image, _binary(disc), _binary(pupil), shrunk(iris), shrunk(eye.pupil_circle))


def _dim(rng: Generator, eye: LabelledEye) -> LabelledEye:
    gain = min(rng.uniform(25, 60) / _iris_level(eye), 1)
    return replace(eye, image=_noisy(rng, eye.image * np.float32(gain), rng.uniform(0.6, 2)))


# In the order that light meets them.
_CHANGES: dict[str, Callable[[Generator, LabelledEye], LabelledEye]] = {
    "pupil": _other_pupil,
    "gaze": _gaze,
    "lids": _narrow_lids,
    "lashes": _long_lashes,
    "glints": _glints,
    "glasses": _glasses,
    "motion": _motion,
    "small": _small_and_dark,
    "dim": _dim,
}
KINDS = tuple(_CHANGES)


def _lid_edge(rng: Generator, eye: LabelledEye, apex_y: float, bend: int) -> Floats:
    """The row of a lid's edge in each column. `bend` is 1 for an upper lid and -1 for a lower."""
    iris = eye.iris_circle
    across = (np.arange(eye.image.shape[1]) - rng.normal(iris.x, 0.2 * iris.r)) / iris.r
    curve = bend * rng.uniform(0.08, 0.28) * across**2 + rng.normal(0, 0.06) * across
    return (apex_y + iris.r * curve).astype(np.float32)


def _with_lashes(
    rng: Generator, image: Floats, roots: Floats, iris: Circle, iris_level: float, length: float
) -> Floats:
    """Nearly straight ones that hang down in clumps, and thin towards their tips."""
    canvas = np.zeros(image.shape, np.uint8)
    along = np.linspace(0, 1, 5)
    sweep, fan, thickness_px = rng.normal(0, 0.3), rng.uniform(0, 0.5), iris.r * rng.uniform(0.008, 0.026)
    for clump_x in rng.uniform(-1.5, 1.5, rng.integers(10, 36)):
        reach = length * rng.uniform(0.35, 1)
        slant, curl = sweep + fan * clump_x + rng.normal(0, 0.15), rng.normal(0, 0.12)
        for root_x in rng.normal(clump_x, 0.04, rng.integers(1, 4)):
            x = iris.x + iris.r * (root_x + (clump_x - root_x + reach * (slant + curl * along)) * along)
            y = roots[int(np.clip(x[0], 0, len(roots) - 1))] + iris.r * reach * along
            points = np.rint(np.column_stack([x, y]) * 2**_SUBPIXEL_BITS).astype(np.int32)
            for part, width_px in ((points, thickness_px / 2), (points[:3], thickness_px)):
                ink = (255 * min(width_px, 1),)
                cv2.polylines(canvas, [part], False, ink, max(int(width_px), 1), cv2.LINE_AA, _SUBPIXEL_BITS)
    # They stand in front of the iris, so they are a little out of focus.
    cover = cv2.GaussianBlur(canvas / np.float32(255), (0, 0), iris.r * rng.uniform(0.004, 0.016))
    return camera.blend(image, iris_level * rng.uniform(0.1, 0.45), cover * rng.uniform(0.7, 1))


def _offsets(eye: LabelledEye, centre: Circle) -> tuple[Floats, Floats]:
    rows, columns = np.mgrid[: eye.image.shape[0], : eye.image.shape[1]].astype(np.float32)
    return columns - np.float32(centre.x), rows - np.float32(centre.y)


def _warped(eye: LabelledEye, centre: Circle, across: Floats, down: Floats) -> LabelledEye:
    """Each pixel is taken from this far from the centre."""
    x, y = (across + centre.x).astype(np.float32), (down + centre.y).astype(np.float32)
    image, disc, pupil = (
        cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for plane in (eye.image, eye.disc, eye.pupil)
    )
    return replace(eye, image=image, disc=_binary(disc), pupil=_binary(pupil))


def _binary(shares: Floats) -> Floats:
    return cv2.threshold(shares, 127, 255, cv2.THRESH_BINARY)[1]


def _iris_level(eye: LabelledEye) -> float:
    return max(cv2.mean(eye.image, eye.mask)[0], 1)


def _noisy(rng: Generator, image: Floats, levels: float) -> Floats:
    return image + rng.standard_normal(image.shape, np.float32) * np.float32(levels)
