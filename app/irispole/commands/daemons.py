"""`detectd` and `segmentd`, as systemd runs them."""

from __future__ import annotations

from typing import Any

import click

from irispole.commands.common import lens_option, open_platform, pipeline_options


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
