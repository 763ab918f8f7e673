import cv2
import numpy as np
import pytest

from irispole.core.geometry import Circle
from irispole_models.data.prints import MEDIA, draw_print, with_edge

RADIUS_PX = 131.5
every_medium = pytest.mark.parametrize("medium", MEDIA)


def sheet_of(medium, seed=0):
    return draw_print(np.random.default_rng(seed), medium)


def flat(level):
    return np.full((256, 256), level, np.float32)


@every_medium
def test_black_turns_grey_and_a_glint_is_no_brighter_than_white(medium):
    for seed in range(8):
        sheet = sheet_of(medium, seed)
        black, white, glint = (sheet.showing(flat(level), RADIUS_PX).mean() for level in (0, 255, 2000))
        assert 0.2 < black / white < 0.65
        assert glint == pytest.approx(white, rel=0.001)


@every_medium
def test_from_far_away_it_has_the_same_tones(medium):
    sheet = sheet_of(medium)
    for level in (30, 120, 220):
        far = sheet.tones(flat(level)).mean()
        assert sheet.showing(flat(level), RADIUS_PX).mean() == pytest.approx(far, rel=0.12)


def test_a_laser_print_repeats_at_a_printers_ruling():
    for seed in range(8):
        levels = sheet_of("laser", seed).showing(flat(128), RADIUS_PX)
        spectrum = np.abs(np.fft.fft2(levels - levels.mean()))
        row, column = np.unravel_index(spectrum.argmax(), spectrum.shape)
        cycles_per_px = np.hypot(*np.fft.fftfreq(256)[[row, column]])
        assert 80 < cycles_per_px * 22.3 * 25.4 < 195  # lines an inch, at the pole's 22.3 px/mm


def test_the_papers_edge_spares_the_iris():
    iris, cut = Circle(128, 128, 60), 0
    inside = cv2.circle(np.zeros((256, 256), np.uint8), (128, 128), 60, 1, cv2.FILLED) > 0
    for seed in range(8):
        changed = with_edge(np.random.default_rng(seed), flat(1), iris, sheet_of("photo")) != 1
        assert not changed[inside].any()
        cut += changed.any()
    assert cut == 8


def test_an_unknown_medium_is_refused():
    with pytest.raises(ValueError, match=r"'stone'.*laser"):
        sheet_of("stone")
