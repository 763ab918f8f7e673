"""The driver's refusals and bookkeeping. vivado/tests runs it against the RTL."""

import threading
import time
from pathlib import Path

import numpy as np
import pytest

from irispole.core import sensor_settings
from irispole.core.errors import IrispoleError
from irispole.core.geometry import Window
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware import registers
from irispole.hardware.bring_up import check_capture
from irispole.hardware.description import load_description
from irispole.hardware.devices import DmaBuffer
from irispole.hardware.grabber import Grabber, timing_cycles
from irispole.hardware.registers import Register, Status

EXAMPLE = Path(__file__).parents[3] / "board/sensor.example.yaml"
PATTERN = SensorSettings(test_pattern=True)
SLOT_BYTES = 64 * 64 + 16


class Registers:
    """A fabric in which only the test changes anything."""

    def __init__(self, **values):
        self.values = {
            Register.MAGIC: registers.MAGIC,
            Register.VERSION: registers.VERSION,
            Register.LINK_ID: load_description(EXAMPLE).link.checksum,
            Register.CLOCK_HZ: 1000,
            Register.WIDTH_PX: 64,
            Register.HEIGHT_PX: 64,
            Register.STATUS: Status.IDLE,
            Register.SPI_RECEIVED: 0x1234,
        } | {Register[name]: value for name, value in values.items()}
        self.given = []
        self.waited_s = 0

    def read(self, register):
        return int(self.values.get(register, 0))

    def write(self, register, value):
        self.values[register] = value
        if register == Register.RING_GIVE:
            self.given.append(value)
        if register == Register.FRAME_NEXT:
            self.values[Register.FRAME_SEQUENCE] = (self.read(Register.FRAME_SEQUENCE) + 1) % 2**32
            self.values[Register.FRAME_TIME_LOW] = self.read(Register.FRAME_TIME_LOW) + 20

    def wait_for_interrupt(self, timeout_s):
        self.waited_s += timeout_s
        time.sleep(0.001)
        return False

    def pause(self, duration_s):
        pass

    def close(self):
        pass


def grabber_on(fabric, settings=PATTERN, slots=4):
    black = DmaBuffer(0, slots * SLOT_BYTES, lambda _, size: np.zeros(size, np.uint8))
    return Grabber(settings, fabric, black)


def ready(**values):
    return Registers(STATUS=Status.IDLE | Status.FRAME_READY, **values)


@pytest.mark.parametrize(
    ("values", "buffer", "message"),
    [
        ({"MAGIC": 0}, {}, "no irispole grabber"),
        ({"VERSION": 99}, {}, "version 99"),
        ({}, {"slots": 3}, "room for 3 frames"),
        ({"LINK_ID": 0}, {}, "built with no sensor: set sensor.test_pattern"),
        ({"LINK_ID": 1}, {}, "built for another `link`"),
        ({"STATUS": Status.IDLE | Status.SPI_BUSY}, {}, "did not finish an SPI transfer"),
        ({}, {}, "sends no clock"),
        ({"STATUS": Status.IDLE | Status.LINK_CLOCK, "LANES_TRAINED": 0xFDFE}, {}, "training word: 0, 9$"),
    ],
)
def test_opening_names_what_is_wrong_and_leaves_the_sensor_off(values, buffer, message):
    fabric = Registers(**values)
    with pytest.raises(IrispoleError, match=message):
        grabber_on(fabric, SensorSettings(description=str(EXAMPLE)), **buffer)
    assert fabric.read(Register.CONTROL) == 0


def test_a_timeout_says_what_the_fabric_counted_since_opening():
    fabric = Registers(COUNT_OVERFLOW=2**32 - 1, COUNT_LOST_SYNC=7)
    grabber = grabber_on(fabric)
    fabric.values[Register.COUNT_OVERFLOW] = 2
    with pytest.raises(IrispoleError, match=r"no frame for 1 s: the fabric counted overflow 3$"):
        next(iter(grabber))
    assert fabric.waited_s == pytest.approx(1)


def test_lost_frames_fill_the_gap_with_their_own_times():
    exposures = iter(grabber_on(ready(FRAME_SEQUENCE=2, FRAME_DAMAGED=1, FRAME_TIME_HIGH=1)))
    first, second, frame, following = (next(exposures) for _ in range(4))
    assert [exposure.index for exposure in (first, second, frame, following)] == [0, 1, 2, 3]
    assert (first.reason, second.reason) == ("damaged", "dropped")
    assert frame.time_s == 2**32 / 1000
    assert frame.time_s - first.time_s == pytest.approx(2 / 47)


def test_a_slot_is_given_back_once_from_any_thread_and_never_after_closing():
    fabric = ready(FRAME_SLOT=2)
    grabber = grabber_on(fabric, slots=20)
    frame, late = next(iter(grabber)), next(iter(grabber))
    with pytest.raises(ValueError, match="not inside"):
        frame.crop(Window(0, 60, 8, 65))
    thread = threading.Thread(target=frame.release)
    thread.start()
    thread.join()
    frame.release()
    with pytest.raises(ValueError, match="released"):
        frame.crop(Window(0, 0, 8, 8))
    grabber.close()
    late.release()
    assert fabric.given == [0xFF, 1 << 2]


def test_closing_from_another_thread_ends_the_iteration():
    grabber = grabber_on(Registers(), SensorSettings(test_pattern=True, timeout_s=60.0))
    closer = threading.Timer(0.02, grabber.close)
    closer.start()
    assert list(grabber) == []
    closer.join()


def test_the_bring_up_check_notices_wrong_pixels():
    _, problems = check_capture(grabber_on(ready()), 3, test_pattern=True)
    (problem,) = problems
    assert problem.endswith("of the test pattern's pixels are wrong")


@pytest.mark.parametrize(
    ("lead_us", "expected"),
    [(50.0, [3_191_489, 7500, 157_500, 0, 165_000]), (-20.0, [3_191_489, 0, 150_000, 3000, 168_000])],
)
def test_47_fps_and_1_ms_in_cycles(lead_us, expected):
    assert list(timing_cycles(SensorSettings(strobe_lead_us=lead_us), 150_000_000).values()) == expected


def test_no_valid_settings_reach_the_fabrics_limits():
    assert sensor_settings.STROBE_MAX_US == registers.STROBE_MAX_US
    assert (
        sensor_settings.STROBE_MAX_US * sensor_settings.SENSOR_FPS / 1e4 < registers.STROBE_MAX_DUTY_PERCENT
    )
    with pytest.raises(ValueError, match="only with test_pattern"):
        SensorSettings(frame_rate_fps=94.0)
