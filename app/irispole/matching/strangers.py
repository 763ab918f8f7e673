"""How often a stranger reaches a likeness. docs/recognition.md says how far the data bears this out."""

from __future__ import annotations

import numpy as np

from irispole.core.geometry import Floats

# Strangers' likenesses fall off no more slowly than a Gaussian with this middle and width.
_MIDDLE, _WIDTH = 0.9, 1.2
_STRANGER_DISTANCE, _FALL_PER_LIKENESS = 0.46, 0.045


def evidence(likeness: Floats | float) -> Floats:
    """A stranger reaches this likeness in one comparison of 10 ** evidence, or fewer."""
    deviations = np.maximum(np.subtract(likeness, _MIDDLE) / _WIDTH, 0)
    return deviations**2 / (2 * np.log(10))  # Chernoff's bound on a Gaussian tail


def distance(likeness: Floats | float) -> Floats:
    """On the scale that is usual for irises: about 0.45 for strangers, and lower is closer."""
    return np.minimum(_STRANGER_DISTANCE * np.exp(_FALL_PER_LIKENESS * np.subtract(_MIDDLE, likeness)), 0.5)


def distance_limit(chance: float) -> float:
    """What a stranger comes within, at this chance in one comparison."""
    return float(distance(_MIDDLE + _WIDTH * np.sqrt(-2 * np.log(chance))))
