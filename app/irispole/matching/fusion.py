"""Several looks at an eye as one template, in which their noise averages out and their gaps are filled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irispole.core.geometry import Floats
from irispole.core.values import UNKNOWN
from irispole.matching import strangers
from irispole.matching.comparison import TurnedProbe, likeness
from irispole.matching.gallery import Sample
from irispole.matching.template import Template

# Of `strangers.evidence`. Two looks that are said to be of one side need less to be taken as one eye.
_ONE_EYE_EVIDENCE, _ONE_SIDE_EVIDENCE = 5.0, 3.0


@dataclass
class _Eye:
    sample: Sample
    total: Floats
    looks: int = 1

    def margin(self, look: Sample) -> float:
        """Above zero if the look is of this eye."""
        needed = _ONE_SIDE_EVIDENCE if look.side == self.sample.side != UNKNOWN else _ONE_EYE_EVIDENCE
        return float(strangers.evidence(likeness(look.template, self.sample.template))) - needed

    def add(self, look: Sample) -> None:
        self.total += TurnedProbe(look.template).aligned_with(self.sample.template)
        side = look.side if self.sample.side == UNKNOWN else self.sample.side
        self.sample, self.looks = Sample(side, Template.of(self.total)), self.looks + 1


def fused(samples: Sequence[Sample]) -> list[Sample]:
    """One sample for each distinct iris, the most seen first. Looks that disagree are never mixed."""
    eyes: list[_Eye] = []
    for look in sorted(samples, key=lambda sample: -np.count_nonzero(sample.template.code)):
        margins = [eye.margin(look) for eye in eyes]
        if margins and max(margins) > 0:
            eyes[int(np.argmax(margins))].add(look)
        else:
            eyes.append(_Eye(look, look.template.code))
    return [eye.sample for eye in sorted(eyes, key=lambda eye: -eye.looks)]
