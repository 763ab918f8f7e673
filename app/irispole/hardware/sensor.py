"""Starts the sensor over SPI and trains its link, as the sensor description directs."""

from __future__ import annotations

import math
from typing import NamedTuple

from irispole.core.errors import IrispoleError, UsageError
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware.description import LANES, Expect, SensorDescription, Spi, Wait, Write
from irispole.hardware.devices import Fabric, poll
from irispole.hardware.registers import Control, Register, Status

_RESET_S = 0.001
_SPI_TIMEOUT_S = 0.02
_LOCK_TIMEOUT_S = 0.25  # training takes about a millisecond; the rest is for the sensor's PLL
_MIN_SPI_HALF_CYCLES = 4


class LaneMargin(NamedTuple):
    width_taps: int
    delay_taps: int


def start_sensor(fabric: Fabric, description: SensorDescription, settings: SensorSettings) -> None:
    """Takes the sensor from reset to idle, with the link locked."""
    if fabric.read(Register.LINK_ID) != description.link.checksum:
        raise UsageError(
            f"the bitstream was built for another `link` section than that of {settings.description_path}"
        )
    steps = [*description.steps, *control_writes(description, settings)]
    spi = description.spi
    half_cycles = math.ceil(fabric.read(Register.CLOCK_HZ) / spi.clock_hz / 2)
    fabric.write(Register.SPI_HALF_CYCLES, max(half_cycles, _MIN_SPI_HALF_CYCLES))
    fabric.write(Register.SPI_MODE, spi.mode)
    fabric.write(Register.SPI_BITS, spi.word_bits)
    fabric.pause(_RESET_S)
    fabric.write(Register.CONTROL, Control.SENSOR_ON)
    for step in steps:
        _perform(fabric, spi, step)
    fabric.write(Register.CONTROL, Control.SENSOR_ON | Control.LINK_ON)
    if not poll(fabric, lambda: fabric.read(Register.STATUS) & Status.LINK_LOCKED, _LOCK_TIMEOUT_S):
        raise IrispoleError(link_fault(fabric) or "the sensor's link locked too late")


def control_writes(description: SensorDescription, settings: SensorSettings) -> list[Write]:
    writes = []
    for name, register in description.controls.items():
        setting = getattr(settings, name)
        value = round(register.offset + register.scale * setting)
        if not 0 <= value <= register.max:
            raise UsageError(
                f"sensor.{name} of {setting:g} is beyond this sensor: its register would need {value}, "
                f"and takes 0 to {register.max}"
            )
        writes.append(Write(register.address, value))
    return writes


def link_fault(fabric: Fabric) -> str | None:
    """Why the link is not locked, if it is not."""
    status = fabric.read(Register.STATUS)
    if status & Status.LINK_LOCKED:
        return None
    if not status & Status.LINK_CLOCK:
        return "the sensor sends no clock: check its power, its cable and the start-up table"
    trained = fabric.read(Register.LANES_TRAINED)
    failed = ", ".join(str(lane) for lane in range(LANES) if not trained >> lane & 1)
    return f"the sensor's link does not lock; lanes without the training word: {failed or 'none just now'}"


def lane_margins(fabric: Fabric) -> list[LaneMargin]:
    """What training found, lane by lane."""
    eyes = []
    for lane in range(LANES):
        fabric.write(Register.LANE_SELECT, lane)
        fabric.read(Register.LANE_SELECT)  # gives the answer time to cross clocks
        eyes.append(LaneMargin(fabric.read(Register.LANE_EYE_TAPS), fabric.read(Register.LANE_DELAY_TAPS)))
    return eyes


def _perform(fabric: Fabric, spi: Spi, step: Write | Expect | Wait) -> None:
    if isinstance(step, Wait):
        fabric.pause(step.duration_ms / 1000)
    elif isinstance(step, Write):
        _transfer(fabric, spi, spi.write_flag | step.address << spi.address_shift | step.value)
    elif (value := _transfer(fabric, spi, spi.read_flag | step.address << spi.address_shift)) != step.value:
        raise IrispoleError(
            f"the sensor's register {step.address:#x} reads {value:#x}, not {step.value:#x}: "
            "check its power, the SPI wiring and the description's `spi` section"
        )


def _transfer(fabric: Fabric, spi: Spi, word: int) -> int:
    fabric.write(Register.SPI_SEND, word << 32 - spi.word_bits)
    if not poll(fabric, lambda: not fabric.read(Register.STATUS) & Status.SPI_BUSY, _SPI_TIMEOUT_S):
        raise IrispoleError("the fabric did not finish an SPI transfer")
    return fabric.read(Register.SPI_RECEIVED) & spi.max_value
