"""The lens network's examples and loss."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as fn

from irispole.core.geometry import Floats
from irispole.vision.resample import INPUT_FIX_POINT
from irispole_models.data.lens_samples import LensSamples

_COST_OF_ACCUSING = 2.0  # a bare eye, over that of missing a lens
# Blur, lids or glare hide this share of lenses. Held to those, the network would learn to accuse plain eyes.
_HIDDEN_SHARE = 0.04


def example(samples: LensSamples, rng: Generator, columns: int) -> tuple[Floats, Floats]:
    sectors = samples.draw(rng, columns)
    targets = np.stack([np.full_like(sectors.weights, sectors.textured), sectors.weights])
    return (sectors.steps[None] / 2**INPUT_FIX_POINT).astype(np.float32), targets.astype(np.float32)


def loss(outputs: Mapping[str, Tensor], targets: Tensor) -> Tensor:
    """Of each sector alone, and of their mean."""
    sectors, textured, weights = outputs["sectors"].float().mean((1, 2)), targets[:, 0], targets[:, 1]
    mean = (sectors * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
    costs = _cost(sectors, textured) + _cost(mean, textured)
    return (costs * weights).sum() / weights.sum()


def _cost(logits: Tensor, textured: Tensor) -> Tensor:
    """Cross-entropy, where a logit is the log odds that ink is in view."""
    accusing = fn.softplus(logits)
    missing = accusing - torch.logaddexp(logits, logits.new_tensor(math.log(_HIDDEN_SHARE)))
    return textured * missing + (1 - textured) * _COST_OF_ACCUSING * accusing
