"""`synth`."""

from __future__ import annotations

import math
from pathlib import Path

import click

from irispole.commands.common import (
    PATH,
    counted,
    out_option,
)
from irispole.core.errors import UsageError
from irispole_sim.commands.common import SPLIT, open_pc, seed_option
from irispole_sim.synth.optics import FOCUS_M

_LEAST_SPEED_M_S = 0.2  # a slower walk would fill a disk


def _number(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if math.isnan(value):
        raise click.BadParameter("it must be a number")
    return value


def _speed(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value and not value >= _LEAST_SPEED_M_S:
        raise click.BadParameter(f"it must be 0, or from {_LEAST_SPEED_M_S} to 4")
    return value


@click.command()
@out_option
@seed_option
@click.option(
    "--people",
    type=click.IntRange(0, 10_000),
    default=1,
    show_default=True,
    help="In a row; 0 is an empty corridor.",
)
@click.option(
    "--crowd",
    type=click.Choice(["behind", "swap", "abreast", "crossing"]),
    help="Two people at once instead, who could be taken for one.",
)
@click.option(
    "--speed",
    type=click.FloatRange(0, 4),
    callback=_speed,
    metavar="M/S",
    help="0 stands still.  [default: 1 to 2, at random]",
)
@click.option(
    "--cast",
    "cast_number",
    type=click.IntRange(min=0),
    metavar="N",
    help="Walk-bys with the same N have the same eyes, in the same order.  [default: new people]",
)
@click.option("--faces", type=PATH, metavar="DIR", help="Real faces to use, instead of drawn ones.")
@click.option("--eyes", type=PATH, metavar="DIR", help="Real close-ups of eyes to set into the faces.")
@click.option("--split", type=SPLIT, help="Use only this split of --faces and --eyes.")
@click.option(
    "--mishaps/--no-mishaps", default=True, help="Blinks, glasses and eyes outside the frame, at random."
)
@click.option(
    "--lenses",
    default="none",
    metavar="LIST",
    help="What each person wears in turn, such as none,clear,textured.",
)
@click.option(
    "--prints",
    default="none",
    metavar="LIST",
    help="Who in turn is only a picture of a face, such as none,printed,laser.",
)
@click.option(
    "--focus",
    type=click.FloatRange(min=0.3),
    callback=_number,
    default=FOCUS_M,
    show_default=True,
    metavar="M",
    help="Where the lens is focused; inf is infinity.",
)
@click.option(
    "--light",
    type=click.FloatRange(0, 20),
    callback=_number,
    default=1.0,
    metavar="SHARE",
    help="Of the usual light.",
)
@click.option(
    "--shift",
    type=(click.IntRange(-500, 500),) * 2,
    default=(0, 0),
    metavar="X Y",
    help="Move every face right and down in the picture, by millimetres.",
)
@click.option("--frame-px", type=click.Choice(["1024", "2048", "4096"]), default="4096", show_default=True)
@click.option("--stills", is_flag=True, help="Write drawn faces and eyes as training datasets instead.")
def synth(
    out: Path,
    seed: int,
    people: int,
    crowd: str | None,
    speed: float | None,
    cast_number: int | None,
    faces: Path | None,
    eyes: Path | None,
    split: str | None,
    mishaps: bool,
    lenses: str,
    prints: str,
    focus: float,
    light: float,
    shift: tuple[int, int],
    frame_px: str,
    stills: bool,
) -> None:
    """Render a walk-by, with its ground truth."""
    pc = open_pc()
    from irispole.results.folder import claim
    from irispole_models.data.lenses import CLEAR, FAMILIES
    from irispole_models.data.prints import MEDIA
    from irispole_sim.synth.cast import Cast
    from irispole_sim.synth.stills import write_stills
    from irispole_sim.synth.truth import TRUTH
    from irispole_sim.synth.walkby import Scene, write_walkby

    worn = _listed("--lenses", lenses, ("none", CLEAR, "textured", *FAMILIES))
    shown = _listed("--prints", prints, ("none", "printed", *MEDIA))
    if stills and (faces or eyes):
        raise UsageError("--stills draws its own faces and eyes; leave out --faces and --eyes")
    if crowd and speed == 0:
        raise UsageError("a --crowd cannot stand still; leave out --speed 0")
    cast = Cast.of(faces, eyes, split, pc)
    if cast_number is not None:
        cast = cast.recurring(cast_number)
    claim(out, "*")
    if stills:
        write_stills(out, people, seed)
        click.echo(f"Drew {counted(people, 'face')} in {out / 'faces'}, and their eyes in {out / 'eyes'}")
    else:
        scene = Scene(
            seed, people, speed, mishaps, int(frame_px), worn, shown, crowd, focus, light, complex(*shift)
        )
        truth = write_walkby(out, scene, cast)
        click.echo(
            f"Rendered {counted(len(truth['frames']), 'frame')} in {out}; {TRUTH} has the ground truth"
        )


def _listed(option: str, text: str, known: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(text.replace(" ", "").split(","))
    if unknown := set(names) - set(known):
        raise UsageError(f"{option}: {min(unknown)!r} is not one of {', '.join(known)}")
    return names
