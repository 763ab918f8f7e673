"""Turns the integrator's sensor description and pin table into Vivado's inputs."""

from __future__ import annotations

import csv
import re
import sys
from pathlib import Path
from typing import NamedTuple

import click

from irispole.core.errors import UsageError
from irispole.hardware.description import LANES, SYNC_WORDS, Link, load_description

# A pair is placed by its positive pin.
PAIRS = ["lane_clock_p", *(f"lane_p[{lane}]" for lane in range(LANES))]
SINGLES = ["sensor_reset_n", "trigger", "strobe", "spi_sclk", "spi_mosi", "spi_cs_n", "spi_miso"]
COLUMNS = ["port", "pin", "iostandard"]
LINK_MACROS = ["ID", "MSB_FIRST", *map(str.upper, SYNC_WORDS), "LANE_ORDER", "INVERTED_LANES"]


class Pin(NamedTuple):
    name: str
    iostandard: str


def link_header(link: Link | None) -> str:
    """With no link, the receiver is left out, but its source must still parse."""
    values = _link_values(link) if link else dict.fromkeys(LINK_MACROS, "0")
    defines = "".join(f"`define LINK_{name} {value}\n" for name, value in values.items())
    absent = "" if link else "`define NO_SENSOR\n"
    return f"// Generated from the sensor description.\n`ifndef LINK_ID\n{defines}{absent}`endif\n"


def _link_values(link: Link) -> dict[str, str]:
    return {
        "ID": f"32'h{link.checksum:08X}",
        "MSB_FIRST": f"1'b{link.msb_first:d}",
        **{word.upper(): f"10'h{getattr(link, word):03X}" for word in SYNC_WORDS},
        "LANE_ORDER": "64'h" + "".join(f"{pixel:X}" for pixel in reversed(link.lane_order)),
        "INVERTED_LANES": f"16'h{sum(1 << lane for lane in link.inverted_lanes):04X}",
    }


def read_pins(path: Path) -> dict[str, Pin]:
    try:
        # Only notes can hold anything but ASCII, and they are ignored.
        return _pins(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(keepends=True))
    except OSError as error:
        raise UsageError(f"cannot read the pin table {path}: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise UsageError(f"{path}: {error}") from None


def _rows(lines: list[str]) -> list[tuple[int, list[str]]]:
    """The line number and our three cells, for each row below the header."""
    for delimiter in ",;\t":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            header = [cell.strip().lower() for cell in cells]
            if set(COLUMNS) <= set(header):
                named = ((reader.line_num, dict(zip(header, row, strict=False))) for row in reader)
                return [(line, [row.get(column, "").strip() for column in COLUMNS]) for line, row in named]
    raise ValueError(f"no row names the columns {', '.join(COLUMNS)}; save the table as CSV in UTF-8")


def _pins(lines: list[str]) -> dict[str, Pin]:
    pins: dict[str, Pin] = {}
    for line, (port, name, iostandard) in _rows(lines):
        port, pin = port.lower(), Pin(name.upper(), iostandard.upper())
        if not any((port, *pin)) or port.startswith("#"):
            continue
        if port not in PAIRS + SINGLES:
            raise ValueError(f"line {line}: there is no port {port!r}; board/pins.example.csv lists them")
        if port in pins:
            raise ValueError(f"line {line}: {port} is listed twice")
        if not re.fullmatch(r"[A-Z]{1,2}[1-9][0-9]?", pin.name):
            raise ValueError(f"line {line}: {port} needs a package pin such as AB12, not {name!r}")
        if users := [other for other in pins if pins[other].name == pin.name]:
            raise ValueError(f"line {line}: {pin.name} is already used by {users[0]}")
        allowed, example = ("(SUB_)?LVDS", "LVDS") if port in PAIRS else ("LVCMOS[0-9]{2}", "LVCMOS18")
        if not re.fullmatch(allowed, pin.iostandard):
            raise ValueError(f"line {line}: {port} needs an iostandard such as {example}, not {iostandard!r}")
        pins[port] = pin
    if missing := [port for port in PAIRS + SINGLES if port not in pins]:
        raise ValueError(f"there is no row for {', '.join(missing)}")
    return pins


def carrier_constraints(pins: dict[str, Pin], link: Link) -> str:
    lines = ["# Generated from the pin table and the sensor description."]
    for port in PAIRS + SINGLES:
        termination = " DIFF_TERM_ADV TERM_100" if port in PAIRS else ""
        properties = f"PACKAGE_PIN {pins[port].name} IOSTANDARD {pins[port].iostandard}{termination}"
        lines.append(f"set_property -dict {{{properties}}} [get_ports {{{port}}}]")
    period_ns = 2000 / link.lane_rate_mbps  # a bit on each edge
    lines.append(f"create_clock -name lane_clock -period {period_ns:.3f} [get_ports lane_clock_p]")
    return "\n".join([*lines, ""])


def prepare(sensor: Path, pin_table: Path, out: Path) -> None:
    description = load_description(sensor)
    if description.assumed:
        raise UsageError(
            f"{sensor} is marked `assumed: true`, so its values are not a real sensor's. "
            "Fill in a copy from the datasheet, then set `assumed: false`; or build with NO_SENSOR=1."
        )
    constraints = carrier_constraints(read_pins(pin_table), description.link)
    out.mkdir(parents=True, exist_ok=True)
    (out / "sensor_link.vh").write_text(link_header(description.link))
    (out / "carrier.xdc").write_text(constraints)
    (out / "sensor.yaml").write_bytes(sensor.read_bytes())


def prepare_without_sensor(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / "sensor_link.vh").write_text(link_header(None))
    for name in ("carrier.xdc", "sensor.yaml"):
        (out / name).unlink(missing_ok=True)


@click.command(help=__doc__)
@click.option("--no-sensor", is_flag=True, help="Read neither file: the test pattern is the only source.")
@click.argument("sensor", type=Path)
@click.argument("pin_table", type=Path)
@click.argument("out", type=Path)
def main(no_sensor: bool, sensor: Path, pin_table: Path, out: Path) -> None:
    try:
        if no_sensor:
            prepare_without_sensor(out)
        else:
            prepare(sensor, pin_table, out)
    except UsageError as error:
        click.echo(error, err=True)
        sys.exit(error.exit_status)


if __name__ == "__main__":
    main()
