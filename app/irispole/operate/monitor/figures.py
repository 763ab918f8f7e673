"""Notices someone whose eyes are not found, so that a badly aimed or focused pole can still be advised.

The strobe lights a walker but not the corridor. A lamp brightens the picture too, but it does not move.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from irispole.core.geometry import Floats, Gray
from irispole.operate.monitor.visit import Visit

_GRID = 16, 16
_BRIGHTER, _BRIGHTER_LEVELS = 1.5, 3.0  # than the corridor
_LEAST_MOVE = 0.1  # the share of a shape that no change of brightness explains
_LEAST_MOVES = 2
_SCENERY_S = 1.5  # what stays still for this long is part of the corridor
_LEAST_EYE_FRAMES = 5  # fewer is a flicker


@dataclass
class _Figure:
    visit: Visit
    shape: Floats  # what it added to the corridor, when it last moved
    moved_s: float
    moves: int = 0
    eye_frames: int = 0
    level: float = -math.inf  # its brightest


class FigureWatch:
    def __init__(self) -> None:
        self._corridor: Floats | None = None
        self._figure: _Figure | None = None

    def show(self, thumbnail: Gray, has_eyes: bool, now_s: float) -> Visit | None:
        """Someone who has just passed with no eyes found, if anyone has."""
        grid = cv2.resize(thumbnail.astype(np.float32), _GRID, interpolation=cv2.INTER_AREA)
        corridor, figure = self._corridor, self._figure
        if corridor is not None and grid.mean() > _BRIGHTER * corridor.mean() + _BRIGHTER_LEVELS:
            shape = grid - corridor
            figure = self._figure = figure or _Figure(Visit(now_s, now_s, thumbnail), shape, now_s)
            if _has_moved(figure.shape, shape):
                figure.shape, figure.moved_s, figure.moves = shape, now_s, figure.moves + 1
            if grid.mean() > figure.level:
                figure.level, figure.visit.thumbnail = float(grid.mean()), thumbnail
            figure.visit.seen_s = now_s
            figure.eye_frames += has_eyes
            if now_s - figure.moved_s < _SCENERY_S:
                return None
        # Someone who comes slowly into view must not be the corridor, so only a still figure brightens it.
        if corridor is None or figure or grid.mean() < corridor.mean():
            self._corridor = grid
        self._figure = None
        unseen = figure and figure.moves >= _LEAST_MOVES and figure.eye_frames < _LEAST_EYE_FRAMES
        return figure.visit if figure and unseen else None


def _has_moved(before: Floats, after: Floats) -> bool:
    gain = np.vdot(before, after) / np.vdot(before, before)
    return bool(np.linalg.norm(after - gain * before) > _LEAST_MOVE * np.linalg.norm(after))
