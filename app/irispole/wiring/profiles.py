"""A profile is a set of stage functions and the defaults that go with them, chosen once at start."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from irispole.core.config import NO_LENS
from irispole.vision import circles, crop, focus, plausibility, segment, unroll
from irispole.vision.paper import analysis, screen
from irispole.vision.stages import Stages


@dataclass(frozen=True)
class Profile:
    name: str
    stages: Stages
    defaults: Mapping[str, Any]


DEFAULT = Profile(
    "default",
    Stages(
        cut=crop.cut_iris,
        judge=focus.judge_focus,
        segment=segment.segment,
        circles=circles.fit_circles,
        check=circles.check_anatomy,
        unroll=unroll.unroll,
        implausible=plausibility.implausible,
    ),
    {},
)
PAPER = Profile(
    "paper",
    Stages(
        cut=screen.cut_region,
        judge=screen.judge_sharpness,
        segment=analysis.segment_region,
        circles=analysis.histogram_and_hough,
        check=analysis.check_pixel_limits,
        unroll=analysis.unroll_masked,
    ),
    {"detect": {"confidence": 0.6}, "anatomy": {"least_usable": 0}, "models": {"lens": NO_LENS}},
)
PROFILES = {profile.name: profile for profile in (DEFAULT, PAPER)}
