"""How each shipped network is trained."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from irispole_models.networks.encoder import encoder
from irispole_models.networks.graph import Graph
from irispole_models.networks.lens import lens_network
from irispole_models.networks.unet import paper_unet, small_unet
from irispole_models.networks.yolox import trimmed_yolox, yolox_nano
from irispole_models.train.loop import Phase


@dataclass(frozen=True)
class Recipe:
    graph: Callable[[], Graph]
    floating: Phase
    quantised: Phase  # with no steps, calibration alone sets the scales


# Detectors learn on parts of thumbnails first: most of a whole one is background.
# The paper's rate of 5e-3 is scaled down with its batch, from YOLOX's usual 64.
RECIPES = {
    ("detector", "default"): Recipe(
        trimmed_yolox, Phase("float", 9000, 32, 128, 4e-3), Phase("int8", 400, 12, 256, 1e-4)
    ),
    ("detector", "paper"): Recipe(
        yolox_nano, Phase("float", 6000, 32, 128, 4e-3), Phase("int8", 300, 12, 256, 1e-3, published=True)
    ),
    ("segmenter", "default"): Recipe(
        small_unet, Phase("float", 16000, 16, 128, 3e-3), Phase("int8", 500, 16, 128, 4e-5)
    ),
    ("encoder", "default"): Recipe(
        encoder, Phase("float", 2400, 24, 32, 5e-3), Phase("int8", 60, 24, 32, 4e-5)
    ),
    ("lens", "default"): Recipe(
        lens_network, Phase("float", 6000, 48, 128, 4e-3), Phase("int8", 100, 16, 512, 4e-5)
    ),
    ("segmenter", "paper"): Recipe(
        paper_unet, Phase("float", 1500, 8, 128, 2e-3), Phase("int8", 0, 8, 128, 4e-5)
    ),
}
