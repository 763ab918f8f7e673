"""Options and helpers that commands share."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from irispole.core.errors import UsageError

if TYPE_CHECKING:
    from irispole.wiring.platform import Platform

F = TypeVar("F", bound=Callable[..., Any])
P = TypeVar("P", bound="Platform")
PATH = click.Path(path_type=Path)
INTERRUPTED_STATUS = 130


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


out_option = click.option("--out", required=True, type=PATH, metavar="DIR", help="Where the output goes.")
file_option = click.option("--out", required=True, type=PATH, metavar="FILE", help="The file to write.")
profile_option = click.option(
    "--profile",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper is the published method.",
)
settings_options = options(
    click.option("--config", "config_file", type=PATH, metavar="FILE", help="A YAML configuration."),
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Overrides one setting."),
)
pipeline_options = options(profile_option, settings_options)
lens_option = click.option(
    "--lens-model",
    default="",
    metavar="FILE",
    help="Check for textured lenses with this model; 'none' turns off the checks for lenses and prints.",
)


def _size(_context: click.Context, _parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"([1-9]\d{0,4})[xX]([1-9]\d{0,4})", text)):
        raise click.BadParameter(f"expected WIDTHxHEIGHT, such as 4096x4096, not {text!r}")
    return int(sides[1]), int(sides[2])


def host_and_port(usual_port: int) -> Callable[..., tuple[str, int] | None]:
    """The callback of an option that takes HOST[:PORT]."""

    def parse(
        _context: click.Context, _parameter: click.Parameter, text: str | None
    ) -> tuple[str, int] | None:
        if text is None:
            return None
        parts = re.fullmatch(
            r"(?:\[([0-9a-fA-F:]+)\]|(?!\d+(?::|$))([\w.-]+))(?::(\d{1,5}))?", text, re.ASCII
        )
        if not parts or int(parts[3] or 0) >= 2**16:
            raise click.BadParameter(
                f"expected HOST or HOST:PORT, such as 127.0.0.1:{usual_port}, not {text!r}"
            )
        return parts[1] or parts[2], int(parts[3] or usual_port)

    return parse


def encoding_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command an `encoding`."""

    @click.option(
        "--bit-depth",
        type=click.IntRange(8, 16),
        metavar="N",
        help="How many bits of a 16-bit image are in use.",
    )
    @click.option("--raw-size", callback=_size, metavar="WxH", help="The size of headerless .raw frames.")
    @functools.wraps(command)
    def with_encoding(bit_depth: int | None, raw_size: tuple[int, int] | None, **arguments: Any) -> None:
        from irispole.sources.images import Encoding

        command(encoding=Encoding(bit_depth, raw_size), **arguments)

    return with_encoding


def configure(
    kind: type[P],
    profile: str = "default",
    config_file: Path | None = None,
    assignments: tuple[str, ...] = (),
    lens_model: str = "",
) -> P:
    from irispole.core.config import load_config
    from irispole.wiring.profiles import PROFILES

    if config_file is None and kind.config_file and os.path.lexists(kind.config_file):
        config_file = kind.config_file
    assignments += (f"models.lens={json.dumps(lens_model, ensure_ascii=False)}",) if lens_model else ()
    return kind(PROFILES[profile], load_config(PROFILES[profile].defaults, config_file, assignments))


def open_platform(**settings: Any) -> Platform:
    """The pole, unless the entry point gave click an `obj`: a function that returns another class."""
    from irispole.wiring.platform import Platform

    choose = click.get_current_context().obj
    return configure(choose() if choose else Platform, **settings)


def complain(problem: object) -> None:
    click.echo(f"irispole: {problem}", err=True)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def new_file(path: Path) -> None:
    if path.exists():
        raise UsageError(
            f"{path} already exists, and is never overwritten; remove it or choose another --out"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
