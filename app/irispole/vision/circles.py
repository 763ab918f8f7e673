"""The iris and pupil circles, fitted to those boundary points that are not eyelid.

Rays from the pupil's centre find each boundary in the segmenter's logits. Lengths are in cells of the
segmenter's grid until the end, and points are complex numbers, x + iy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from irispole.core.config import AnatomySettings
from irispole.core.geometry import Circle, Floats, Ints
from irispole.core.values import Rejected
from irispole.vision.resample import rays
from irispole.vision.segment import Segmentation

RAYS = 64
_RAY = np.arange(RAYS)
_DIRECTIONS = np.exp(2j * np.pi * _RAY / RAYS)
_STEP_CELLS = 0.75  # between samples along a ray
_LONGEST_RAY = 0.75  # of the grid's side: from its middle to beyond a corner
_OUTSIDE_LOGIT, _BARELY_INSIDE_LOGIT = -8.0, 1e-3
_SURE_PUPIL_LOGIT = 7.0  # real pupils reach 10 or more; a gap between the lashes of a half-shut eye, about 5

_LEAST_IRIS_CELLS = 1.0  # on a ray with less iris than this, a lid cuts the pupil
_LEAST_CLEAR_RAYS = 0.4 * RAYS
_LEAST_FITTED_POINTS = 8
_LEAST_RADIUS_CELLS = 0.5

# How far from a circle a point may lie and still count, as a share of the radius.
_PUPIL_TOLERANCE, _IRIS_TOLERANCE, _PROPOSAL_TOLERANCE = 0.15, 0.045, 0.04
_PUPIL_REFITS, _IRIS_REFITS = 2, 3
_PLAINLY_OUTSIDE = 1.5  # tolerances beyond a proposal
_OFFSET_COST = 250  # votes that a proposal loses, times the square of the pupil's offset in radii
_HEIGHT_PULL = 0.02  # the weight of the pupil's height in the iris's, against what fixes its x


@dataclass(frozen=True)
class Boundaries:
    iris: Circle
    pupil: Circle


def fit_circles(segmentation: Segmentation) -> Boundaries:
    """In the pixels of the image that was segmented."""
    x, y = _pupil_centre(segmentation)
    pupil_edge, disc_edge = _Edge.of(segmentation.pupil, x, y), _Edge.of(segmentation.disc, x, y)
    pupil = _fit_pupil(pupil_edge, disc_edge)
    iris = _fit_iris(disc_edge, pupil)
    return Boundaries(segmentation.placement.circle(iris), segmentation.placement.circle(pupil))


def check_anatomy(found: Boundaries, limits: AnatomySettings) -> None:
    iris, pupil = found.iris, found.pupil
    offset = math.dist(iris[:2], pupil[:2])
    if not limits.least_pupil <= pupil.r / iris.r <= limits.most_pupil:
        raise Rejected("pupil_size")
    if offset > limits.most_offset * iris.r or offset + pupil.r >= iris.r:
        raise Rejected("pupil_off_centre")


def reaches(logits: Floats, x: float, y: float) -> Floats:
    """How far each ray from (x, y) goes before it first leaves the region, to a fraction of a cell."""
    left, top, width, height = cv2.boundingRect(cv2.inRange(logits, np.array(0.0), np.array(np.inf)))
    furthest_corner = math.hypot(max(x - left, left + width - x), max(y - top, top + height - y))
    length = min(furthest_corner + 2, _LONGEST_RAY * len(logits))
    distances = np.arange(0, length, _STEP_CELLS, dtype=np.float32)
    along = cv2.remap(logits, *rays(x, y, distances, RAYS), cv2.INTER_LINEAR, borderValue=(_OUTSIDE_LOGIT,))
    # Every ray starts inside and ends outside, so every ray has a crossing.
    along[:, 0] = np.maximum(along[:, 0], _BARELY_INSIDE_LOGIT)
    along[:, -1] = _OUTSIDE_LOGIT
    first_out = np.signbit(along).argmax(1)
    inner, outer = along[_RAY, first_out - 1], along[_RAY, first_out]
    overshoot = -outer / (inner - outer + 1e-9)
    return (first_out - overshoot) * _STEP_CELLS


@dataclass(frozen=True)
class _Edge:
    """Where each ray leaves a region."""

    points: Floats
    # A circle about (a, b) is 2ax + 2by + c = x² + y², which is linear in a, b and c.
    terms: Floats  # rows of 2x, 2y, 1 and x² + y²

    @classmethod
    def of(cls, logits: Floats, x: float, y: float) -> _Edge:
        points = complex(x, y) + reaches(logits, x, y) * _DIRECTIONS
        return cls(points, np.array([2 * points.real, 2 * points.imag, np.ones(RAYS), abs(points) ** 2]))

    def agreement(self, circle: Circle, tolerance: float) -> Floats:
        """Tukey's weights: 1 on the circle, falling to 0 at the tolerance."""
        misses = (abs(self.points - complex(circle.x, circle.y)) - circle.r) / (tolerance * circle.r)
        return np.maximum(1 - misses * misses, 0.0) ** 2

    def fit(self, weights: Floats, likely_y: float | None = None) -> Circle:
        """By weighted least squares. With both lids down little fixes the height, so `likely_y` helps."""
        equations = (self.terms[:3] * weights) @ self.terms.T  # the normal ones, with their right sides
        if likely_y is not None:
            sum_xx, sum_x, total_weight = equations[0, 0], equations[0, 2], equations[2, 2]
            pull = _HEIGHT_PULL * (sum_xx - sum_x**2 / max(total_weight, 1e-9))
            equations[1] += 0, pull, 0, pull * likely_y
        solved, solution = cv2.solve(equations[:, :3], equations[:, 3:])
        a, b, c = solution.ravel().tolist()
        squared_radius = c + a * a + b * b
        enough_points = np.count_nonzero(weights) >= _LEAST_FITTED_POINTS
        if not solved or not enough_points or squared_radius < _LEAST_RADIUS_CELLS**2:
            raise Rejected("no_circle")
        return Circle(a, b, math.sqrt(squared_radius))


