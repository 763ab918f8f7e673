"""`segment` on pictures that are clipped, dark, blurred, or no eye at all."""

import cv2
import numpy as np
import pytest

from irispole_sim.synth.drawn_eye import draw_eye, draw_texture
from support.command import irispole, lines

RNG = np.random.default_rng(13)
EYES = [draw_eye(RNG, draw_texture(RNG), 131.5, 165) for _ in range(6)]


def segmented(folder, pictures):
    """A result for each picture, in order."""
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{number:03}.png"), np.rint(picture).clip(0, 255).astype(np.uint8))
    irispole("segment", folder, "--out", folder / "out")
    return lines(folder / "out/results.jsonl")


@pytest.mark.parametrize(("black", "white"), [(0, 255), (16, 235)])
def test_no_clipped_pixel_is_usable(tmp_path, black, white):
    overexposed = [
        eye.image * (share * white / np.median(eye.image[eye.mask > 0]))
        for eye in EYES
        for share in (0.95, 1.05)
    ]
    results = segmented(tmp_path, [picture.clip(black, white) for picture in overexposed])
    usable = [line for line in results if line["pattern"]]
    assert usable
    for line in usable:
        pixels, mask = (
            cv2.imread(str(tmp_path / "out" / line[kind]), 0) for kind in ("pattern", "pattern_mask")
        )
        assert (pixels == white).mean() > 0.1
        assert pixels[mask > 0].max() < white
