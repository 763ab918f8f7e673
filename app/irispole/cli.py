"""The pole's command line. The PC's extends it."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

import click

from irispole.commands import daemons, door, monitor, operate, replay
from irispole.commands.common import INTERRUPTED_STATUS, complain
from irispole.commands.fabric import check_grabber, load_fabric
from irispole.core.errors import IrispoleError

# Libraries read these as they load. Each daemon has one core, and names bad input in its own words.
_LIBRARY_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENCV_IO_MAX_IMAGE_PIXELS": str(2**27),
    "OPENCV_LOG_LEVEL": "OFF",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for name, value in _LIBRARY_SETTINGS.items():
            os.environ.setdefault(name, value)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name is printed as the bytes that it is
            sys.stdout.reconfigure(errors="surrogateescape")
        try:
            return super().invoke(ctx)
        except IrispoleError as error:
            complain(error)
            sys.exit(error.exit_status)
        except BrokenPipeError:  # as after `| head`; click ends quietly
            raise
        except OSError as error:
            complain(error)
            sys.exit(1)
        except MemoryError:
            complain("out of memory; try a smaller input")
            sys.exit(1)
        except KeyboardInterrupt:
            complain("interrupted; what was written so far is intact")
            sys.exit(INTERRUPTED_STATUS)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="irispole")
def main() -> None:
    """Iris patterns from people who walk past a camera."""


for command in (
    replay.replay,
    daemons.detectd,
    daemons.segmentd,
    daemons.doord,
    door.set_panel_key,
    operate.show_config,
    operate.status,
    operate.doctor,
    operate.keygen,
    operate.record,
    monitor.monitor,
    load_fabric,
    check_grabber,
):
    main.add_command(command)
