"""Commands for the fabric. They import heavy libraries only when they run."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

import click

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
def check_grabber(frames: int, config_file: Path | None = None, assignments: tuple[str, ...] = ()) -> None:
    """Capture frames, and report the link's margins, the frame rate and any loss.

    With `--set sensor.test_pattern=true` it needs no sensor, and checks pixels too.
    """
    # `config_file` and `assignments` come from the shared options that cli.py adds.
    from irispole.core.config import load_config
    from irispole.hardware.bring_up import check_capture
    from irispole.hardware.grabber import Grabber

    settings = load_config({}, config_file, assignments).sensor
    with closing(Grabber.open(settings)) as grabber:
        lines, problems = check_capture(grabber, frames, settings.test_pattern)
    click.echo("\n".join(lines))
    if problems:
        raise IrispoleError("; ".join(problems))
