"""What no emulated camera does on demand. tests/cameras and petalinux/tests run the real links."""

from itertools import islice

import numpy as np
import pytest

from irispole.core.errors import IrispoleError
from irispole.core.sensor_settings import SensorSettings
from irispole.sources.camera import Camera, CameraPicture
from irispole.sources.genicam import GenicamLink
from irispole.sources.v4l2 import V4l2Link


def camera_of(kind, *counts_and_times):
    pictures = iter(counts_and_times)

    class Scripted:
        exposures_between = staticmethod(kind.exposures_between)

        def receive(self, _timeout_s):
            return CameraPicture(*next(pictures), np.zeros((16, 16), np.uint8))

    return Camera(Scripted(), SensorSettings("genicam", device="camera"))


@pytest.mark.parametrize(
    ("kind", "before", "after", "lost"),
    [
        (GenicamLink, 65535, 1, 0),  # GigE Vision skips 0
        (GenicamLink, 65534, 2, 2),
        (GenicamLink, 65535, 65536, 0),  # USB3 Vision counts on
        (V4l2Link, 2**32 - 1, 1, 1),
        (V4l2Link, 0, 0, 0),  # a driver that does not count
    ],
)
def test_a_count_that_wraps_loses_only_what_was_lost(kind, before, after, lost):
    frames = list(islice(camera_of(kind, (before, 5.0), (after, 5.0 + (lost + 1) / 20)), lost + 2))
    assert [getattr(frame, "reason", None) for frame in frames] == [None, *["dropped"] * lost, None]
    assert [frame.time_s for frame in frames] == pytest.approx([5 + index / 20 for index in range(lost + 2)])


@pytest.mark.parametrize("second", [(901, 0.1), (1, 5.05)], ids=["clock", "count"])
def test_a_camera_that_restarts_ends_the_stream(second):
    with pytest.raises(IrispoleError, match="jumped"):
        list(islice(camera_of(GenicamLink, (900, 5.0), second), 2))
