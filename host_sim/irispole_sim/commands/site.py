"""`receive`, `grant` and `revoke`."""

from __future__ import annotations

import functools
import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import PATH, F, host_and_port, lens_option, settings_options
from irispole_sim.commands.common import open_pc
from irispole_sim.commands.site_common import keys_option

if TYPE_CHECKING:
    from irispole_sim.pc import Pc
    from irispole_site.console.context import Console
    from irispole_site.desk import Desk
    from irispole_site.site import Site

_CONSOLE_PORT, _METRICS_PORT = 8048, 9447
_DAYS = click.FloatRange(0, 36_500, min_open=True)


def _address_option(name: str, port: int, text: str) -> Callable[[F], F]:
    usual = f"127.0.0.1:{port}"
    return click.option(
        name,
        is_flag=False,
        flag_value=usual,
        callback=host_and_port(port),
        metavar="[HOST[:PORT]]",
        help=f"{text}  [with no address: {usual}]",
    )


@click.command()
@click.argument("site", type=PATH)
@click.option("--listen", required=True, metavar="ADDRESS", help="Such as tcp://0.0.0.0:7447.")
@click.option(
    "--post", metavar="URL", help="POST each accepted eye here, instead of writing it to SITE/accepted."
)
@click.option(
    "--most-age",
    type=click.FloatRange(0, 3600),
    default=3.0,
    show_default=True,
    metavar="SECONDS",
    help="Older is stale.",
)
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(["textured", "printed", "unchecked", "replayed"]),
    help="Accept these too.",
)
@_address_option("--console", _CONSOLE_PORT, "Serve the officer's console.")
@_address_option("--metrics", _METRICS_PORT, "Serve figures for Prometheus.")
@click.option(
    "--keep-log", type=_DAYS, default=365, show_default=True, metavar="DAYS", help="Then events are deleted."
)
@click.option("--keep-held", type=_DAYS, metavar="DAYS", help="Then held eyes are deleted.  [default: never]")
@keys_option
@lens_option
@settings_options
def receive(
    site: Path,
    listen: str,
    post: str | None,
    most_age: float,
    allow: tuple[str, ...],
    console: tuple[str, int] | None,
    metrics: tuple[str, int] | None,
    keep_log: float,
    keep_held: float | None,
    keys: Path | None,
    **settings: Any,
) -> None:
    """Run a site for its poles. SITE holds matcher.key_secret, and each pole's key as poles/NAME.key."""
    from irispole.runtime.service import exit_if_a_thread_fails, start_logging
    from irispole_site.desk import Desk
    from irispole_site.handover import Policy
    from irispole_site.housekeeping import Housekeeping, Retention
    from irispole_site.receiver import Receiver
    from irispole_site.site import Site

    start_logging()
    exit_if_a_thread_fails()
    os.umask(0o077)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    policy, pc, desk = Policy(most_age, allow, post), open_pc(**settings), Desk() if console else None
    retention = Retention(timedelta(days=keep_log), timedelta(days=keep_held) if keep_held else None)
    open_site, open_encoder = functools.partial(Site, site, keys), functools.cache(pc.encoder)
    with closing(open_site()) as checked:  # closed again, since a connection must not cross a fork
        checked.vault()
    with ExitStack() as stack:
        if console and desk:
            stack.enter_context(_console(console, open_site, pc, desk, stop))
        if metrics:
            from irispole_site.metrics import serve

            serve(open_site(), *metrics)
        served = stack.enter_context(closing(open_site()))
        receiver = Receiver(served, listen, policy, lambda: served.people(open_encoder()), desk)
        chores = Housekeeping(open_site(), retention, open_encoder)
        threading.Thread(target=chores.run, args=[stop], name="housekeeping", daemon=True).start()
        receiver.run(stop)


def _console(
    address: tuple[str, int], open_site: Callable[[], Site], pc: Pc, desk: Desk, stop: threading.Event
) -> AbstractContextManager[None]:
    from irispole_site.console import server

    def open_console() -> Console:
        rate = pc.config.recognition.false_accept_rate
        return server.open_console(open_site(), pc.examiner(enrolling=True), rate, desk)

    return server.forked(address, open_console, stop)


@click.command()
@click.argument("site", type=PATH)
@click.argument("name")
def revoke(site: Path, name: str) -> None:
    """Stop trusting a pole. A running receiver follows within a second."""
    from irispole_site import keyring

    for path in keyring.revoke(site, name):
        click.echo(f"Revoked {path.stem}; its key is now {path}")


@click.command()
@click.argument("site", type=PATH)
@click.argument("name")
@click.option("--withdraw", is_flag=True, help="Take the gallery away again. The pole forgets its copy.")
def grant(site: Path, name: str, withdraw: bool) -> None:
    """Let a trusted pole have everyone's templates and cards, so that it can decide at its door."""
    from irispole_site import keyring

    if withdraw:
        keyring.withdraw(site, name)
        click.echo(f"{name} no longer gets the gallery")
    else:
        keyring.grant(site, name)
        click.echo(f"{name} now gets the gallery. If it is ever stolen, run: irispole revoke {site} {name}")
