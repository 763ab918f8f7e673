"""`live`."""

from __future__ import annotations

import signal
from contextlib import suppress
from typing import Any

import click

from irispole.commands.common import lens_option, open_platform, pipeline_options
from irispole.core.errors import UsageError


@click.command()
@lens_option
@pipeline_options
def live(**settings: Any) -> None:
    """Run the pole's daemons on this PC, with a GenICam or V4L2 camera, until Ctrl-C.

    Give `status`, `monitor` and `record` the same --config. docs/cameras.md has an example.
    """
    platform = open_platform(**settings)
    from irispole.core.files import private_folder
    from irispole.core.sensor_settings import GRABBER
    from irispole.wiring.live import mains
    from irispole.wiring.together import Together
    from irispole_sim.pc import NO_GRABBER

    if platform.config.sensor.camera == GRABBER:
        raise UsageError(NO_GRABBER)
    platform.check_models()
    for key, folder in (("run_folder", platform.config.pole.run), ("data_folder", platform.config.pole.data)):
        try:
            private_folder(folder)
        except OSError as error:
            raise UsageError(
                f"cannot make {folder}: {error.strerror}; set pole.{key} to one of yours"
            ) from None

    daemons = Together(platform, mains(platform.config))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            daemons.wait()
    finally:
        daemons.stop()
