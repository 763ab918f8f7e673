"""Commands for the fabric. They import heavy libraries only when they run."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from irispole.commands.common import configure, settings_options
from irispole.core.errors import IrispoleError


@click.command("load-fabric")
@click.argument("bitstream", type=click.Path(path_type=Path), required=False)
def load_fabric(bitstream: Path | None) -> None:
    """Program the FPGA with BITSTREAM, or the installed one, and add its devices to Linux."""
    from irispole.core.sensor_settings import FABRIC_FOLDER
    from irispole.hardware import loader

    bitstream = bitstream or FABRIC_FOLDER / "irispole.bit"
    loaded = loader.load_fabric(bitstream)
    click.echo(f"loaded {bitstream}" if loaded else "the fabric is already loaded; reboot to load it again")


@click.command("check-grabber")
@click.option(
    "--frames", type=click.IntRange(min=2), default=100, show_default=True, help="How many to take."
)
@settings_options
def check_grabber(frames: int, **settings: Any) -> None:
    """Capture frames, and report the link's margins, the frame rate and any loss.

    With `--set sensor.test_pattern=true` it needs no sensor, and checks pixels too.
    """
    from irispole.hardware.bring_up import check_capture
    from irispole.hardware.grabber import Grabber
    from irispole.wiring.platform import Platform

    sensor = configure(Platform, **settings).config.sensor  # the pole's own file, since this fires its LED
    with closing(Grabber.open(sensor)) as grabber:
        lines, problems = check_capture(grabber, frames, sensor.test_pattern)
    click.echo("\n".join(lines))
    if problems:
        raise IrispoleError("; ".join(problems))
