"""`calibrate`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import PATH, counted, encoding_options, new_file, settings_options
from irispole.core.errors import IrispoleError, UnreadableError
from irispole_sim.commands.common import open_pc

if TYPE_CHECKING:
    from irispole.core.interfaces import Frame, LostFrame
    from irispole.sources.images import Encoding


@click.command()
@click.argument("recordings", nargs=-1, required=True, type=PATH, metavar="RECORDING...")
@click.option("--out", type=PATH, metavar="FILE", help="Also write the proposal here.")
@encoding_options
@settings_options
def calibrate(recordings: tuple[Path, ...], out: Path | None, encoding: Encoding, **settings: Any) -> None:
    """Propose focus and exposure settings from walk-bys. Give the --config that they were recorded with."""
    pc = open_pc(**settings)
    from tqdm import tqdm

    from irispole.core.interfaces import LostFrame
    from irispole.sources.recording import Playback, Recording
    from irispole_sim.calibrate import proposal, survey

    sources = [Recording(path, Playback(encoding=encoding)) for path in recordings]
    if out:
        new_file(out)
    unreadable: list[str] = []

    def frames(source: Recording) -> Iterator[Frame | LostFrame]:
        for frame in tqdm(
            source, total=source.length or None, unit="frame", delay=1, leave=False, disable=None
        ):
            if isinstance(frame, LostFrame) and frame.reason == "unreadable":
                unreadable.append(frame.detail)
            yield frame

    text, focused = proposal(survey(pc, map(frames, sources)), pc.config)
    click.echo(text, nl=False)
    if out:
        out.write_text(text)
    if unreadable:
        raise UnreadableError(
            f"{counted(len(unreadable), 'frame')} could not be read; the first: {unreadable[0]}"
        )
    if not focused:
        raise IrispoleError("no eye was sharp enough for a pattern, so no focus setting is proposed")
