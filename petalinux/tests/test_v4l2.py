"""The production V4L2 source, on the kernel's own test camera, vivid."""

import numpy as np
import pytest

from irispole.core.errors import IrispoleError

COLOUR_BARS = {"test_pattern": 1}
# White, yellow, cyan, green, magenta, red, blue and black.
BT_601_LUMA = [1, 0.886, 0.701, 0.587, 0.413, 0.299, 0.114, 0]
BT_709_LUMA = [1, 0.928, 0.787, 0.715, 0.285, 0.213, 0.072, 0]
PERIOD_S = 0.1


@pytest.mark.parametrize(
    ("pixel_format", "luma"), [("GREY", BT_709_LUMA), ("YUYV", BT_601_LUMA), ("UYVY", BT_601_LUMA)]
)
def test_each_format_gives_the_brightness_of_the_colour_bars(guest, pixel_format, luma):
    (frame,) = guest.watch_vivid(1, COLOUR_BARS, None, pixel_format)
    bars = np.reshape(frame["row"], (8, 40))
    assert np.ptp(bars, axis=1).max() == 0
    white, black = bars[0, 0], bars[-1, 0]
    assert (bars[:, 0] - black) / (white - black) == pytest.approx(luma, abs=0.01)


def test_dropped_frames_are_counted_and_times_are_the_camera_s(guest):
    exposures = guest.watch_vivid(25, {"percentage_of_dropped_buffers": 50})
    guest.watch_vivid(1, {"percentage_of_dropped_buffers": 0})
    assert [exposure["index"] for exposure in exposures] == list(range(25))
    assert {exposure.get("lost") for exposure in exposures} == {None, "dropped"}
    # Each gap is divided by the exposures in it, however late the emulated machine runs.
    assert np.median(np.diff([exposure["time_s"] for exposure in exposures])) == pytest.approx(
        PERIOD_S, rel=0.1
    )


def test_a_frame_that_the_driver_marks_as_bad_is_lost(guest):
    exposures = guest.watch_vivid(12, {}, "inject_v4l2_buf_flag_error")
    assert [exposure.get("lost") for exposure in exposures].count("damaged") == 1


def test_an_unplugged_camera_is_named_and_opens_again_when_it_is_back(guest):
    with pytest.raises(IrispoleError, match="the camera /dev/video0 has gone"):
        guest.watch_vivid(30, {}, "disconnect")
    assert "row" in guest.watch_vivid(1, {})[0]


@pytest.mark.parametrize(
    ("features", "message"),
    [({"gian": 1}, "has no control gian"), ({"gain": 256}, "must be a whole number from 0 to 255, not 256")],
)
def test_a_bad_control_is_named(guest, features, message):
    with pytest.raises(IrispoleError, match=message):
        guest.watch_vivid(1, features)
