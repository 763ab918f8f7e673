"""Segmentation and recognition on a dataset of close-ups, through the code of `irispole segment`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from irispole.core.geometry import Gray
from irispole.matching.code import Encoder
from irispole.matching.comparison import distances
from irispole.matching.template import Template
from irispole.sources.images import read_image
from irispole.vision.stages import Analysis
from irispole.vision.stills import StillSegmenter, mask_of
from irispole_models.data.eyes import EyeEntry, read_labelled
from irispole_sim.evaluate.recognition import Trials
from irispole_sim.evaluate.text import percent


@dataclass(frozen=True)
class MeasuredEye:
    entry: EyeEntry
    dice: float | None  # None without a mask; an iris that was not found scores 0
    template: Template | None  # None if there was no pattern, or no encoder
    in_focus: bool
    analysis: Analysis | None  # only if asked for, since it holds the pixels


def dice(a: Gray, b: Gray) -> float:
    total = np.count_nonzero(a) + np.count_nonzero(b)
    return float(2 * np.count_nonzero(a & b) / total) if total else 1.0


def run_eyes(
    segmenter: StillSegmenter, entries: Sequence[EyeEntry], encoder: Encoder | None = None, keep: bool = False
) -> list[MeasuredEye]:
    outcomes = []
    for entry in tqdm(entries, unit="image", delay=1, leave=False, disable=None):
        image, truth = read_labelled(entry) if entry.mask else (read_image(entry.image), None)
        analysis = segmenter.analyse(image)
        overlap = None if truth is None else dice(mask_of(analysis, image.shape), truth)
        template = encoder.encode(analysis.pattern) if encoder and analysis and analysis.pattern else None
        sharp = analysis is not None and not segmenter.stages.judge(analysis.crop, segmenter.config.filter)[1]
        outcomes.append(MeasuredEye(entry, overlap, template, sharp, analysis if keep else None))
    return outcomes


def mean_dice(outcomes: Sequence[MeasuredEye]) -> float | None:
    overlaps = [outcome.dice for outcome in outcomes if outcome.dice is not None]
    return float(np.mean(overlaps)) if overlaps else None


def trials_of(outcomes: Sequence[MeasuredEye]) -> Trials | None:
    """Every pair of the images that gave a pattern."""
    templates = [outcome.template for outcome in outcomes if outcome.template]
    entries = [outcome.entry for outcome in outcomes if outcome.template]
    return Trials.of(distances(templates, templates), [e.subject for e in entries], [e.eye for e in entries])


def figures(outcomes: Sequence[MeasuredEye], trials: Trials | None) -> dict[str, str]:
    overlap, failed = mean_dice(outcomes), sum(outcome.template is None for outcome in outcomes)
    rate = trials and "{:.2%} ({:.2%} to {:.2%})".format(trials.equal_error_rate(), *trials.interval())
    return {
        "Images": str(len(outcomes)),
        "Dice": "-" if overlap is None else f"{overlap:.4f}",
        "No pattern": percent(failed, len(outcomes)),
        "Equal error rate (95% interval)": rate or "-",
    }
