"""The sensor description: all that the integrator copies from the sensor's datasheet."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import yaml

from irispole.core.errors import UsageError
from irispole.core.schema import InvalidError, between, checked
from irispole.core.settings import Settings
from irispole.core.text import Loader, parse_yaml, read_text

FORMAT = 1
LANES = 16
WORD_BITS = 10
SYNC_WORDS = ("training", "frame_start", "line_start", "line_end", "frame_end")
_NUMBER_FORMS = "26, 0x1A or 0b11010"
_MOST_BYTES = 2**20  # a start-up table may have thousands of rows

_Word = Annotated[int, between(0, (1 << WORD_BITS) - 1)]
_Lanes = tuple[Annotated[int, between(0, LANES - 1)], ...]
_Factor = Annotated[float, between(-1e9, 1e9)]


class Link(Settings, frozen=True):
    lane_rate_mbps: Annotated[float, between(100, 1250)]
    msb_first: bool
    training: _Word
    frame_start: _Word
    line_start: _Word
    line_end: _Word
    frame_end: _Word
    lane_order: _Lanes
    inverted_lanes: _Lanes

    def __post_init__(self) -> None:
        bits = f"{self.training:0{WORD_BITS}b}"
        if bits in (bits + bits)[1:-1]:
            raise ValueError("training reads the same when shifted, so it cannot mark word boundaries")
        for word in SYNC_WORDS[1:]:
            if getattr(self, word) == self.training:
                raise ValueError(f"{word} must differ from the training word")
        if self.frame_start == self.line_start:
            raise ValueError("frame_start must differ from line_start")
        if sorted(self.lane_order) != list(range(LANES)):
            raise ValueError(f"lane_order must hold each of 0 to {LANES - 1} once")
        # The order in which they are listed must not change the checksum.
        msgspec.structs.force_setattr(self, "inverted_lanes", tuple(sorted(set(self.inverted_lanes))))

    @property
    def checksum(self) -> int:
        """A bitstream carries this, so that the driver can tell which link it was built for."""
        return zlib.crc32(repr(msgspec.structs.astuple(self)).encode())


class Spi(Settings, frozen=True):
    clock_hz: Annotated[int, between(10_000, 18_000_000)]
    mode: Annotated[int, between(0, 3)]
    word_bits: Annotated[int, between(2, 32)]
    value_bits: int
    address_shift: int
    write_flag: int
    read_flag: int

    def __post_init__(self) -> None:
        _require("value_bits", self.value_bits, 1, self.word_bits - 1)
        _require("address_shift", self.address_shift, self.value_bits, self.word_bits - 1)
        for key, flag in (("write_flag", self.write_flag), ("read_flag", self.read_flag)):
            _require(key, flag, 0, (1 << self.word_bits) - 1)
            if flag & self.max_value:
                raise ValueError(f"{key} overlaps the value's bits")

    @property
    def max_value(self) -> int:
        return (1 << self.value_bits) - 1

    def check_address(self, key: str, address: int) -> None:
        _require(key, address, 0, (1 << (self.word_bits - self.address_shift)) - 1)
        if (address << self.address_shift) & (self.write_flag | self.read_flag):
            raise ValueError(f"{key} overlaps the read or write flag")


@dataclass(frozen=True)
class Write:
    address: int
    value: int


@dataclass(frozen=True)
class Expect:
    address: int
    value: int


@dataclass(frozen=True)
class Wait:
    duration_ms: float


class _StartupRow(Settings, frozen=True):
    write: int | None = None
    expect: int | None = None
    value: int | None = None
    wait_ms: Annotated[float, between(0, 5000)] | None = None

    def __post_init__(self) -> None:
        self.step()

    def step(self) -> Write | Expect | Wait:
        match self.write, self.expect, self.value, self.wait_ms:
            case int(address), None, int(value), None:
                return Write(address, value)
            case None, int(address), int(value), None:
                return Expect(address, value)
            case None, None, None, float(wait_ms):
                return Wait(wait_ms)
        raise ValueError("a step holds write and value, expect and value, or wait_ms alone")


class ScaledRegister(Settings, frozen=True):
    """It holds `offset + scale * setting`."""

    address: int
    scale: _Factor
    offset: _Factor
    max: int


class Controls(Settings, frozen=True, kw_only=True):
    """Each is named after its setting. Exposure may follow the trigger, but gain has no other way in."""

    exposure_us: ScaledRegister | None = None
    gain: ScaledRegister

    def items(self) -> list[tuple[str, ScaledRegister]]:
        return [(name, register) for name, register in msgspec.structs.asdict(self).items() if register]


class SensorDescription(Settings, frozen=True):
    format: int
    assumed: bool
    link: Link
    spi: Spi
    startup: tuple[_StartupRow, ...]
    controls: Controls

    def __post_init__(self) -> None:
        """Every register and value must fit a transfer."""
        for number, step in enumerate(self.steps):
            if not isinstance(step, Wait):
                verb = "write" if isinstance(step, Write) else "expect"
                self.spi.check_address(f"startup[{number}].{verb}", step.address)
                _require(f"startup[{number}].value", step.value, 0, self.spi.max_value)
        for name, register in self.controls.items():
            self.spi.check_address(f"controls.{name}.address", register.address)
            _require(f"controls.{name}.max", register.max, 0, self.spi.max_value)

    @property
    def steps(self) -> tuple[Write | Expect | Wait, ...]:
        return tuple(row.step() for row in self.startup)


def _require(key: str, value: int, low: int, high: int) -> None:
    """For a limit that depends on another key."""
    if not low <= value <= high:
        raise ValueError(f"{key} must be between {low} and {high}, not {value}")


class _DatasheetLoader(Loader):
    """YAML takes 0X1A, 0o32 and any number in quotes for text."""

    def construct_number_or_text(self, node: yaml.ScalarNode) -> int | str:
        try:
            return int(node.value, 0)
        except ValueError:
            return str(node.value)


_DatasheetLoader.add_constructor("tag:yaml.org,2002:str", _DatasheetLoader.construct_number_or_text)


def load_description(path: Path) -> SensorDescription:
    text = read_text(path, _MOST_BYTES)
    for number, line in enumerate(text.splitlines(), 1):
        # A datasheet means binary or hexadecimal by 010, and YAML would read it as octal.
        if padded := re.search(r"[:,\[-]\s*(0\d+)\b", line.partition("#")[0]):
            raise UsageError(f"{path}, line {number}: {padded[1]} is ambiguous; write {_NUMBER_FORMS}")
    data = parse_yaml(text, str(path), _DatasheetLoader)
    if isinstance(data, dict) and (found := data.get("format", "missing")) != FORMAT:
        raise UsageError(f"{path}: format is {found}; this version reads format {FORMAT}")
    try:
        return checked(data, SensorDescription, by_hand=True)
    except InvalidError as error:
        hint = f"; write it like {_NUMBER_FORMS}" if "whole number" in str(error) else ""
        raise UsageError(f"{path}: {error}{hint}") from None
