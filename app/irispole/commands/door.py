"""`panel-key`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from irispole.commands.common import PATH, open_platform, settings_options
from irispole.core.errors import UsageError

_PAIRING_S = 120


@click.command("panel-key")
@click.option("--from", "source", type=PATH, metavar="FILE", help="Take the panel's own key: 32 hex digits.")
@click.option(
    "--pair", is_flag=True, help="Wait two minutes in OSDP's install mode for the panel to set a key."
)
@click.option("--replace", is_flag=True, help="Overwrite the key that the pole has.")
@settings_options
def set_panel_key(source: Path | None, pair: bool, replace: bool, **settings: Any) -> None:
    """Give the pole its key for OSDP's secure channel. By default it makes one and prints it."""
    config = open_platform(**settings).config
    from irispole.core.text import read_text
    from irispole.door import osdp_reader, panel_key

    path = config.pole.keys / panel_key.FILE
    if source and pair:
        raise click.UsageError("give --from or --pair, not both")
    if path.exists() and not replace:
        raise UsageError(f"{path} already exists; --replace changes it, and the panel then needs the new key")
    if source:
        key = panel_key.parse(read_text(source), str(source))
    elif not pair:
        key = panel_key.generate()
    elif config.door.port:
        click.echo(
            f"Waiting for the panel to set a key at address {config.door.address} on {config.door.port}"
        )
        key = osdp_reader.pair(config.door, _PAIRING_S)
    else:
        raise UsageError("door.port is not set; give the serial port that leads to the panel")
    panel_key.write(config.pole.keys, key)
    click.echo(
        f"Saved in {path}" if source or pair else f"Enter this secure channel key at the panel: {key.hex()}"
    )
    if replace:
        click.echo("A running doord keeps the old key until it is restarted.")
