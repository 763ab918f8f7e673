"""The production driver against the RTL, while all goes well."""

import cocotb
import numpy as np
import pytest
from cached_memory import slot_bytes
from cocotb.simtime import get_sim_time
from cocotb.task import bridge
from cocotb.triggers import FallingEdge, First, RisingEdge, Timer
from generate_registers import described_registers
from pole import CYCLE_PS, SHAPE, Pole, driver_time

from irispole.core.geometry import Window
from irispole.hardware import registers
from irispole.hardware.bring_up import expected_pattern
from irispole.hardware.registers import Register

TAP_PS = 4


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def frames_are_exact_from_skewed_lanes_under_back_pressure(dut):
    pole = await Pole.power_up(dut)
    pole.memory.hesitate(0.3)
    await pole.open(gain=2.5, exposure_us=800.0)
    assert pole.sensor.registers == {0x00: 0x1234, 0x02: 1, 0x10: 160, 0x11: 24}

    # The clock's edges leave with the data's, which then jitter by up to 200 ps.
    bit_ps = int(pole.sensor.serial.BIT_PS.value)
    for lane, eye in enumerate(await bridge(pole.grabber.lane_margins)()):
        assert dut.link.phy.lanes[lane].delay.CNTVALUEOUT.value == eye.delay_taps
        late_ps = (pole.sensor.skew_ps[lane] + TAP_PS * eye.delay_taps) % bit_ps
        assert 350 < late_ps < bit_ps - 200 - 350, f"lane {lane} is sampled near an edge"

    times_s = [(await pole.expect(index)).time_s for index in range(5)]
    np.testing.assert_allclose(np.diff(times_s), 1 / 47, rtol=1e-3)
    assert await pole.faults() == {}


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def the_test_pattern_needs_no_sensor_and_gives_no_light(dut):
    pole = await Pole.power_up(dut)
    pole.memory.hesitate(0.5)
    pins_rose = cocotb.start_soon(First(RisingEdge(dut.strobe), RisingEdge(dut.trigger)))
    await pole.open(test_pattern=True)
    for index in range(3):
        frame, lost = await pole.take()
        assert (frame.index, lost) == (index, [])
        pole.check(frame, expected_pattern(SHAPE, index))
    assert not pins_rose.done()


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def only_the_rows_that_are_read_are_invalidated(dut):
    pole = await Pole.power_up(dut)
    await pole.open(test_pattern=True)
    await pole.take()
    pole.memory.invalidated.clear()
    frame, _ = await pole.take()
    window = Window(30, 7, 50, 19)
    np.testing.assert_array_equal(frame.crop(window), window.of(expected_pattern(SHAPE, 1)))
    (thumbnail_at, thumbnail_bytes), crop = pole.memory.invalidated
    slot_at = thumbnail_at - SHAPE[0] * SHAPE[1]
    assert (slot_at % slot_bytes(SHAPE), thumbnail_bytes) == (0, frame.thumbnail.size)
    assert crop == (slot_at + 7 * SHAPE[1], 12 * SHAPE[1])


async def _pulse_cycles(pin):
    await RisingEdge(pin)
    rose_ps = get_sim_time("ps")
    await FallingEdge(pin)
    return round(rose_ps / CYCLE_PS), round(get_sim_time("ps") / CYCLE_PS)


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def the_strobe_follows_the_settings_until_software_stops_reading(dut):
    pole = await Pole.power_up(dut)
    pulses = [cocotb.start_soon(_pulse_cycles(pin)) for pin in (dut.trigger, dut.strobe)]
    await pole.open(strobe_lead_us=100.0, strobe_us=1200.0)
    (trigger_on, trigger_off), (strobe_on, strobe_off) = [await pulse for pulse in pulses]
    assert (trigger_off - trigger_on, strobe_off - strobe_on) == (150, 180)
    assert trigger_on - strobe_on == pytest.approx(15, abs=1)

    # A clock that stops in mid-pulse.
    await RisingEdge(dut.strobe)
    dut.aclk_locked.value = 0
    await Timer(1, "ps")
    assert dut.strobe.value == 0
    await FallingEdge(dut.trigger)
    dut.aclk_locked.value = 1

    # That cancelled the feed. A wrong key does not restore it, and a reader does.
    await pole.fabric.bus.write_dword(Register.STROBE_FEED, 0xFFFFFFFF)
    light = cocotb.start_soon(_pulse_cycles(dut.strobe))
    await driver_time(0.025)
    assert not light.done()
    assert await pole.faults() == {"strobe_limited": 2}
    await pole.expect(0)
    await light

    await bridge(pole.grabber.close)()
    assert await pole.is_stopped()
    assert dut.sensor_reset_n.value == 0


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def registers_are_as_described(dut):
    bus = (await Pole.power_up(dut)).fabric.bus
    settings = [r for r in described_registers() if r.has_sw_readable and r.has_sw_writable]
    assert len(settings) > 10
    for register in settings:
        mask = (2 << register.fields()[-1].msb) - 1
        assert await bus.read_dword(register.absolute_address) == 0, register.inst_name
        await bus.write_dword(register.absolute_address, 0xFFFFFFFF)
        assert await bus.read_dword(register.absolute_address) == mask, register.inst_name
    for register in Register:
        if hasattr(registers, register.name):
            assert await bus.read_dword(register) == getattr(registers, register.name)
