"""How one person moves past the pole."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from numpy.random import Generator

from irispole_sim.synth.optics import FOCUS_M

FAR_M, NEAR_M = 2.2, 1.3
_STANDING_S = 1.5
_STANDING_SWAY = 0.1  # of a walker's


@dataclass(frozen=True)
class Walk:
    """Times are from the moment of passing `through_m`. Places are x + iy of the point between the eyes."""

    speed_m_s: float
    offset_mm: complex
    drift_mm_s: float
    sway_mm: complex  # from side to side with each stride, and up and down with each step
    phase: float
    blink_s: tuple[float, float] | None  # its middle and its length
    through_m: float = FOCUS_M
    at_s: float = 0.0  # when that moment comes, in a crowd
    veer_mm_s: float = 0.0  # sideways, from that moment on
    in_view_s: tuple[float, float] | None = None  # by default, from FAR_M to NEAR_M

    @classmethod
    def draw(cls, rng: Generator, speed_m_s: float | None, mishaps: bool) -> Walk:
        across = rng.normal(0, 14)
        if mishaps and rng.random() < 0.15:  # one eye passes outside the frame
            across = rng.choice([-1, 1]) * rng.uniform(68, 95)
        blink = rng.uniform(-0.3, 0.3), rng.uniform(0.12, 0.25)
        walk = cls(
            rng.uniform(1, 2) if speed_m_s is None else speed_m_s,
            complex(across, rng.uniform(-45, 35)),
            rng.uniform(-100, 100),
            complex(*rng.uniform(8, 22, 2)),
            rng.uniform(0, 2 * math.pi),
            blink if mishaps and rng.random() < 0.3 else None,
        )
        if speed_m_s == 0:
            return replace(
                walk, drift_mm_s=0, sway_mm=_STANDING_SWAY * walk.sway_mm, in_view_s=(0, _STANDING_S)
            )
        return walk

    @property
    def span_s(self) -> tuple[float, float]:
        if self.in_view_s:
            return self.in_view_s
        return (self.through_m - FAR_M) / self.speed_m_s, (self.through_m - NEAR_M) / self.speed_m_s

    def distance_m(self, time_s: float) -> float:
        return self.through_m - self.speed_m_s * time_s

    def place_mm(self, time_s: float) -> complex:
        across_mm = self.drift_mm_s * time_s + self.veer_mm_s * max(time_s, 0)
        return self.offset_mm + across_mm + self._sway_mm(time_s) - self._sway_mm(0)

    def lids(self, time_s: float) -> float:
        """0 for open and 1 for shut, in quarters."""
        if self.blink_s is None:
            return 0.0
        middle_s, length_s = self.blink_s
        return round(4 * min(max(1.5 - 3 * abs(time_s - middle_s) / length_s, 0), 1)) / 4

    def _sway_mm(self, time_s: float) -> complex:
        strides_hz = 0.6 + 0.25 * self.speed_m_s
        angle = 2 * math.pi * strides_hz * time_s + self.phase
        return complex(self.sway_mm.real * math.sin(angle), self.sway_mm.imag * math.sin(2 * angle))
