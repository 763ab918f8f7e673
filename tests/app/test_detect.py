import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.config import DetectSettings
from irispole.core.geometry import Box
from irispole.core.values import MOST_CROP_PX
from irispole.vision.crop import cut_iris
from irispole.vision.detect import EYE, IRIS, Detection, merged
from irispole.vision.following import find_candidates
from irispole.vision.stored_frame import StoredFrame
from support.engines import ScriptedDetector

FRAME = StoredFrame.of(np.random.default_rng(0).integers(0, 256, (1536, 2048), np.uint8))


def candidates(*objects):
    return find_candidates(ScriptedDetector(lambda _: objects), FRAME, DetectSettings())


@given(st.floats(20, 230), st.floats(20, 170))
def test_boxes_come_out_in_the_frames_pixels(x, y):
    (found,) = candidates((EYE, Box.around(x, y, 40, 20), 5), (IRIS, Box.around(x, y, 16, 16), 5))
    assert found.rejected is None
    assert found.iris_box == pytest.approx(Box.around(8 * x + 3.5, 8 * y + 3.5, 128, 128), abs=2.1)


def test_each_rule_names_what_it_rejects():
    found = candidates(
        (IRIS, Box.around(30, 30, 16, 16), 5),
        (EYE, Box.around(120, 30, 40, 20), 5),
        (EYE, Box.around(120, 120, 40, 20), 5),
        (IRIS, Box.around(120, 120, 16, 16), -0.7),
        (IRIS, Box.around(200, 120, 16, 16), -4),  # too weak even to log
        (IRIS, Box.around(200, 230, 16, 16), 5),  # in the padding
    )
    assert [candidate.rejected for candidate in found] == [
        "iris_outside_eye",
        "low_score",
        "eye_without_iris",
    ]


def test_overlapping_detections_become_one():
    boxes = [Box(0, 0, 10, 10), Box(2, 0, 12, 10), Box(30, 0, 40, 10)]
    assert [d.box for d in merged([Detection(box, 0.5) for box in boxes])] == [(1, 0, 11, 10), boxes[2]]


@given(st.floats(0, 2047), st.floats(0, 1535), st.floats(8, 1500))
def test_a_crop_is_bounded_and_native_where_it_can_be(x, y, diameter):
    box = Box.around(x, y, diameter, diameter)
    crop = cut_iris(FRAME, box, box)
    assert max(crop.pixels.shape) <= MOST_CROP_PX
    assert crop.placement.circle(crop.iris) == pytest.approx(box.circle, abs=1e-6)
    if diameter < 319:
        top, left = int(crop.placement.y), int(crop.placement.x)
        assert np.array_equal(
            crop.pixels, FRAME.pixels[top:, left:][: len(crop.pixels), : crop.pixels.shape[1]]
        )
