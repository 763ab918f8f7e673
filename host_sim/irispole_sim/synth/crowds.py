"""Two people who pass so close together that they could be taken for one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from numpy.random import Generator

from irispole.core.sensor_settings import SENSOR_FPS
from irispole_sim.synth.optics import FOCUS_M
from irispole_sim.synth.walk import Walk

Pair = tuple[Walk, Walk]
_CROSSING_MM = 190  # from the middle, to where a head is out of view


def _behind(rng: Generator, first: Walk, second: Walk) -> Pair:
    """About 0.2 m apart. The first turns aside after the focus, and uncovers the second."""
    aside, gap_m = rng.choice([-1, 1]), rng.uniform(0.15, 0.3)
    return (
        replace(
            first,
            offset_mm=_across(first, aside * rng.uniform(0, 45)),
            veer_mm_s=aside * rng.uniform(500, 1200),
        ),
        replace(
            second,
            speed_m_s=first.speed_m_s,
            at_s=gap_m / first.speed_m_s,
            offset_mm=_across(second, -aside * rng.uniform(0, 45)),
        ),
    )


def _swap(rng: Generator, first: Walk, second: Walk) -> Pair:
    """One reaches the focus and is gone. Within 0.3 s, and maybe at once, another is there and walks on."""
    leaves_s, gap_s = rng.uniform(0, 0.03), max(rng.uniform(-0.1, 0.3), 0)
    arrives_s = leaves_s + gap_s
    place_mm = first.place_mm(leaves_s) + complex(*rng.normal(0, 3, 2))
    lead_s = 2 / SENSOR_FPS
    return (
        replace(first, in_view_s=(first.span_s[0], leaves_s)),
        replace(second, at_s=arrives_s + lead_s, offset_mm=place_mm, in_view_s=(-lead_s, second.span_s[1])),
    )


def _abreast(rng: Generator, first: Walk, second: Walk) -> Pair:
    """Heads about 150 mm apart, so that the picture shows the inner eye of each."""
    middle_mm, half_apart_mm = rng.normal(0, 10), rng.uniform(145, 165) / 2
    height_mm = first.offset_mm.imag + rng.normal(0, 12)
    return (
        replace(first, offset_mm=_across(first, middle_mm - half_apart_mm)),
        replace(
            second,
            speed_m_s=first.speed_m_s,
            drift_mm_s=first.drift_mm_s,
            at_s=rng.normal(0, 0.04) / first.speed_m_s,
            offset_mm=complex(middle_mm + half_apart_mm, height_mm),
        ),
    )


def _crossing(rng: Generator, first: Walk, second: Walk) -> Pair:
    """Sideways through the focus at about 0.8 m/s: towards each other, or one close after the other."""
    speed_mm_s = rng.choice([-1, 1]) * rng.uniform(700, 900)
    lasts_s = _CROSSING_MM / abs(speed_mm_s)
    opposite = rng.random() < 0.6
    later_s = rng.uniform(0, 160) / abs(speed_mm_s) if opposite else rng.uniform(150, 220) / abs(speed_mm_s)

    def sideways(walk: Walk, at_s: float, drift_mm_s: float) -> Walk:
        through_m = FOCUS_M + rng.uniform(-0.05, 0.05)
        walk = replace(walk, speed_m_s=0, through_m=through_m, drift_mm_s=drift_mm_s)
        return replace(walk, at_s=at_s, in_view_s=(-lasts_s, lasts_s))

    return sideways(first, 0, speed_mm_s), sideways(second, later_s, -speed_mm_s if opposite else speed_mm_s)


def _across(walk: Walk, across_mm: float) -> complex:
    return complex(across_mm, walk.offset_mm.imag)


CROWDS: dict[str, Callable[[Generator, Walk, Walk], Pair]] = {
    "behind": _behind,
    "swap": _swap,
    "abreast": _abreast,
    "crossing": _crossing,
}
