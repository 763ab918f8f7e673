"""`detectd`, `segmentd` and `doord`, as systemd runs them."""

from __future__ import annotations

import sys
from typing import Any

import click

from irispole.commands.common import complain, lens_option, open_platform, pipeline_options

NO_DOOR_STATUS = 72  # its unit takes this for success, and does not restart it


@click.command()
@pipeline_options
def detectd(**settings: Any) -> None:
    """The first daemon: from the camera to sharp eyes."""
    platform = open_platform(**settings)
    from irispole.wiring.live import run_detectd

    run_detectd(platform)


@click.command()
@lens_option
@pipeline_options
def segmentd(**settings: Any) -> None:
    """The second daemon: from sharp eyes to the matcher."""
    platform = open_platform(**settings)
    from irispole.wiring.live import run_segmentd

    run_segmentd(platform)


@click.command()
@pipeline_options
def doord(**settings: Any) -> None:
    """The third daemon, on a pole that decides: from templates to a card read at the door's panel."""
    platform = open_platform(**settings)
    if not platform.config.door.port:
        complain("door.port is not set, so this pole decides nothing")
        sys.exit(NO_DOOR_STATUS)
    from irispole.wiring.live import run_doord

    run_doord(platform)
