from pathlib import Path

import pytest

from irispole.core.errors import UsageError
from irispole.core.sensor_settings import SensorSettings
from irispole.hardware.description import Expect, Wait, Write, load_description
from irispole.hardware.sensor import control_writes

EXAMPLE = Path(__file__).parents[3] / "board/sensor.example.yaml"


def edited(folder, old, new):
    text = EXAMPLE.read_text()
    assert old in text
    (folder / "sensor.yaml").write_text(text.replace(old, new))
    return load_description(folder / "sensor.yaml")


def test_the_example_is_marked_as_assumed():
    description = load_description(EXAMPLE)
    assert description.assumed
    assert description.link.training == 0x3A6
    assert description.steps == (Wait(1), Expect(0, 0x1234), Write(2, 1))


def test_windows_saves_the_same_description(tmp_path):
    (tmp_path / "sensor.yaml").write_bytes(EXAMPLE.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_description(tmp_path / "sensor.yaml") == load_description(EXAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("0x3A6", "0b1110100110", True),
        ("0x3A6", "'0x3A6'", True),
        ("0x3A6", "0X3a6", True),
        ("[5]", "[5, 5]", True),
        ("600", "600.0", True),
        ("mode: 0", "mode: 1", True),
        ("0x3A6", "0x3A7", False),
        ("[5]", "[]", False),
        ("[0, 2,", "[2, 0,", False),
    ],
)
def test_the_checksum_follows_only_what_is_built_in(tmp_path, old, new, same):
    assert (edited(tmp_path, old, new).link.checksum == load_description(EXAMPLE).link.checksum) == same


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 2", "format is 2; this version reads format 1"),
        ("assumed: true", "", "assumed is missing"),
        ("assumed: true", "assumed: maybe", "assumed must be true or false"),
        ("msb_first", "msb_frist", "unknown key link.msb_frist"),
        ("0x3A6", "0x400", "link.training must be between 0 and 1023"),
        ("0x3A6", "3A6", "link.training must be a whole number, not '3A6'.*26, 0x1A or 0b11010"),
        ("0x3A6", "0b1100011000", "cannot mark word boundaries"),
        ("0x0001", "0010", "0010 is ambiguous"),
        ("0x12A", "0x3A6", "link: line_end must differ from the training word"),
        ("0x0AA", "0x2AA", "link: frame_start must differ from line_start"),
        ("[0, 2,", "[2, 2,", "must hold each of 0 to 15 once"),
        ("[5]", "5", "link.inverted_lanes must be a list"),
        ("600", "2000", "link.lane_rate_mbps must be between 100 and 1250"),
        ("0x800000", "0x800001", "spi: write_flag overlaps the value's bits"),
        ("write: 0x02", "write: 0x82", r"startup\[2\].write overlaps the read or write flag"),
        ("0x0001", "0x10000", r"startup\[2\].value must be between 0 and 65535"),
        ("wait_ms: 1", "write: 1", r"startup\[0\]: a step holds write and value"),
        ("  gain:", "  #", "controls.gain is missing"),
    ],
)
def test_a_bad_description_is_explained(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=message):
        edited(tmp_path, old, new)


def test_settings_are_scaled_into_registers():
    description = load_description(EXAMPLE)
    assert control_writes(description, SensorSettings(gain=2.0)) == [Write(0x10, 200), Write(0x11, 16)]
    with pytest.raises(UsageError, match=r"sensor\.gain of 20 is beyond this sensor"):
        control_writes(description, SensorSettings(gain=20.0))
