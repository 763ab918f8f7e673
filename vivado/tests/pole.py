"""A simulated pole for cocotb: the RTL between a sensor, a memory and the production driver.

The fabric is told that its clock runs at 150 kHz, so a simulated microsecond is the driver's
millisecond.
"""

import itertools
import logging
import os
import random
from pathlib import Path
from types import SimpleNamespace

import cocotb
import numpy as np
import wire
from cached_memory import ADDRESS, CachedMemory, slot_bytes
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, FallingEdge, First, RisingEdge, Timer
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiSlaveWrite, AxiWriteBus

from irispole.core.geometry import Window
from irispole.core.interfaces import LostFrame
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware.description import LANES, Expect, load_description
from irispole.hardware.grabber import Grabber
from irispole.hardware.registers import Control, Register
from irispole.vision.resample import box_filter

SHAPE = (64, 128)
PARAMETERS = {
    "HEIGHT": SHAPE[0],
    "WIDTH": SHAPE[1],
    "CLOCK_HZ": 150_000,
    "BUFFER_BEATS": 128,
    "BURST_BEATS": 2,
    "WATCH_CYCLES": 16,
}
SLOTS = 4
CYCLE_PS = 6666
SOFTWARE_CYCLES = 20  # after each write, so that the driver cannot rely on being quick


def driver_time(duration_s):
    return Timer(round(duration_s * PARAMETERS["CLOCK_HZ"]) * CYCLE_PS, "ps")


class Sensor:
    """Answers SPI, and sends a fresh random frame after each trigger."""

    def __init__(self, dut, description):
        self.dut, self.link, self.spi = dut, description.link, description.spi
        self.serial = cocotb.tops["serial_sensor"]
        self.rng = np.random.default_rng(random.getrandbits(32))
        self.registers = {s.address: s.value for s in description.steps if isinstance(s, Expect)}
        self.images = {}  # by frame index
        self.faults = {}  # by frame index: a function from the frame's lines to the words sent
        self.skew_ps = [int(skew) for skew in self.rng.permutation(LANES) * 104]  # all across one bit
        self.skew_bits = [0, 18, *self.rng.integers(0, 19, LANES - 2)]
        self.serial.clock_on.value = 1
        self.update_lanes()
        cocotb.start_soon(self._answer_spi())
        self._triggers = cocotb.start_soon(self._answer_triggers())

    def unplug(self):
        self.serial.clock_on.value = self.serial.idle.value = 0
        self._triggers.cancel()

    def update_lanes(self):
        self.serial.skew_ps.value = sum(skew << 16 * lane for lane, skew in enumerate(self.skew_ps))
        self.serial.idle.value = int.from_bytes(wire.idle(self.link, self.skew_bits).astype("<u2"), "little")

    async def _answer_triggers(self):
        while True:
            await RisingEdge(self.dut.trigger)
            index = int(self.dut.period_index.value)
            await FallingEdge(self.dut.trigger)
            image = wire.random_image(self.rng, SHAPE)
            image[1] = self.link.training  # pixels may look like any sync word
            image[2, :64] = np.repeat([self.link.line_end, self.link.frame_start] * 2, LANES)
            self.images[index] = wire.eight_bits(image)
            words = self.faults.pop(index, np.asarray)(wire.frame_lines(self.link, image))
            Path("wire.bin").unlink(missing_ok=True)  # the last one may still be playing
            wire.serialise(self.link, words, self.skew_bits).astype(">u2").tofile("wire.bin")
            self.serial.play.value = 1

    async def _answer_spi(self):
        dut, spi = self.dut, self.spi
        cpol, cpha = divmod(spi.mode, 2)
        leading, trailing = (FallingEdge, RisingEdge) if cpol else (RisingEdge, FallingEdge)
        flags = spi.write_flag | spi.read_flag
        dut.spi_miso.value = 0
        while True:
            await FallingEdge(dut.spi_cs_n)
            assert dut.sensor_reset_n.value == 1
            assert dut.spi_sclk.value == cpol
            word = 0
            for bit in reversed(range(spi.word_bits)):
                if cpha:
                    await leading(dut.spi_sclk)
                address = (word & ~flags) >> spi.address_shift
                dut.spi_miso.value = self.registers.get(address, 0) >> bit & 1 if bit < spi.value_bits else 1
                await (trailing if cpha else leading)(dut.spi_sclk)
                word |= int(dut.spi_mosi.value) << bit
                await Timer(2 * CYCLE_PS, "ps")
                assert dut.spi_mosi.value == word >> bit & 1, "no hold time"
                if not cpha:
                    await trailing(dut.spi_sclk)
            assert await First(RisingEdge(dut.spi_cs_n), leading(dut.spi_sclk)) is RisingEdge(dut.spi_cs_n)
            if word & flags == spi.write_flag:
                self.registers[address] = word & spi.max_value


