"""`monitor`."""

from __future__ import annotations

import os
import signal
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    PATH,
    complain,
    encoding_options,
    host_and_port,
    open_platform,
    pipeline_options,
)

if TYPE_CHECKING:
    from irispole.sources.images import Encoding

_PORT = 8047
_NICENESS = 10  # the daemons always come first


@click.command()
@click.argument("recording", required=False, type=PATH)
@click.option(
    "--listen",
    "address",
    default=f"127.0.0.1:{_PORT}",
    show_default=True,
    callback=host_and_port(_PORT),
    metavar="HOST[:PORT]",
    help="Give the pole's address, or 0.0.0.0, to reach it from a phone.",
)
@encoding_options
@pipeline_options
def monitor(recording: Path | None, address: tuple[str, int], encoding: Encoding, **settings: Any) -> None:
    """Serve a page to aim and focus by: of the running pole, or of RECORDING played in a loop."""
    platform = open_platform(**settings)
    from irispole.operate.monitor import server
    from irispole.operate.monitor.state import State
    from irispole.operate.monitor.watch import Standard
    from irispole.operate.status import require_detectd
    from irispole.runtime.link import POLL_S
    from irispole.runtime.tap import TapListener
    from irispole.sources.recording import Playback, Recording
    from irispole.wiring.profiles import DEFAULT
    from irispole.wiring.rehearsal import Rehearsal

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        socket, rehearsal, name = server.listen(*address), None, None
        if recording:
            source = Recording(recording, Playback(encoding=encoding, realtime=True))
            rehearsal = stack.enter_context(closing(Rehearsal(platform, source)))
            platform, name = rehearsal.platform, recording.resolve().name
        else:
            require_detectd(platform.config.pole.run)
        os.nice(_NICENESS)
        standard = Standard(platform.config.filter.least_focus, measured_by_pole=platform.profile is DEFAULT)
        state, token = State(platform.config.pole.run, standard, name), server.new_token()
        tap = stack.enter_context(closing(TapListener(platform.config.pole.run)))
        server.serve(socket, server.application(state, token))
        if not server.on_loopback(socket):
            complain("the page is not encrypted and shows people's eyes; use it on a network that you trust")
        for link in server.links(socket, token):
            click.echo(f"Open {link}")
        click.echo("The part after # is the token: whoever has it can watch. Ctrl-C stops.")
        while True:
            if encoded := tap.receive(POLL_S):
                state.show(encoded)
            if rehearsal:
                rehearsal.check()
