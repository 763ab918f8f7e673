"""Where the design's files are, and how the tools are run on them."""

import re
import subprocess
from pathlib import Path

from prepare_build import link_header

from irispole.hardware.description import load_description

ROOT = Path(__file__).resolve().parents[2]
RTL = ROOT / "vivado/rtl"
MODELS = ROOT / "vivado/tests/models"
SOURCES = sorted(RTL.glob("*.v"))
EXAMPLE_SENSOR = ROOT / "board/sensor.example.yaml"
EXAMPLE_PINS = ROOT / "board/pins.example.csv"


def edited_example(folder, **values):
    """A copy of the example description with other values for some keys."""
    text = EXAMPLE_SENSOR.read_text()
    for key, value in values.items():
        text, count = re.subn(rf"(?m)^( *{key}):.*(\n  - .*)*", rf"\1: {value}", text)
        assert count == 1
    (folder / "sensor.yaml").write_text(text)
    return folder / "sensor.yaml"


def filled_pins(folder):
    """The example table with made-up pins: A1, A2 and so on."""
    rows = EXAMPLE_PINS.read_text().splitlines(keepends=True)
    (folder / "pins.csv").write_text("".join(row.replace(",,", f",A{i},", 1) for i, row in enumerate(rows)))
    return folder / "pins.csv"


def include_dirs(folder, description=EXAMPLE_SENSOR):
    """Writes the description's header into `folder`, as a build does. None is no sensor."""
    (folder / "sensor_link.vh").write_text(link_header(description and load_description(description).link))
    return [RTL, folder]


def run(*command, **options):
    """What a tool printed, if it succeeded."""
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def verilator(folder, *options, description=EXAMPLE_SENSOR):
    includes = [f"-I{path}" for path in include_dirs(folder, description)]
    files = [MODELS / "primitives.vlt", MODELS / "primitives.v", *SOURCES]
    return run(
        "verilator", "--default-language", "1364-2005", "--top", "grabber", *includes, *options, *files
    )


def yosys(folder, script, read_options="", description=EXAMPLE_SENSOR):
    includes = " ".join(f"-I{path}" for path in include_dirs(folder, description))
    return run("yosys", "-q", "-f", f"verilog {read_options} {includes}", "-p", script, *SOURCES, cwd=folder)