class Memory(CachedMemory):
    """Behind both AXI ports. It notes each write to a slot that the fabric does not own."""

    def __init__(self, dut):
        super().__init__(SHAPE, SLOTS)
        self.fabric_slots = 0
        self.trespasses = []
        self.refusing = False
        target = SimpleNamespace(write=self._store)
        self.ports = [
            AxiSlaveWrite(AxiWriteBus.from_prefix(dut, name), dut.aclk, dut.aresetn, target, False)
            for name in ("m_axi_frame", "m_axi_thumb")
        ]

    async def _store(self, address, data):
        offset = address - ADDRESS
        if offset < 0 or not self.fabric_slots >> offset // slot_bytes(SHAPE) & 1:
            self.trespasses.append(hex(address))
        elif self.refusing:
            raise OSError("answered with SLVERR")
        else:
            self.ram[offset : offset + len(data)] = np.frombuffer(data, np.uint8)

    def hesitate(self, probability):
        """Random back-pressure on every channel."""
        for port in self.ports:
            for channel in (port.aw_channel, port.w_channel, port.b_channel):
                channel.set_pause_generator(random.random() < probability for _ in itertools.count())


class SimulatedFabric:
    """Stands in for the kernel's device. Its methods block the driver's thread while time passes."""

    def __init__(self, dut, memory):
        self._dut, self._memory = dut, memory
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.aclk, dut.aresetn, False)

    @resume
    async def read(self, register):
        value = await self.bus.read_dword(register)
        if register == Register.FRAME_SLOT:
            self._memory.fabric_slots &= ~(1 << value)
        return value

    @resume
    async def write(self, register, value):
        if register == Register.RING_GIVE:
            self._memory.fabric_slots |= value
        elif register == Register.RING_ADDRESS:  # a new owner: the last one's gifts have lapsed
            self._memory.fabric_slots = 0
        await self.bus.write_dword(register, int(value))
        await Timer(SOFTWARE_CYCLES * CYCLE_PS, "ps")

    @resume
    async def wait_for_interrupt(self, timeout_s):
        if not self._dut.irq.value:
            await First(RisingEdge(self._dut.irq), driver_time(timeout_s))
        return bool(self._dut.irq.value)

    @resume
    async def pause(self, duration_s):
        await driver_time(duration_s)

    def close(self):
        pass


class Pole:
    def __init__(self, dut):
        self.dut = dut
        self.description = os.environ["SENSOR_DESCRIPTION"]
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.sensor = Sensor(dut, load_description(Path(self.description)))
        self.memory = Memory(dut)
        self.fabric = SimulatedFabric(dut, self.memory)

    @classmethod
    async def power_up(cls, dut):
        dut.aresetn.value = 0
        dut.aclk_locked.value = 1
        Clock(dut.aclk, CYCLE_PS, "ps").start()
        await ClockCycles(dut.aclk, 4)
        pole = cls(dut)
        await pole.reset()
        return pole

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 16)
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 2)

    async def open(self, **changes):
        settings = SensorSettings(description=self.description, **changes)
        if settings.test_pattern:
            self.sensor.unplug()
        self.grabber = await bridge(Grabber)(settings, self.fabric, self.memory.open())
        self._exposures = iter(self.grabber)

    async def take(self):
        """The next frame, unreleased, and the reasons for those lost before it."""
        lost = []
        while isinstance(frame := await bridge(next)(self._exposures), LostFrame):
            lost.append(frame.reason)
        return frame, lost

    def check(self, frame, expected=None):
        expected = self.sensor.images[frame.index] if expected is None else expected
        np.testing.assert_array_equal(frame.crop(Window(0, 0, SHAPE[1], SHAPE[0])), expected)
        np.testing.assert_array_equal(frame.thumbnail, box_filter(expected, 16))
        assert self.memory.trespasses == []

    async def expect(self, index, lost=()):
        """Checks and releases the next frame."""
        frame, reasons = await self.take()
        assert (frame.index, reasons) == (index, list(lost))
        self.check(frame)
        await bridge(frame.release)()
        return frame

    async def faults(self):
        """The counters that have moved, apart from deliveries."""
        counters = await bridge(self.grabber.counters)()
        return {name: count for name, count in counters.items() if count and name != "delivered"}

    async def mid_frame(self):
        await RisingEdge(self.dut.start)
        await ClockCycles(self.dut.aclk, 500)

    async def is_stopped(self):
        return not await self.fabric.bus.read_dword(Register.CONTROL) & Control.RUN
