"""The encoder's loss: lift each iris's score against itself clear of every stranger's, at any turn."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as fn

from irispole.core.geometry import Floats
from irispole.matching.texture import MARGIN_COLUMNS, Texture
from irispole.vision.resample import INPUT_FIX_POINT, halved
from irispole_models.data.encoder_samples import EncoderSamples

_TURNS = range(-7, 8)  # in columns of the code
# In standard deviations of strangers' scores:
_WANTED_SCORE, _SOFTNESS = 11.0, 2.5
_STRANGERS_TAIL = 3.3
_TAIL_WEIGHT = 1.5
_WANTED_SIZE, _SCALE_WEIGHT = 0.2, 0.05  # the root mean square of a code


def example(samples: EncoderSamples, rng: Generator, _size_px: int) -> tuple[Floats, Floats]:
    """Two patterns side by side, which their margins keep apart. The target is their masks, and whose."""
    iris, patterns = samples.draw(rng)
    textures = [Texture.of(pattern) for pattern in patterns]
    pixels = np.hstack([texture.network_input()[0] for texture in textures]).transpose(2, 0, 1)
    usable = np.stack([halved(texture.usable) for texture in textures])
    return pixels.astype(np.float32) / 2**INPUT_FIX_POINT, np.stack([usable, np.full_like(usable, iris)])


def loss(outputs: Mapping[str, Tensor], targets: Tensor) -> Tensor:
    usable, irises = targets[:, 0], targets[:, 1, 0, 0, 0]
    sides = outputs["code"].float().chunk(2, dim=3)
    first, second = (_code(side, usable[:, number]) for number, side in enumerate(sides))
    energies = (code.square().sum(1, keepdim=True) for code in (first, second))
    scores = _products(first, second) / (_products(*energies) + 1).sqrt()

    strangers = scores[irises[:, None] != irises]
    if not strangers.numel():
        return 0 * scores.sum()
    spread = strangers.square().mean().sqrt() + 1e-6
    own = scores.diagonal().amax(0) / spread
    tail = fn.softplus(2 * (strangers.amax(1) / spread - _STRANGERS_TAIL))
    shortfall = fn.softplus((_WANTED_SCORE - own) / _SOFTNESS)
    # Scores ignore the code's scale, which would otherwise stay too small for eight bits.
    wrong_scale = (first.square().mean() / _WANTED_SIZE**2).log().square()
    return shortfall.mean() + _TAIL_WEIGHT * tail.mean() + _SCALE_WEIGHT * wrong_scale


def _code(output: Tensor, usable: Tensor) -> Tensor:
    """Centred, or an early step settles on one constant code, which every stranger matches."""
    margin = MARGIN_COLUMNS // 2
    output = output[..., margin:-margin]
    features, trust = output[:, :-1].tanh(), output[:, -1:].sigmoid() * usable[:, None]
    features, trust = (torch.unflatten(each, 3, (-1, 2)) for each in (features, trust))  # odd and even
    mean = (features * trust**2).sum(3, keepdim=True) / ((trust**2).sum(3, keepdim=True) + 1e-3)
    return ((features - mean) * trust).flatten(3)


def _products(first: Tensor, second: Tensor) -> Tensor:
    """Of each of the first with each of the second, at each turn."""
    turned = torch.stack([second.roll(turn, 3).flatten(1) for turn in _TURNS], 1)
    return torch.einsum("ad,btd->abt", first.flatten(1), turned)
