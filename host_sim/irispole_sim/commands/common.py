"""Options and helpers that several commands share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    PATH,
    complain,
    configure,
    counted,
)
from irispole.core.errors import UnreadableError, UsageError

if TYPE_CHECKING:
    from irispole.core.geometry import Gray
    from irispole.sources.images import Encoding
    from irispole.sources.stills import Still
    from irispole_sim.pc import Pc

seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
images_argument = click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="IMAGE_OR_DIR...")
SPLIT = click.Choice(["train", "val", "test"])


def pc_class() -> type[Pc]:
    from irispole_sim.pc import Pc

    return Pc


def open_pc(**settings: Any) -> Pc:
    return configure(pc_class(), **settings)


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Around the imports of libraries that a plain install does not have."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f'this command needs {error.name}; in the clone, run: pip install ".[{name}]"'
        ) from None


class Stills:
    """The images that a command was given. Unreadable ones are named, and set the exit status."""

    def __init__(self, inputs: Sequence[Path], encoding: Encoding) -> None:
        from irispole.sources.images import RAW, images_below
        from irispole.sources.stills import is_still_file

        self.paths: list[Path] = []
        self._encoding, self._unreadable = encoding, 0
        for path in inputs:
            if not path.exists():
                raise UsageError(f"there is no file or folder {path}")
            found = images_below(path, is_still_file) if path.is_dir() else [path]
            if not found:
                raise UsageError(f"{path} holds no images")
            self.paths += found
        if raw := next((path for path in self.paths if path.suffix.lower() == RAW), None):
            encoding.raw_shape(raw)  # refused before any output is made

    def __iter__(self) -> Iterator[tuple[Path, Gray | None]]:
        return ((path, still.pixels if still else None) for path, still in self.read())

    def read(self) -> Iterator[tuple[Path, Still | None]]:
        """An ISO record gives each of its images."""
        from tqdm import tqdm

        from irispole.sources.stills import read_stills

        for path in tqdm(self.paths, unit="image", delay=1, leave=False, disable=None):
            try:
                yield from ((path, still) for still in read_stills(path, self._encoding))
            except UnreadableError as error:
                complain(f"skipped {error}")
                self._unreadable += 1
                yield path, None

    def finish(self, outcome: str) -> None:
        click.echo(f"{counted(len(self.paths), 'image')}: {outcome}")
        if self._unreadable:
            raise UnreadableError(f"{counted(self._unreadable, 'image')} could not be read")
