"""`receive` and `revoke`."""

from __future__ import annotations

import os
import signal
import threading
from pathlib import Path

import click

from irispole.commands.common import PATH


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
def receive(site: Path, listen: str, post: str | None, most_age: float, allow: tuple[str, ...]) -> None:
    """Receive deliveries from poles. SITE holds matcher.key_secret, and each pole's key as poles/NAME.key."""
    from irispole.runtime.service import exit_if_a_thread_fails, start_logging
    from irispole_site.handover import Policy
    from irispole_site.receiver import Receiver

    start_logging()
    exit_if_a_thread_fails()
    os.umask(0o077)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    Receiver(site, listen, Policy(most_age, allow, post)).run(stop)


@click.command()
@click.argument("site", type=PATH)
@click.argument("name")
def revoke(site: Path, name: str) -> None:
    """Stop trusting a pole. A running receiver follows within a second."""
    from irispole_site import keyring

    for path in keyring.revoke(site, name):
        click.echo(f"Revoked {path.stem}; its key is now {path}")
