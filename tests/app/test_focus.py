import itertools

import cv2
import numpy as np
import pytest

from irispole.core.config import FilterSettings
from irispole.core.geometry import Placement
from irispole.vision.focus import UNKNOWN_FOCUS, focus, judge_focus
from support.shapes import IRIS, SHAPE, crop_of, plain_eye


def passes(image):
    return judge_focus(crop_of(image), FilterSettings())[1] is None


@pytest.mark.parametrize("blur_px", [1.5, 2.5, 4])
@pytest.mark.parametrize(("levels", "noise"), [((20, 110, 190), 0), ((8, 30, 50), 1.5), ((90, 200, 255), 4)])
def test_focus_recovers_the_blur_whatever_the_exposure_and_noise(blur_px, levels, noise):
    expected = 2 * IRIS.r / (2.355 * blur_px)
    assert focus(crop_of(plain_eye(blur_px, levels, noise))) == pytest.approx(expected, rel=0.15)


def test_focus_does_not_depend_on_the_size_of_the_iris():
    image = plain_eye(3)
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    smaller = crop_of(half, Placement.at_corner(0, 0, 2).inverse().circle(IRIS))
    assert focus(smaller) == pytest.approx(focus(crop_of(image)), rel=0.1)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_walkers_motion_passes_and_a_smear_does_not(axis):
    assert passes(cv2.blur(plain_eye(1.5), [(18, 1), (1, 18)][axis]))
    assert not passes(cv2.blur(plain_eye(1.5), [(45, 1), (1, 45)][axis]))


def test_neither_noise_nor_a_sharp_glint_passes_for_focus():
    assert not passes(plain_eye(8, (8, 30, 50), noise=5))
    assert not passes(cv2.circle(plain_eye(6), (250, 200), 18, 255, -1))
    assert not passes(np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8))
    assert not passes(np.zeros(SHAPE, np.uint8))


def test_a_picture_that_is_too_dark_to_tell_says_so():
    dark = crop_of(plain_eye(2, (1, 2, 4), noise=2))
    assert judge_focus(dark, FilterSettings()) == (UNKNOWN_FOCUS, "focus_unknown")


@pytest.mark.parametrize(("light", "noise"), [(1, 0), (1, 6), (0.1, 2), (0.04, 0.3), (0.04, 2), (0.02, 1)])
def test_focus_falls_with_blur_or_is_unknown_in_any_light(light, noise):
    levels = [light * level for level in (20, 110, 190)]
    values = [focus(crop_of(plain_eye(blur_px, levels, noise))) for blur_px in (1.5, 3, 6, 15, 25, 40, 90)]
    known = [value for value in values if value != UNKNOWN_FOCUS]
    assert all(softer < 1.15 * sharper for sharper, softer in itertools.pairwise(known))
    assert max(values[2:]) < 25
    assert len(known) >= {1: 7, 0.1: 3}.get(light, 0)
