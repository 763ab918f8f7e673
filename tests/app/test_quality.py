import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from irispole.core.config import FilterSettings
from irispole.core.geometry import Placement
from irispole.vision import iso_image
from irispole.vision.circles import Boundaries
from irispole.vision.paper.screen import judge_sharpness
from irispole.vision.quality import measure, sharpness_power
from irispole.vision.unroll import unroll
from support.shapes import IRIS, PUPIL, crop_of, plain_eye, segmentation_of

KERNEL = np.array(
    [
        [0, 1, 1, 2, 2, 2, 1, 1, 0],
        [1, 2, 4, 5, 5, 5, 4, 2, 1],
        [1, 4, 5, 3, 0, 3, 5, 4, 1],
        [2, 5, 3, -12, -24, -12, 3, 5, 2],
        [2, 5, 0, -24, -40, -24, 0, 5, 2],
        [2, 5, 3, -12, -24, -12, 3, 5, 2],
        [1, 4, 5, 3, 0, 3, 5, 4, 1],
        [1, 2, 4, 5, 5, 5, 4, 2, 1],
        [0, 1, 1, 2, 2, 2, 1, 1, 0],
    ]
)


def quality_of(image, **lids):
    crop, segmentation, found = crop_of(image), segmentation_of(**lids), Boundaries(IRIS, PUPIL)
    return measure(crop, segmentation, found, unroll(crop, segmentation, found), 180_000)


@given(st.integers(9, 70), st.integers(9, 70))
def test_sharpness_is_the_standards_kernel_at_every_fourth_pixel(rows, columns):
    image = np.random.default_rng(rows).integers(0, 256, (rows, columns), np.uint8)
    responses = (sliding_window_view(image, (9, 9))[::4, ::4] * KERNEL).sum((2, 3))
    assert sharpness_power(image) == pytest.approx((responses**2).mean(), rel=1e-5)


def test_the_measures_of_a_known_eye():
    quality = quality_of(plain_eye(levels=(20, 110, 190), texture=0))
    assert quality.usable_area > 95
    assert quality.iris_sclera_contrast == pytest.approx(100 * 80 / (190 + 110 - 40))
    assert quality.iris_pupil_contrast == pytest.approx(100 * 2.25 / 3)
    assert quality.pupil_circularity > 99
    assert quality.dilation == pytest.approx(100 * 45 / 131.5)
    assert quality.concentricity == pytest.approx(100 * (1 - math.hypot(4, 2) / 131.5))
    assert quality.margin_adequacy == 100
    shares = np.diff([0, math.pi * 45**2, math.pi * 131.5**2, 3.2 * 2.4 * 131.5**2]) / (3.2 * 2.4 * 131.5**2)
    assert quality.grey_scale_bits == pytest.approx(-shares @ np.log2(shares), abs=0.15)


def test_a_lid_and_the_edge_of_the_picture_are_measured():
    assert quality_of(plain_eye(), upper_lid_y=IRIS.y).usable_area == pytest.approx(49, abs=2)
    assert quality_of(plain_eye()[:, :411]).margin_adequacy == pytest.approx(50, abs=1)


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_circularity_is_biqts_formula_at_any_size(scale):
    def radii(angles):
        return 1 + 0.15 * np.cos(2 * angles) + 0.05 * np.sin(5 * angles)

    x, y, radius = segmentation_of().placement.inverse().circle(PUPIL)
    offsets = np.arange(64) - x + 1j * (np.arange(64)[:, None] - y)
    pupil = (radius * radii(np.angle(offsets)) - abs(offsets)).astype(np.float32)
    to = Placement(scale=scale)
    segmentation = replace(segmentation_of(), pupil=pupil).placed(to)
    crop = crop_of(cv2.resize(plain_eye(), None, fx=scale, fy=scale))
    found = Boundaries(to.circle(IRIS), to.circle(PUPIL))
    quality = measure(crop, segmentation, found, unroll(crop, segmentation, found), 180_000)
    harmonics = np.fft.fft(radii(np.arange(256) * 2 * np.pi / 256))[1:17]
    assert quality.pupil_circularity == pytest.approx(100 - (abs(harmonics) ** 2).sum() / 256, abs=0.05)


def test_blur_and_lids_both_lower_the_score():
    best = quality_of(plain_eye(1)).score
    assert quality_of(plain_eye(2)).score < best
    assert quality_of(plain_eye(1), upper_lid_y=120).score < best


def test_the_papers_filter_needs_sharpness_and_variance():
    def reason(image):
        return judge_sharpness(crop_of(image), FilterSettings())[1]

    assert reason(plain_eye(noise=10)) is None
    assert reason(plain_eye(4)) == "out_of_focus"
    assert reason(plain_eye(levels=(80, 100, 120), noise=10)) == "low_contrast"


def test_iso_images_centre_the_iris_and_are_black_beyond_the_crop():
    windows = iso_image.cropped_window, iso_image.vga_window
    cropped, vga = (iso_image.framed(crop_of(plain_eye()), IRIS, window)[0] for window in windows)
    assert (cropped.shape, vga.shape, vga[0, 0]) == ((316, 421), (480, 640), 0)
    for image in (cropped, vga):
        centre = np.argwhere((image > 0) & (image < 150)).mean(0)
        assert centre == pytest.approx((np.array(image.shape) - 1) / 2, abs=0.6)
