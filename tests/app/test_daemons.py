"""Both daemons as processes over their socket, with stand-ins for the networks."""

import time

import cv2
import numpy as np
import pytest

from irispole.core.config import load_config
from irispole.core.geometry import Box, Circle
from irispole.matching.code import Encoder
from irispole.results.folder import ResultsFolder
from irispole.results.reader import Results
from irispole.runtime.health import Health
from irispole.sources.recording import Playback, Recording
from irispole.vision.detect import EYE, IRIS
from irispole.wiring.platform import Platform
from irispole.wiring.profiles import DEFAULT
from irispole.wiring.replay import Replay
from support.engines import FilterEncoder, ScriptedDetector, ThresholdSegmenter
from support.shapes import plain_eye
from support.waiting import wait_for

BLURS_PX = [8, 5, 1.2, 0.6, 1, 5, 8, 8, 8, 8]

# Another test's leftover threads do not matter to a child that uses none of their locks.
pytestmark = pytest.mark.filterwarnings("ignore:This process.*multi-threaded")


def darkest_spot(pixels):
    y, x = np.argwhere(pixels < pixels.min() + 10).mean(0)
    return [(EYE, Box.around(x, y, 80, 40), 5), (IRIS, Box.around(x, y, 32, 32), 5)]


@pytest.fixture
def replay(tmp_path):
    for frame, blur_px in enumerate(BLURS_PX):
        iris = Circle(300 + 20 * frame, 500, 64)
        cv2.imwrite(
            str(tmp_path / f"{frame}.pgm"),
            plain_eye(blur_px, iris=iris, pupil=iris._replace(r=24), shape=(1024, 1024)),
        )

    def replay(*assignments, segmenter=ThresholdSegmenter, times=1, lossless=True):
        config = load_config({}, None, ["models.lens=none", *assignments])
        recordings = [Recording(tmp_path, Playback())] * times
        engines = {"detector": lambda: ScriptedDetector(darkest_spot), "segmenter": segmenter}

        class StandIn(Platform):
            def engine(self, task):
                return engines[task]()

            def encoder(self, open_engine=None):
                return Encoder(FilterEncoder(), b"")

        folder = ResultsFolder(tmp_path / "out", config.output)
        return Replay(recordings, folder, StandIn(DEFAULT, config), lossless).run()

    return replay


def test_sharp_frames_become_patterns_and_the_rest_are_counted(replay, tmp_path):
    summary = replay(times=2)
    assert (summary["frames"], summary["patterns"], summary["rejections"]) == (20, 6, {"out_of_focus": 14})
    results = list(Results(tmp_path / "out").eyes())
    assert [(line.passage, line.frame) for line in results] == [(p, f) for p in (0, 1) for f in (2, 3, 4)]
    for line in results:
        assert line.iris.circle == pytest.approx((300 + 20 * line.frame, 500, 64), abs=1)
    assert [line.best_frames for line in Results(tmp_path / "out").deliveries()] == [(3, 4)] * 2
    assert len(list(Results(tmp_path / "out").frames())) == 20


def test_a_stalled_segmenter_costs_the_oldest_eyes_and_no_frame(replay, tmp_path):
    class Stalled(ThresholdSegmenter):
        def run(self, pixels):
            wait_for(lambda: len(list(Results(tmp_path / "out").frames())) == 40)  # detectd has done all
            return super().run(pixels)

    summary = replay("ring.slots=5", "filter.enabled=false", segmenter=Stalled, times=4, lossless=False)
    results = list(Results(tmp_path / "out").eyes())
    assert [(line.passage, line.frame) for line in results[-5:]] == [(3, frame) for frame in range(5, 10)]
    assert summary["rejections"]["ring_overflow"] == 40 - len(results) >= 25


def test_a_failing_engine_ends_the_run_with_its_reason(replay):
    class Broken(ThresholdSegmenter):
        def run(self, pixels):
            raise OSError("the accelerator is gone")

    summary = replay(segmenter=Broken)
    assert summary["error"] == "segmentd failed: the accelerator is gone"
    assert summary["rejections"]["unfinished"] == summary["eyes_sent"] > 0


def test_stage_times_agree_with_numpy(monkeypatch):
    times_ms = np.random.default_rng(0).lognormal(1, 0.6, 3000)
    clock = iter(np.cumsum([0, *times_ms]) / 1000)
    monkeypatch.setattr(time, "perf_counter", lambda: next(clock))
    health = Health()
    lap = health.stopwatch()
    for _ in times_ms:
        lap("stage")
    monkeypatch.undo()
    expected = {"count": 3000, "mean_ms": times_ms.mean(), "p99_ms": np.percentile(times_ms, 99)}
    assert health.snapshot()["stages"]["stage"] == pytest.approx(expected, rel=0.03)
