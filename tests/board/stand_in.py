"""The pole's command with onnxruntime for DPUs and no fabric: stand_in.py POLE ARGUMENT...

The models are in POLE/share/models. A file POLE/stall holds up a paced replay's detector once, and
POLE/flip spoils one pixel of the test pattern.
"""

import itertools
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
from irispole.cli import main
from irispole.hardware.bring_up import expected_pattern
from irispole.hardware.grabber import SHRINK, GrabbedFrame, Grabber
from irispole.vision.resample import box_filter
from irispole.wiring.platform import Platform
from irispole_models.engine import OnnxEngine

POLE = Path(sys.argv.pop(1))


class StandIn(Platform):
    config_file = None
    model_folder = POLE / "share/models"

    def open_engine(self, bundle):
        engine, calls = OnnxEngine.from_bundle(bundle), itertools.count()
        run = engine.run

        def stalling(pixels):
            time.sleep(next(calls) == 3)
            return run(pixels)

        if bundle.task == "detector" and "--realtime" in sys.argv and (POLE / "stall").exists():
            engine.run = stalling
        return engine


class PatternGrabber:
    def __init__(self, settings):
        assert settings.test_pattern

    def __iter__(self):
        for index in itertools.count():
            pixels = expected_pattern((64, 64), index)
            pixels[5, 5] ^= (POLE / "flip").exists()
            memory = SimpleNamespace(rows=lambda *_, pixels=pixels: pixels)
            yield GrabbedFrame(
                index, index / 47, (64, 64), box_filter(pixels, SHRINK), memory, 0, lambda: None
            )

    def counters(self):
        return {}

    def close(self):
        pass


Grabber.open = PatternGrabber
main(obj=lambda: StandIn, prog_name="irispole")
