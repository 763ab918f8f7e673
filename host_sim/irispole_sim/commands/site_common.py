"""What the commands that work on a site share."""

from __future__ import annotations

import getpass
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from irispole.commands.common import PATH

site_argument = click.argument("folder", type=PATH, metavar="SITE")
keys_option = click.option(
    "--keys",
    type=click.Path(path_type=Path, file_okay=False),
    envvar="IRISPOLE_SITE_KEYS",
    show_envvar=True,
    metavar="DIR",
    help="The folder with the site's secret key.  [default: SITE]",
)


def user_name() -> str:
    """For the log: whoever ran the command, even through sudo."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], as_csv: bool) -> None:
    from irispole_site.log import csv_lines

    if as_csv:
        sys.stdout.buffer.writelines(csv_lines(columns, rows))
        return
    lines = [[column.upper() for column in columns]]
    lines += [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
