"""Moments that can be compared between processes, whatever the wall clock says."""

from __future__ import annotations

import functools
import math
import time
from pathlib import Path

import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_MOST_DRIFT = 200e-6  # between two crystals


def now_s() -> float:
    """Since boot, counting any time asleep."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@functools.cache
def boot_id() -> str:
    """Moments from two boots cannot be compared."""
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else str(psutil.boot_time())


class CameraClock:
    """Turns a camera's own times into moments of this clock.

    No frame arrives before it is exposed, so the quickest arrival gives the offset between the two clocks.
    Moments are late by that frame's journey, which is about a frame's period, however long the others wait.
    """

    def __init__(self) -> None:
        self._offset_s, self._arrived_s = math.inf, now_s()

    def moment_s(self, camera_s: float) -> float:
        """Call it as each frame arrives."""
        arrived_s = now_s()
        drift_s = _MOST_DRIFT * (arrived_s - self._arrived_s)
        self._offset_s, self._arrived_s = min(self._offset_s + drift_s, arrived_s - camera_s), arrived_s
        return camera_s + self._offset_s
