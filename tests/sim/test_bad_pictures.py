"""`segment` on pictures that are clipped, dark, blurred, or no eye at all."""

import cv2
import numpy as np
import pytest

from irispole.core.geometry import Circle, Window
from irispole.vision.circles import Boundaries
from irispole.vision.plausibility import has_dark_pupil
from irispole_models.data import camera
from irispole_models.data.hard_eyes import harden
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


def noisy(picture, levels):
    return picture + np.random.default_rng(0).normal(0, levels, picture.shape)


def disc(pupil_level=15, rings=()):
    picture = np.full((240, 320), 190, np.float32)
    cv2.circle(picture, (160, 120), 90, 95, -1)
    for radius in rings:
        cv2.circle(picture, (160, 120), radius, 130, 4)
    return cv2.GaussianBlur(cv2.circle(picture, (162, 121), 32, pupil_level, -1), (0, 0), 1)


def only_the_pupil(eye):
    x, y, r = eye.pupil_circle
    picture = cv2.circle(eye.image.copy(), (round(x), round(y)), round(r / 4), 255, -1)
    return cv2.resize(Window.around(x, y, round(2.8 * r), round(2.8 * r)).of(picture), (240, 240))


def test_what_is_no_iris_gives_no_pattern(tmp_path):
    lit_from_one_side = disc() * np.linspace(0.7, 1.2, 320)
    discs = [disc(), disc(rings=(50, 70)), disc(190), lit_from_one_side, noisy(disc(), 2), noisy(disc(), 10)]
    masks = [EYES[0].mask, 255 - EYES[1].mask, EYES[2].mask / 2, EYES[3].disc / 2 - EYES[3].pupil / 3]
    assert [line["status"] for line in segmented(tmp_path, discs + masks)] == ["rejected"] * 10


def test_a_pupil_with_a_glint_is_never_taken_for_the_iris(tmp_path):
    for line in segmented(tmp_path, map(only_the_pupil, EYES)):
        assert line["status"] == "rejected" or line["pupil"]["r"] == pytest.approx(240 / 2.8, rel=0.1)


def test_hard_eyes_still_give_sharp_patterns(tmp_path):
    rng = np.random.default_rng(1)
    kinds = [["lashes"], ["lids"], ["small"], ["small", "dim"], ["glints", "pupil"], ["glasses"]]
    results = segmented(tmp_path, [harden(rng, *each).image for each in zip(EYES, kinds, strict=True)])
    assert [(line["status"], line["focus"] > 32) for line in results] == [("ok", True)] * len(kinds)


def test_focus_is_low_or_null_for_a_blurred_eye_in_the_dark(tmp_path):
    pictures = [
        noisy(camera.blur(eye.image.astype(np.float32), 30) * light, noise)
        for eye in EYES
        for light, noise in ((0.06, 2), (0.03, 0.3))
    ]
    focuses = [line["focus"] for line in segmented(tmp_path, pictures) if line["iris"]]
    assert None in focuses
    assert max(focus or 0 for focus in focuses) < 25


def test_a_pupil_is_still_dark_with_a_lid_over_half_and_glints_on_its_edge():
    found = Boundaries(Circle(160, 120, 100), Circle(160, 120, 40))
    image = np.full((240, 320), 190, np.uint8)
    for (x, y, r), level in ((found.iris, 100), (found.pupil, 15), (Circle(180, 142, 12), 255)):
        cv2.circle(image, (x, y), r, level, cv2.FILLED)
    image[:115] = 110
    assert has_dark_pupil(image, found)
    assert not has_dark_pupil(image, Boundaries(found.pupil, Circle(150, 135, 8)))
