"""`provision`."""

from __future__ import annotations

from pathlib import Path

import click

from irispole.commands.common import PATH


@click.command()
@click.argument("card", type=PATH)
@click.option("--name", required=True, help="The pole's host name.")
@click.option(
    "--ssh-key", required=True, multiple=True, type=PATH, metavar="FILE", help="A public key for root."
)
@click.option("--matcher", required=True, metavar="tcp://HOST:PORT", help="Where patterns go.")
@click.option("--matcher-key", required=True, type=PATH, metavar="FILE", help="The site's matcher.key.")
@click.option("--address", metavar="IP/PREFIX", help="A fixed address.  [default: DHCP]")
@click.option("--gateway", metavar="IP", help="With --address.")
@click.option("--dns", multiple=True, metavar="IP", help="A name server.")
@click.option("--ntp", multiple=True, metavar="HOST", help="A time server.")
@click.option(
    "--door-port", metavar="DEVICE", help="The pole's serial port to a door panel, so that it decides."
)
@click.option("--config", type=PATH, metavar="FILE", help="Further settings for the pole.")
@click.option("--replace", is_flag=True, help="Overwrite an earlier identity.")
def provision(
    card: Path,
    name: str,
    ssh_key: tuple[Path, ...],
    matcher: str,
    matcher_key: Path,
    address: str | None,
    gateway: str | None,
    dns: tuple[str, ...],
    ntp: tuple[str, ...],
    door_port: str | None,
    config: Path | None,
    replace: bool,
) -> None:
    """Give a unit its identity. CARD is its mounted boot partition, or a copy of the image."""
    from irispole_sim import provision as unit

    files = (
        unit.name_files(name)
        | unit.network_files(address, gateway, dns, ntp)
        | unit.ssh_files(ssh_key)
        | unit.matcher_files(matcher, matcher_key, config, door_port)
    )
    unit.write(card, files, replace)
    click.echo(
        f"Provisioned {name}. It makes its own keys as it first starts; then copy its\n"
        f"/data/irispole/keys/pole.key to the receiver, as poles/{name}.key."
    )
    if door_port:
        click.echo(
            f"For its door, run 'irispole panel-key' on it, and 'irispole grant SITE {name}' at the site."
        )
