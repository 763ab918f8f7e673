import cv2
import numpy as np
import pytest

from irispole.vision.circles import Boundaries
from irispole.vision.prints import print_logit
from irispole.vision.stages import Analysis
from irispole.vision.unroll import unroll
from support.shapes import IRIS, PUPIL, SHAPE, crop_of, plain_eye, segmentation_of

ROWS, COLUMNS = np.indices(SHAPE)


def logit(levels, glint=None, ripple=0.0, gain=1.0):
    """`levels` are the pupil's, the iris's and the sclera's."""
    image = plain_eye(1, levels, noise=2)
    if glint:
        cv2.circle(image, (round(PUPIL.x), round(PUPIL.y)), 8, glint, cv2.FILLED)
    crop, found = crop_of(cv2.convertScaleAbs(gain * image * (1 + ripple))), Boundaries(IRIS, PUPIL)
    return print_logit(Analysis(crop, segmentation_of(), found, unroll(crop, segmentation_of(), found)))


@pytest.mark.parametrize("gain", [0.3, 1.0])
def test_a_grey_pupil_with_a_flat_glint_is_printed_at_any_exposure(gain):
    assert logit((70, 130, 190), glint=195, gain=gain) > 2
    assert logit((20, 110, 190), gain=gain) < -2


def test_a_clipped_glint_clears_haze_and_a_dark_face():
    assert logit((70, 130, 190), glint=255) < 0
    assert logit((25, 35, 70), glint=230) < -2 < 1 < logit((25, 35, 70))


def test_a_halftone_tells_toner_from_a_pupil_but_a_sensors_banding_does_not():
    dark = 32, 110, 190
    halftone = 0.04 * (np.cos((ROWS + COLUMNS) * 0.9) + np.cos((ROWS - COLUMNS) * 0.9))
    assert logit(dark) < 0 < logit(dark, ripple=halftone)
    assert logit(dark, ripple=0.08 * np.cos(ROWS * 2 * np.pi / 4)) < 0
    assert logit((5, 110, 190), glint=255, ripple=halftone) < 0  # as under a dotted lens


def test_an_eye_with_no_pattern_is_not_judged():
    assert print_logit(Analysis(crop_of(plain_eye()), segmentation_of())) is None
