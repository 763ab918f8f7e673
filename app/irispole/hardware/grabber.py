"""The pole's frame source: the driver of the fabric's frame grabber.

The fabric writes each frame and its thumbnail into a slot that we have given it, then queues the
slot for us. It does not touch that slot again until the frame is released.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from irispole.core.errors import IrispoleError, UsageError
from irispole.core.geometry import Gray, Window
from irispole.core.interfaces import LostFrame, lost_frames
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware import registers, sensor
from irispole.hardware.description import load_description
from irispole.hardware.devices import DmaBuffer, Fabric, GrabberDevice, poll
from irispole.hardware.registers import Control, Register, Status

MIN_SLOTS = 4  # three with the reader and one being written
SHRINK = 16  # from frame to thumbnail
_IDLE_TIMEOUT_S = 0.1
_WAIT_S = 0.05  # between feeds of the strobe while no frame comes
_NO_LINK = 0
_WRAP = 1 << 32
_COUNTERS = {r.name.removeprefix("COUNT_").lower(): r for r in Register if r.name.startswith("COUNT_")}


@dataclass(eq=False)
class GrabbedFrame:
    index: int
    time_s: float
    shape: tuple[int, int]
    thumbnail: Gray = field(repr=False)
    _buffer: DmaBuffer = field(repr=False)
    _offset: int = field(repr=False)
    _give_back: Callable[[], None] | None = field(repr=False)

    def crop(self, window: Window) -> Gray:
        height, width = self.shape
        if self._give_back is None:
            raise ValueError(f"frame {self.index} has been released")
        if not (0 <= window.top < window.bottom <= height and 0 <= window.left < window.right <= width):
            raise ValueError(f"{window} is not inside a frame of {width}x{height}")
        rows = self._buffer.rows(self._offset + window.top * width, window.bottom - window.top, width)
        return rows[:, window.left : window.right].copy()

    def release(self) -> None:
        # Only once: by a second time the slot may hold someone else's frame.
        give_back, self._give_back = self._give_back, None
        if give_back:
            give_back()


class Grabber:
    """Iterate it in one thread. Its frames may be cropped and released in any."""

    live = True

    def __init__(self, settings: SensorSettings, fabric: Fabric, buffer: DmaBuffer) -> None:
        """Starts capturing. Closing the grabber closes the fabric."""
        self._settings, self._fabric, self._buffer = settings, fabric, buffer
        self._closed = False
        self._polling, self._giving = threading.RLock(), threading.Lock()
        _check_identity(fabric)
        self._clock_hz = fabric.read(Register.CLOCK_HZ)
        self.shape = height, width = fabric.read(Register.HEIGHT_PX), fabric.read(Register.WIDTH_PX)
        self._slot_bytes = height * width + height * width // SHRINK**2
        self._next_index = self._damaged = 0

        self._stop()  # a stalled bus may still hold the last owner's writes
        self._counted_before = self._read_counters()
        try:
            self._start()
        except BaseException:
            fabric.write(Register.CONTROL, 0)
            raise

    @classmethod
    def open(cls, settings: SensorSettings) -> Grabber:
        with ExitStack() as on_failure:
            device = GrabberDevice()
            on_failure.callback(device.close)
            grabber = cls(settings, device, device.buffer)
            on_failure.pop_all()
        return grabber

    def __iter__(self) -> Iterator[GrabbedFrame | LostFrame]:
        while True:
            with self._polling:
                if not self._wait_for_frame():
                    return
                exposures = self._take_frame()
            yield from exposures

    def counters(self) -> dict[str, int]:
        """What the fabric has counted since opening; docs/registers.md explains each."""
        return {name: (n - self._counted_before[name]) % _WRAP for name, n in self._read_counters().items()}

    def lane_margins(self) -> list[sensor.LaneMargin]:
        return sensor.lane_margins(self._fabric)

    def close(self) -> None:
        """Stops the sensor and the light, and ends the iteration. Crop no frame after this."""
        if self._closed:
            return
        self._closed = True
        with self._polling, self._giving:
            self._fabric.write(Register.CONTROL, 0)
            self._fabric.close()

    def _stop(self) -> None:
        """Takes every slot back from the fabric."""
        fabric = self._fabric
        fabric.write(Register.CONTROL, 0)
        if not poll(fabric, lambda: fabric.read(Register.STATUS) & Status.IDLE, _IDLE_TIMEOUT_S):
            raise IrispoleError("the grabber's writes to memory do not finish; only a reboot frees the bus")

    def _start(self) -> None:
        fabric, buffer = self._fabric, self._buffer
        slots = min(buffer.size_bytes // self._slot_bytes, registers.RING_SLOTS)
        if slots < MIN_SLOTS:
            raise IrispoleError(f"the frame buffer has room for {slots} frames, and {MIN_SLOTS} are needed")
        if self._settings.test_pattern:
            fabric.write(Register.CONTROL, Control.TEST_PATTERN)
        elif fabric.read(Register.LINK_ID) == _NO_LINK:
            # Not by default, or a working pole would accept such an update, and go blind.
            raise UsageError("this bitstream was built with no sensor: set sensor.test_pattern to true")
        else:
            sensor.start_sensor(fabric, load_description(self._settings.description_path), self._settings)
        for register, cycles in timing_cycles(self._settings, self._clock_hz).items():
            fabric.write(register, cycles)
        fabric.write(Register.RING_ADDRESS, buffer.address)
        fabric.write(Register.RING_GIVE, (1 << slots) - 1)
        fabric.write(Register.STROBE_FEED, registers.STROBE_KEY)
        fabric.write(Register.CONTROL, fabric.read(Register.CONTROL) | Control.RUN)

    def _wait_for_frame(self) -> bool:
        """False once closed. Only a reader that comes back for frames keeps the LED alive."""
        waits_left = round(self._settings.timeout_s / _WAIT_S)
        while not self._closed:
            self._fabric.write(Register.STROBE_FEED, registers.STROBE_KEY)
            if self._fabric.read(Register.STATUS) & Status.FRAME_READY:
                return True
            if not self._fabric.read(Register.CONTROL) & Control.RUN:
                raise IrispoleError("the fabric was reset while capturing")
            if waits_left == 0:
                raise IrispoleError(f"no frame for {self._settings.timeout_s:g} s: {self._diagnosis()}")
            self._fabric.wait_for_interrupt(_WAIT_S)
            waits_left -= 1
        return False

    def _take_frame(self) -> list[GrabbedFrame | LostFrame]:
        """The oldest queued frame, after the exposures that were lost before it."""
        read = self._fabric.read
        slot = read(Register.FRAME_SLOT)
        lost = (read(Register.FRAME_SEQUENCE) - self._next_index) % _WRAP
        damaged = (read(Register.FRAME_DAMAGED) - self._damaged) % _WRAP
        time_s = (read(Register.FRAME_TIME_HIGH) << 32 | read(Register.FRAME_TIME_LOW)) / self._clock_hz
        self._fabric.write(Register.FRAME_NEXT, 1)

        gap = lost_frames(self._next_index, lost, damaged, time_s, 1 / self._settings.frame_rate_fps)
        index = self._next_index + lost
        self._next_index = index + 1
        self._damaged += damaged

        height, width = self.shape
        offset = slot * self._slot_bytes
        thumbnail = self._buffer.rows(offset + height * width, height // SHRINK, width // SHRINK).copy()
        frame = GrabbedFrame(
            index, time_s, self.shape, thumbnail, self._buffer, offset, lambda: self._give(slot)
        )
        return [*gap, frame]

    def _give(self, slot: int) -> None:
        with self._giving:
            if not self._closed:  # or the ring may have a new owner
                self._fabric.write(Register.RING_GIVE, 1 << slot)

    def _read_counters(self) -> dict[str, int]:
        return {name: self._fabric.read(register) for name, register in _COUNTERS.items()}

    def _diagnosis(self) -> str:
        fault = None if self._settings.test_pattern else sensor.link_fault(self._fabric)
        counted = ", ".join(f"{name} {count}" for name, count in self.counters().items() if count)
        return fault or (f"the fabric counted {counted}" if counted else "none began to arrive")


def timing_cycles(settings: SensorSettings, clock_hz: int) -> dict[Register, int]:
    """The period begins with whichever of the strobe and the trigger comes first."""
    trigger_us, strobe_us = max(settings.strobe_lead_us, 0), max(-settings.strobe_lead_us, 0)
    times_us = {
        Register.PERIOD_CYCLES: 1e6 / settings.frame_rate_fps,
        Register.TRIGGER_ON_CYCLE: trigger_us,
        Register.TRIGGER_OFF_CYCLE: trigger_us + settings.exposure_us,
        Register.STROBE_ON_CYCLE: strobe_us,
        Register.STROBE_OFF_CYCLE: strobe_us + settings.strobe_us,
    }
    return {register: round(time_us * clock_hz / 1e6) for register, time_us in times_us.items()}


def _check_identity(fabric: Fabric) -> None:
    if (magic := fabric.read(Register.MAGIC)) != registers.MAGIC:
        raise IrispoleError(f"the fabric holds no irispole grabber: its first register reads {magic:#010x}")
    if (version := fabric.read(Register.VERSION)) != registers.VERSION:
        raise IrispoleError(
            f"the bitstream has version {version} of the grabber's registers, and this driver "
            f"needs {registers.VERSION}: install both from one build"
        )
