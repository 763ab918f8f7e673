"""4096x4096 at 150 MHz, with every parameter as it is built, under the production driver.

Icarus would take many minutes over one such frame, so this runs in Verilator. That leaves out
delays: lanes are skewed by whole bits here, and by fractions of a bit in the cocotb benches.
"""

import ctypes
from contextlib import closing

import numpy as np
import pytest
import wire
from cached_memory import ADDRESS, CachedMemory
from design import EXAMPLE_SENSOR, MODELS, edited_example, verilator

from irispole.core.errors import UsageError
from irispole.core.geometry import Window
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware.bring_up import check_capture, expected_pattern
from irispole.hardware.description import LANES, load_description
from irispole.hardware.grabber import Grabber
from irispole.vision.resample import thumbnail

SHAPE = (4096, 4096)
CLOCK_HZ = 150_000_000


def compiled(folder, description):
    verilator(
        folder,
        *("--cc", "--exe", "--build", "-O3", "-MAKEFLAGS", "OPT_FAST=-O2", "--Mdir", folder),
        *("-CFLAGS", "-fPIC", "-LDFLAGS", "-shared", "-o", "model.so", MODELS / "full_size.cpp"),
        description=description,
    )
    return ctypes.CDLL(str(folder / "model.so"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("verilator"), EXAMPLE_SENSOR)


class CompiledFabric:
    def __init__(self, model, stall_percent, idle=None, frame=None):
        self.model, self.memory, self._wire = model, CachedMemory(SHAPE, slots=4), (idle, frame)
        ram = self.memory.ram
        sensor = (None, None, 0) if idle is None else (idle.ctypes, frame.ctypes, frame.size)
        model.power_up(ram.ctypes, ADDRESS, ram.size, stall_percent, *sensor)

    def read(self, register):
        return self.model.read_register(register) % 2**32

    def write(self, register, value):
        self.model.write_register(register, ctypes.c_uint32(value))

    def wait_for_interrupt(self, timeout_s):
        return bool(self.model.run(round(timeout_s * CLOCK_HZ), True))

    def pause(self, duration_s):
        self.model.run(round(duration_s * CLOCK_HZ), False)

    def close(self):
        assert self.model.violations() == 0

    def grabber(self, **settings):
        return closing(Grabber(SensorSettings(timeout_s=0.25, **settings), self, self.memory.open()))


def check(frame, expected):
    assert np.array_equal(frame.crop(Window(0, 0, *SHAPE)), expected)
    assert np.array_equal(frame.thumbnail, thumbnail(expected))


def test_a_frame_from_skewed_lanes_is_exact_under_back_pressure(model, tmp_path):
    description = edited_example(tmp_path, startup=[])  # nothing answers SPI here
    link = load_description(description).link
    rng = np.random.default_rng(1)
    image = wire.random_image(rng, SHAPE)
    skew_bits = [0, 25, *rng.integers(0, 26, LANES - 2)]
    sent = wire.serialise(link, wire.frame_lines(link, image), skew_bits)

    fabric = CompiledFabric(model, 50, wire.idle(link, skew_bits), sent)
    with fabric.grabber(description=str(description)) as grabber:
        frame = next(iter(grabber))
        assert frame.index == 0
        check(frame, wire.eight_bits(image))
        assert {name: count for name, count in grabber.counters().items() if count} == {"delivered": 1}


@pytest.mark.parametrize("stall_percent", [0, 20])
def test_94_fps_behind_the_receiver(model, report, stall_percent):
    with CompiledFabric(model, stall_percent).grabber(test_pattern=True, frame_rate_fps=94.0) as grabber:
        cycles = 0
        for index, frame in zip(range(3), grabber, strict=False):
            cycles = max(cycles, model.cycles() - round(frame.time_s * CLOCK_HZ))
            assert frame.index == index
            check(frame, expected_pattern(SHAPE, index))
    report(f"memory stalling {stall_percent}%: {cycles:,} cycles a frame, {CLOCK_HZ / cycles:.1f} fps")
    assert CLOCK_HZ / cycles >= 94


def test_the_bring_up_check_passes_a_good_board_and_fails_a_slow_one(model):
    with CompiledFabric(model, 0).grabber(test_pattern=True) as grabber:
        lines, problems = check_capture(grabber, 2, test_pattern=True)
    assert problems == []
    assert lines[0].startswith("2 frames of 4096x4096 at 47.0 fps")

    with CompiledFabric(model, 50).grabber(test_pattern=True, frame_rate_fps=94.0) as grabber:
        assert check_capture(grabber, 2, test_pattern=True)[1] == ["1 of 3 frames were lost"]


def test_a_build_with_no_sensor_gives_the_pattern_and_nothing_else(tmp_path):
    fabric = CompiledFabric(compiled(tmp_path, None), 0)
    with pytest.raises(UsageError, match="built with no sensor"):
        fabric.grabber()
    with fabric.grabber(test_pattern=True, frame_rate_fps=120.0) as grabber:
        assert check_capture(grabber, 2, test_pattern=True)[1] == []