def _pupil_centre(segmentation: Segmentation) -> tuple[float, float]:
    """Of the largest piece of pupil."""
    if segmentation.iris.max() <= 0:
        raise Rejected("no_iris")
    pupil = (np.minimum(segmentation.pupil, segmentation.disc) > 0).astype(np.uint8)
    _, _, shapes, centres = cv2.connectedComponentsWithStats(pupil)
    areas, centres = shapes[1:, cv2.CC_STAT_AREA], centres[1:]  # the first is the background
    if not areas.size or segmentation.pupil.max() < _SURE_PUPIL_LOGIT:
        raise Rejected("no_pupil")
    x, y = centres[areas.argmax()]
    return float(x), float(y)


def _fit_pupil(pupil_edge: _Edge, disc_edge: _Edge) -> Circle:
    clear = (abs(disc_edge.points - pupil_edge.points) >= _LEAST_IRIS_CELLS).astype(float)
    if clear.sum() < _LEAST_CLEAR_RAYS:
        raise Rejected("no_iris")
    pupil = pupil_edge.fit(clear)
    for _ in range(_PUPIL_REFITS):
        pupil = pupil_edge.fit(clear * pupil_edge.agreement(pupil, _PUPIL_TOLERANCE))
    return pupil


def _fit_iris(disc_edge: _Edge, pupil: Circle) -> Circle:
    """Over half of the disc's edge may be lid, so a vote finds the limbus before any fitting."""
    iris = _best_proposal(disc_edge.points, pupil)
    for _ in range(_IRIS_REFITS):
        iris = disc_edge.fit(disc_edge.agreement(iris, _IRIS_TOLERANCE), likely_y=pupil.y)
    return iris


def _proposing_rays() -> Ints:
    """Threes of rays, as columns: two at one side of the eye, where lids reach least, and one opposite."""
    opposite = RAYS // 2
    threes = [
        (side + first, side + first + apart, side + opposite + third)
        for side in (0, opposite)
        for first in range(-8, 6, 2)
        for apart in (6, 12)
        for third in range(-6, 7, 4)
    ]
    return np.array(threes).T % RAYS


_PROPOSING_RAYS = _proposing_rays()  # fixed, not random, so that results repeat


def _best_proposal(points: Floats, pupil: Circle) -> Circle:
    with np.errstate(all="ignore"):  # three points in a line propose nothing
        centres, radii = _circles_through(*points[_PROPOSING_RAYS])
        offsets = abs(centres - complex(pupil.x, pupil.y)) / radii
        support = _votes(points, centres, radii) - _OFFSET_COST * offsets**2
    support[np.isnan(support)] = -np.inf
    best = support.argmax()
    if not math.isfinite(support[best]):
        raise Rejected("no_iris")
    return Circle(centres[best].real, centres[best].imag, radii[best])


def _circles_through(a: Floats, b: Floats, c: Floats) -> tuple[Floats, Floats]:
    """Their centres and radii."""
    turn = (c - a) / (b - a)
    centres = a + (b - a) * (turn - abs(turn) ** 2) / (2j * turn.imag)
    return centres, abs(a - centres)


def _votes(points: Floats, centres: Floats, radii: Floats) -> Floats:
    """Points on a circle vote for it. Lids only hide iris, so points outside it vote against."""
    # Single precision and OpenCV's hypotenuse, since this is most of a fit's time.
    points, centres = points.astype(np.complex64), centres.astype(np.complex64)[:, None]
    distances = cv2.magnitude(points.real - centres.real, points.imag - centres.imag)
    tolerances_per_cell = (1 / _PROPOSAL_TOLERANCE / radii).astype(np.float32)[:, None]
    misses = distances * tolerances_per_cell - np.float32(1 / _PROPOSAL_TOLERANCE)
    in_favour = np.maximum(1 - misses * misses, 0)
    against = misses > _PLAINLY_OUTSIDE
    return (in_favour - against).sum(1)
