"""The production source against Aravis's fake camera, over GigE Vision."""

import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from irispole.sources.camera import BUFFERS

SHAPE = (48, 96)
# At this exposure the fake camera's pixel is (x + y + its frame count) % 255.
SETTINGS = {
    "camera": "genicam",
    "device": "127.0.0.1",
    "height_px": SHAPE[0],
    "width_px": SHAPE[1],
    "exposure_us": 10_000,
    "frame_rate_fps": 50,
    "timeout_s": 30,
}


class Reader:
    def __init__(self, network, raw_sockets=False, **changes):
        settings = [f"sensor.{key}={value}" for key, value in (SETTINGS | changes).items()]
        command = sys.executable, Path(__file__).with_name("reader.py"), *settings
        self.process = network.start(*command, raw_sockets=raw_sockets, stderr=subprocess.PIPE)

    def __iter__(self):
        return self

    def __next__(self):
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def whole_frame(self):
        return next(exposure for exposure in self if "lost" not in exposure)

    def log(self):
        return self.process.communicate()[1]


def ramp(count):
    return np.add.outer(np.arange(SHAPE[0]), np.arange(SHAPE[1]) + count) % 255


def check_sequence(exposures):
    """No exposure goes uncounted, and each whole frame is exactly the one that its index says."""
    assert [exposure["index"] for exposure in exposures] == list(range(len(exposures)))
    assert np.all(np.diff([exposure["time_s"] for exposure in exposures]) > 0)
    frames = [exposure for exposure in exposures if "pixels" in exposure]
    first_count = frames[0]["pixels"][0][0] - frames[0]["index"]
    for frame in frames:
        assert np.array_equal(frame["pixels"], ramp(first_count + frame["index"]))


def take_until(reader, enough):
    exposures = []
    for exposure in itertools.islice(reader, 5000):
        assert "error" not in exposure, exposure
        exposures.append(exposure)
        if enough([each.get("lost", "whole") for each in exposures]):
            return exposures
    pytest.fail("the camera never gave what was expected")


@pytest.mark.parametrize("raw_sockets", [False, True])
def test_lost_packets_cost_whole_frames_and_never_pixels(network, raw_sockets):
    network.plug_in(lost_share=0.05)
    reader = Reader(network, raw_sockets)
    check_sequence(take_until(reader, lambda kinds: min(map(kinds.count, ("whole", "damaged"))) >= 12))


def test_frames_that_a_slow_reader_misses_are_counted(network):
    network.plug_in()
    reader, exposures = Reader(network, frame_rate_fps=120), []
    while not any(exposure.get("lost") == "dropped" for exposure in exposures):
        time.sleep(4 * BUFFERS / 120)  # the slowness under test
        exposures += itertools.islice(reader, BUFFERS + 2)
    check_sequence([*exposures, *take_until(reader, lambda kinds: "whole" in kinds)])


def test_the_camera_takes_the_exposure_and_features_and_says_what_it_took(network):
    network.plug_in()
    reader = Reader(network, exposure_us=1000, features="{GainRaw: 2, TriggerMode: Off, TestBoolean: true}")
    pixels = np.array(reader.whole_frame()["pixels"])
    scale = 1 + 2 + np.log10(1000 / 10_000)  # the fake camera's rule
    assert any(np.array_equal(pixels, (ramp(count) * scale).clip(max=255)) for count in range(255))
    log = reader.log()
    assert "127.0.0.1 gives 96x48: frame_rate_fps 50, exposure_us 1000" in log
    assert "no standard control for sensor.gain" in log


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": "{Gian: 1}"}, "it has no feature Gian"),
        ({"features": "{GainRaw: 11}"}, "GainRaw cannot be 11"),
        ({"features": "{GainAuto: Often}"}, "GainAuto cannot be Often"),
        ({"features": "{PixelFormat: Mono16}"}, "always Mono8"),
        ({"width_px": 4096}, "Width cannot be 4096"),
    ],
)
def test_a_setting_that_the_camera_refuses_is_bad_usage(network, changes, message):
    network.plug_in()
    answer = json.loads(Reader(network, **changes).process.stdout.readline())
    assert message in answer["error"]
    assert answer["status"] == 2


def test_a_link_that_damages_every_frame_is_named(network):
    network.plug_in(lost_share=0.7)
    reader = Reader(network, timeout_s=2, height_px=512, width_px=512)
    answer = next(reader)
    assert "is damaged; check the cable" in answer["error"]
    assert answer["status"] == 1  # so the daemon tries again
