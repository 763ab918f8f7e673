"""The stage functions that a profile supplies, and the pipeline's second half: from a crop to a pattern."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from irispole.core.config import AnatomySettings, Config, FilterSettings
from irispole.core.geometry import Box
from irispole.core.interfaces import Engine, Frame
from irispole.core.values import Crop, Pattern, Rejected
from irispole.vision.circles import Boundaries
from irispole.vision.quality import Quality, measure
from irispole.vision.segment import Segmentation

Lap = Callable[[str], None]  # told the name of each stage as it ends


@dataclass(frozen=True)
class Stages:
    cut: Callable[[Frame, Box, Box], Crop]  # given the eye's box and the iris's
    judge: Callable[[Crop, FilterSettings], tuple[float, str | None]]  # the focus, and why it fails
    segment: Callable[[Engine, Crop], Segmentation]
    circles: Callable[[Segmentation], Boundaries]
    check: Callable[[Boundaries, AnatomySettings], None]
    unroll: Callable[[Crop, Segmentation, Boundaries], Pattern]
    implausible: Callable[[Crop, Boundaries, Pattern], str | None] = lambda *_: None  # why it is no iris


@dataclass(frozen=True)
class Analysis:
    """One eye, as far as it got. Geometry is in the crop's pixels."""

    crop: Crop
    segmentation: Segmentation
    found: Boundaries | None = None
    pattern: Pattern | None = None
    quality: Quality | None = None
    rejected: str | None = None


def analyse(
    stages: Stages, engine: Engine, crop: Crop, config: Config, lap: Lap = lambda _: None
) -> Analysis:
    segmentation = stages.segment(engine, crop)
    lap("segment")
    found = None
    try:
        found = stages.circles(segmentation)
        stages.check(found, config.anatomy)
    except Rejected as rejection:
        return Analysis(crop, segmentation, found, rejected=str(rejection))
    finally:
        lap("circles")
    pattern = stages.unroll(crop, segmentation, found)
    lap("unroll")
    quality = measure(crop, segmentation, found, pattern, config.filter.sharpness_constant)
    lap("quality")
    occluded = quality.usable_area < 100 * config.anatomy.least_usable
    rejected = "occluded" if occluded else stages.implausible(crop, found, pattern)
    return Analysis(crop, segmentation, found, None if rejected else pattern, quality, rejected)
