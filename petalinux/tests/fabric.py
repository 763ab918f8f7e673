"""The grabber's RTL, compiled with small frames, as a device of an emulated machine.

It writes frames straight into the guest's RAM, and its registers are mirrored in one page of it. Its time
stands still while a frame waits, so a slow guest loses none. Run as a script, this compiles it.
"""

import ctypes
import select
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import wire
from design import EXAMPLE_SENSOR, MODELS, verilator

from irispole.hardware.description import LANES, load_description
from irispole.hardware.registers import Control, Register, Status

SHAPE = (64, 128)
CLOCK_HZ = 150_000
RAM_ADDRESS, REGISTERS_ADDRESS = 0x4000_0000, 0x8000_0000
SENSOR_IMAGE = wire.random_image(np.random.default_rng(1), SHAPE)

_PARAMETERS = {
    "HEIGHT": SHAPE[0],
    "WIDTH": SHAPE[1],
    "CLOCK_HZ": CLOCK_HZ,
    "BUFFER_BEATS": 128,
    "BURST_BEATS": 2,
    "WATCH_CYCLES": 16,
}
_STEP_S = 0.02
_SETTLE_CYCLES = 100
_MOST_SETTLING_STEPS = 1000
# The guest may be storing to the others.
_MIRRORED = [
    register
    for register in Register
    if register.name.startswith(("FRAME_", "COUNT_", "LANES_")) and register != Register.FRAME_NEXT
]


class Fabric:
    def __init__(self, library, ram, with_sensor):
        self._model = ctypes.CDLL(str(library))
        self._page = ram[REGISTERS_ADDRESS - RAM_ADDRESS :].view(np.uint32)
        self._lock = threading.Lock()
        sensor = None, None, 0
        if with_sensor:
            link, no_skew = load_description(EXAMPLE_SENSOR).link, [0] * LANES
            self._idle = wire.idle(link, no_skew)
            self._frame = wire.serialise(link, wire.frame_lines(link, SENSOR_IMAGE), no_skew)
            sensor = self._idle.ctypes, self._frame.ctypes, self._frame.size
        self._model.power_up(ram.ctypes, RAM_ADDRESS, ctypes.c_uint32(ram.size), 0, *sensor)
        self._mirror(Register)

    def serve(self, trap, set_interrupt):
        """Answers trap_registers.c until the machine has gone."""
        while True:
            stored = select.select([trap], [], [], _STEP_S)[0]
            if stored and not (offset := trap.recv(1)):
                return
            with self._lock:
                if stored:
                    self._write(offset[0])
                elif self._read(Register.CONTROL) & Control.RUN:
                    self._model.run(round(_STEP_S * CLOCK_HZ), True)
                self._mirror([*_MIRRORED, Register.STATUS])  # last, as it says that the others are ready
                set_interrupt(bool(self._page[Register.STATUS // 4] & Status.FRAME_READY))
            if stored:
                trap.send(offset)

    def read(self, register):
        with self._lock:
            return self._read(register)

    @contextmanager
    def claiming(self, **values):
        """Meanwhile those registers read as another bitstream's would."""
        for name, value in values.items():
            self._page[Register[name] // 4] = value
        yield
        with self._lock:
            self._mirror(Register[name] for name in values)

    def lit_cycles_during(self, duration_s):
        """Lets that much of its time pass, whatever the guest does."""
        with self._lock:
            before = self._model.lit_cycles()
            self._model.run(round(duration_s * CLOCK_HZ), False)
            return self._model.lit_cycles() - before

    def _read(self, register):
        return self._model.read_register(register) % 2**32

    def _write(self, register):
        """And finishes what the write began, since the guest's patience runs on another clock."""
        self._model.write_register(register, ctypes.c_uint32(self._page[register // 4]))
        for _ in range(_MOST_SETTLING_STEPS):
            control, status = self._read(Register.CONTROL), self._read(Register.STATUS)
            draining = not control & Control.RUN and not status & Status.IDLE
            training = control & Control.LINK_ON and not status & Status.LINK_LOCKED
            if not (draining or training or status & Status.SPI_BUSY):
                return
            self._model.run(_SETTLE_CYCLES, False)

    def _mirror(self, registers):
        for register in registers:
            self._page[register // 4] = self._read(register)


if __name__ == "__main__":
    library = Path(sys.argv[1]).absolute()
    library.parent.mkdir(parents=True, exist_ok=True)
    verilator(
        library.parent,
        *(f"-G{name}={value}" for name, value in _PARAMETERS.items()),
        *("--cc", "--exe", "--build", "-O3", "-MAKEFLAGS", "OPT_FAST=-O1", "--Mdir", library.parent),
        *("-CFLAGS", "-fPIC", "-LDFLAGS", "-shared", "-o", library, MODELS / "full_size.cpp"),
    )
