"""`log`, `officers`, `backup` and `restore`."""

from __future__ import annotations

import itertools
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from irispole.commands.common import PATH, file_option, new_file
from irispole_sim.commands.site_common import keys_option, print_table, site_argument, user_name

_DAY = click.DateTime(["%Y-%m-%d"])
_USUAL_EVENTS = 50


@click.command()
@site_argument
@click.option("--kind", metavar="KIND", help="Only these, such as decision, enrolment or removal.")
@click.option("--pole", metavar="NAME", help="Only this pole's.")
@click.option("--person", metavar="ID", help="Only this person's.")
@click.option("--from", "first", type=_DAY, metavar="YYYY-MM-DD", help="The first day.")
@click.option("--to", "last", type=_DAY, metavar="YYYY-MM-DD", help="The last day.")
@click.option("--csv", "as_csv", is_flag=True, help=f"Print them all as CSV, not the newest {_USUAL_EVENTS}.")
def log(
    folder: Path,
    kind: str | None,
    pole: str | None,
    person: str | None,
    first: datetime | None,
    last: datetime | None,
    as_csv: bool,
) -> None:
    """Show what has happened at a site, newest first."""
    from irispole_site.log import COLUMNS, KINDS, Filter, cells
    from irispole_site.roster import canonical
    from irispole_site.site import Site

    if kind and kind not in KINDS:
        raise click.BadParameter(f"it must be one of {', '.join(KINDS)}", param_hint="--kind")
    try:
        wanted = Filter.of_days(first, last, kind=kind, pole=pole, person=person and canonical(person))
    except (OverflowError, ValueError):
        raise click.UsageError("that day is too far away; leave --from or --to out for no limit") from None
    with closing(Site(folder)) as site:
        entries = itertools.islice(site.log.entries(wanted), None if as_csv else _USUAL_EVENTS)
        print_table(COLUMNS, map(cells, entries), as_csv)


@click.group()
def officers() -> None:
    """Say who may log in to a site's console."""


@officers.command()
@site_argument
@click.argument("name")
@keys_option
def add(folder: Path, name: str, keys: Path | None) -> None:
    """Add an officer, or change their password. It is asked for, or read from a pipe."""
    from irispole_site.officers import Officers
    from irispole_site.site import Site

    if sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    with closing(Site.made_if_need_be(folder, keys)) as site:
        Officers(site.store).put(name, password, user_name())
    click.echo(f"{name} can log in to the console of {folder}")


@officers.command()
@site_argument
@click.argument("name")
def remove(folder: Path, name: str) -> None:
    """Remove an officer, who is logged out at once."""
    from irispole_site.officers import Officers
    from irispole_site.site import Site

    with closing(Site(folder)) as site:
        Officers(site.store).remove(name, user_name())
    click.echo(f"Removed {name}")


@officers.command("list")
@site_argument
def list_officers(folder: Path) -> None:
    """List them."""
    from irispole_site.officers import Officers
    from irispole_site.site import Site

    with closing(Site(folder)) as site:
        for name in Officers(site.store).names():
            click.echo(name)


@click.command()
@site_argument
@file_option
def backup(folder: Path, out: Path) -> None:
    """Save a site's people, log, officers and keys in one file. The receiver may go on running."""
    from irispole_site.backup import back_up
    from irispole_site.site import Site

    with closing(Site(folder)) as site:
        new_file(out)
        has_secret = back_up(site, out, user_name())
    if has_secret:
        click.echo(f"Saved {out}. It holds the site's secret key, so guard it as you guard the site.")
    else:
        click.echo(f"Saved {out}. It is useless without the site's secret key, so keep a copy of that too.")


@click.command()
@click.argument("file", type=PATH)
@site_argument
@keys_option
def restore(file: Path, folder: Path, keys: Path | None) -> None:
    """Make SITE, a new or empty folder, from a backup."""
    from irispole_site.backup import restore

    made = restore(file, folder, keys, user_name())
    click.echo(f"Restored {folder} as it was at {made}.")
    click.echo(
        "People and officers removed since then are back, and so are poles revoked since: do that again."
    )
