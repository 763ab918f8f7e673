"""Who someone is, at a stated chance that a whole search accepts a stranger."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from irispole.core.geometry import Floats
from irispole.matching import strangers
from irispole.matching.fusion import fused
from irispole.matching.gallery import Gallery, Sample

MATCH, UNKNOWN, REFUSED = "match", "unknown", "refused"
_MOST_PROBES = 4  # two eyes, and looks too poor to be fused with either
_LEAST_EYE_EVIDENCE = 1.0  # an eye with less adds nothing to the other's


class Decision(NamedTuple):
    decision: str
    person: str | None = None
    score: float | None = None  # a stranger does as well in one search of 10 ** score
    reason: str | None = None


def decide(gallery: Gallery, samples: Sequence[Sample], false_accept_rate: float) -> Decision:
    """`samples` are all the looks at one person's eyes."""
    probes = [sample.template for sample in fused(samples)[:_MOST_PROBES]]
    if not probes:
        return Decision(REFUSED, reason="no_eye")
    comparisons = len(probes) * gallery.templates
    scores = {
        person: _evidence(strangers.evidence(likenesses)) - math.log10(comparisons)
        for person, likenesses in gallery.search(probes).items()
    }
    best = round(max([0.0, *scores.values()]), 2)
    accepted = [person for person, score in scores.items() if score >= -math.log10(false_accept_rate)]
    if len(accepted) > 1:  # two people's eyes, or one person enrolled twice: the card could be the wrong one
        return Decision(REFUSED, score=best, reason="several_people")
    return Decision(MATCH, accepted[0], best) if accepted else Decision(UNKNOWN, score=best)


def _evidence(by_probe_and_template: Floats) -> float:
    """Of the best one comparison, or of the best two that share neither a probe nor a template.

    A stranger has a try at each way, which halves the odds. Two irises are independent even in one
    person, so Fisher's method joins their chances.
    """
    telling = [
        (probe, template, evidence)
        for probe, row in enumerate(by_probe_and_template.tolist())
        for template, evidence in enumerate(row)
        if evidence >= _LEAST_EYE_EVIDENCE
    ]
    best = float(by_probe_and_template.max())
    probes, templates = by_probe_and_template.shape
    for (probe, template, first), (other_probe, other_template, second) in itertools.combinations(telling, 2):
        if probe != other_probe and template != other_template:
            pairings = (probes - 1) * (templates - 1) / 2  # for each single comparison
            best = max(best, first + second - math.log10((1 + (first + second) * math.log(10)) * pairings))
    return best - math.log10(2)
