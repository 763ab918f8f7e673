"""The checks for textured lenses and for prints, and the verdicts that an eye's frames add up to."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Protocol

from irispole.core.values import CLEAR, PRINTED, TEXTURED, Verdict, Verdicts
from irispole.vision.edge_blur import is_smeared
from irispole.vision.prints import print_logit
from irispole.vision.stages import Analysis


class LensCheck(Protocol):
    @property
    def simulated(self) -> bool:
        """Whether the only lenses that it has seen were simulated."""

    def logit(self, eye: Analysis) -> float | None:
        """Above zero is textured. None if the eye shows too little to judge."""


@dataclass(frozen=True)
class Evidence:
    """One frame's logits. Above zero is a fake, and None could not be judged."""

    lens: float | None
    print: float | None
    simulated_lens: bool = True


@dataclass(frozen=True)
class FakeCheck:
    lens: LensCheck | None  # None turns both checks off

    def evidence(self, eye: Analysis) -> Evidence | None:
        if self.lens is None:
            return None
        lens_logit = self.lens.logit(eye)
        if lens_logit is not None and lens_logit <= 0 and is_smeared(eye.crop):
            lens_logit = None  # smear erases ink, so such a frame can show a lens but not vouch for an eye
        return Evidence(lens_logit, print_logit(eye), self.lens.simulated)

    def verdicts(self, eye: Analysis) -> Verdicts:
        """On one picture."""
        tally = Tally()
        tally.add(self.evidence(eye))
        return tally.close()


@dataclass
class _Mean:
    total: float = 0.0
    weight: float = 0.0


@dataclass
class _Logits:
    """Of one check: over all of an eye's frames, and over those since its last verdict."""

    overall: _Mean = field(default_factory=_Mean)
    recent: _Mean = field(default_factory=_Mean)

    def add(self, logit: float | None, weight: float) -> None:
        if logit is not None:
            for mean in (self.overall, self.recent):
                mean.total += weight * logit
                mean.weight += weight

    def close(self, fake: str, simulated: bool) -> Verdict:
        """The graver counts: a fake stays one after a blink, and a live eye vouches for no later fake."""
        recent, self.recent = self.recent, _Mean()
        if not recent.weight:
            return Verdict()
        logit = max(mean.total / mean.weight for mean in (self.overall, recent))
        return Verdict(fake if logit > 0 else CLEAR, 1 / (1 + math.exp(-logit)), simulated)


class Tally:
    """The evidence on one eye in one passage."""

    def __init__(self) -> None:
        self._lens, self._print = _Logits(), _Logits()
        self._latest: Evidence | None = None

    def add(self, evidence: Evidence | None, focus: float = 1.0) -> None:
        if evidence:
            weight = (
                focus**4 + 1e-6
            )  # blur erases fine ink and small glints first, so the sharpest count most
            self._lens.add(evidence.lens, weight)
            self._print.add(evidence.print, weight)
            self._latest = evidence

    def close(self) -> Verdicts:
        """The verdicts on the frames since the last ones."""
        if self._latest is None:
            return Verdicts()
        lens = self._lens.close(TEXTURED, self._latest.simulated_lens)
        return Verdicts(lens, self._print.close(PRINTED, simulated=True), checked=True)
