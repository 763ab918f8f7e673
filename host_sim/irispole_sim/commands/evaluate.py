"""`evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from irispole.commands.common import (
    PATH,
    lens_option,
    pipeline_options,
)
from irispole.core.errors import UsageError
from irispole_sim.commands.common import SPLIT, needs_extra, open_pc, seed_option

_split_option = click.option(
    "--split", type=click.Choice([*SPLIT.choices, "all"]), default="test", show_default=True
)
_dataset_argument = click.argument("dataset", type=PATH)
_variants_option = click.option("--variants", type=click.IntRange(min=0), default=1000, show_default=True)
_count_option = click.option(
    "--count", type=click.IntRange(min=1), default=50, show_default=True, help="Of walk-bys."
)


@click.group()
def evaluate() -> None:
    """Measure accuracy."""


def _chosen(entries: list[Any], split: str, dataset: Path) -> list[Any]:
    if chosen := [entry for entry in entries if split in ("all", entry.split)]:
        return chosen
    raise UsageError(f"{dataset} has nothing in its {split} split; try --split all")


@evaluate.command()
@_dataset_argument
@_split_option
@click.option(
    "--by", metavar="COLUMN", help="Also give the figures for each value of this column of the index."
)
@click.option("--det", type=PATH, metavar="FILE", help="Draw the DET plot in this .svg or .png file.")
@pipeline_options
def eyes(dataset: Path, split: str, by: str | None, det: Path | None, **settings: Any) -> None:
    """Dice and equal error rate on close-ups of eyes."""
    pc = open_pc(**settings)
    from irispole_models.data.eyes import load_eyes
    from irispole_sim.evaluate.eyes import figures, run_eyes, trials_of
    from irispole_sim.evaluate.recognition import plot_det
    from irispole_sim.evaluate.text import table

    if det:
        if det.suffix.lower() not in (".svg", ".png") or not det.parent.is_dir():
            raise UsageError(f"--det must name a .svg or .png file in a folder that exists, not {det}")
        with needs_extra("evaluate"):
            import matplotlib  # noqa: F401 (missing is better known before the work than after)
    entries = load_eyes(dataset)
    # If some images have masks, one without is a mistake that would flatter the mean.
    entries = _chosen(load_eyes(dataset, need_masks=any(entry.mask for entry in entries)), split, dataset)
    values = [{**entry.columns, "subject": entry.subject, "eye": entry.eye} for entry in entries]
    if by and by.lower() not in values[0]:
        raise UsageError(f"--by {by}: the columns are {', '.join(values[0])}")
    outcomes = run_eyes(pc.still_segmenter(), entries, pc.encoder())
    groups = {"all": outcomes}
    for value, outcome in zip(values, outcomes, strict=True) if by else ():
        groups.setdefault(f"{by} {value[str(by).lower()]}", []).append(outcome)
    trials = {name: trials_of(group) for name, group in groups.items()}
    click.echo(table("", {name: figures(group, trials[name]) for name, group in groups.items()}))
    if det:
        plot_det({name: each for name, each in trials.items() if each}, det)


@evaluate.command()
@_dataset_argument
@_split_option
@_variants_option
@pipeline_options
def faces(dataset: Path, split: str, variants: int, **settings: Any) -> None:
    """Recall and false eyes on pictures with boxes."""
    pc = open_pc(**settings)
    from irispole_models.data.faces import load_faces
    from irispole_sim.evaluate.faces import run_faces
    from irispole_sim.evaluate.text import table

    engine = pc.engine("detector")
    pictures = [entry.read() for entry in _chosen(load_faces(dataset), split, dataset)]
    conditions, rules = run_faces(engine, pictures, pc.config.detect, variants)
    for heading, tallies in (("Condition", conditions), ("Classes needed", rules)):
        click.echo(table(heading, {name: tally.figures() for name, tally in tallies.items()}) + "\n")


@evaluate.command()
@_dataset_argument
@_split_option
@click.option(
    "--variants",
    type=click.IntRange(min=0),
    default=0,
    help="Also make this many hard copies of each live eye.",
)
@lens_option
@pipeline_options
def fakes(dataset: Path, split: str, variants: int, **settings: Any) -> None:
    """Live eyes accused, and lenses and prints caught, on close-ups.

    Every eye is live, unless the index has a `lens` or a `print` column that says otherwise.
    """
    pc = open_pc(**settings)
    from irispole_models.data.eyes import load_eyes
    from irispole_sim.evaluate.fakes import fake_figures
    from irispole_sim.evaluate.text import table

    check = pc.fake_check()
    if check.lens is None:
        raise UsageError("the checks for fakes are off; name a model with --lens-model")
    entries = _chosen(load_eyes(dataset), split, dataset)
    click.echo(table("Eyes", fake_figures(pc.still_segmenter(), check, entries, variants)))


@evaluate.command()
@click.option("--faces", "face_folder", type=PATH, metavar="DIR", help="[default: drawn]")
@click.option("--eyes", "eye_folder", type=PATH, metavar="DIR", help="[default: drawn]")
@_split_option
@_count_option
@click.option(
    "--crowd", type=click.IntRange(0, 100_000), default=0, help="People with drawn irises to enrol as well."
)
@seed_option
@pipeline_options
def walkbys(
    face_folder: Path | None,
    eye_folder: Path | None,
    split: str,
    count: int,
    crowd: int,
    seed: int,
    **settings: Any,
) -> None:
    """Yield, passages, sides and identification on rendered walk-bys."""
    pc = open_pc(**settings)
    from irispole_models.data.eyes import load_eyes
    from irispole_sim.evaluate.eyes import run_eyes
    from irispole_sim.evaluate.text import table
    from irispole_sim.evaluate.walkbys import run_scenes, walkby_scenes
    from irispole_sim.evaluate.walkers import identify_walkers
    from irispole_sim.synth.cast import Cast
    from irispole_sim.synth.drawn_people import drawn_people

    cast = Cast.of(face_folder, eye_folder, None if split == "all" else split, pc)
    score = run_scenes(pc, cast, walkby_scenes(count, seed))
    figures = score.figures()
    if eye_folder:
        encoder, rate = pc.encoder(), pc.config.recognition.false_accept_rate
        stills = run_eyes(pc.still_segmenter(), _chosen(load_eyes(eye_folder), split, eye_folder), encoder)
        figures |= identify_walkers(score.walkers, stills, drawn_people(encoder, crowd), encoder, rate)
    click.echo(table("", {name: {settings["profile"]: value} for name, value in figures.items()}))
    click.echo("\n".join(score.faults))


@evaluate.command()
@click.option("--faces", "face_folder", type=PATH, metavar="DIR", help="[default: drawn]")
@click.option("--eyes", "eye_folder", type=PATH, metavar="DIR", help="[default: drawn]")
@_split_option
@click.option("--count", type=click.IntRange(min=1), default=200, show_default=True, help="Of scenes.")
@click.option("--page", type=PATH, metavar="FILE", help="A Markdown page whose marked table is renewed.")
@seed_option
@pipeline_options
def crowds(
    face_folder: Path | None,
    eye_folder: Path | None,
    split: str,
    count: int,
    page: Path | None,
    seed: int,
    **settings: Any,
) -> None:
    """Whether two people who pass close together are kept apart, on rendered scenes."""
    pc = open_pc(**settings)
    from irispole.core.text import read_text
    from irispole_sim.evaluate.text import renewed, table
    from irispole_sim.evaluate.walkbys import run_crowds
    from irispole_sim.synth.cast import Cast

    if page:
        read_text(page)  # a wrong path is better known before the work than after
    scores = run_crowds(
        pc, Cast.of(face_folder, eye_folder, None if split == "all" else split, pc), count, seed
    )
    figures = table("Scene", {kind: score.crowd_figures() for kind, score in scores.items()})
    click.echo("\n".join([figures, *scores["all"].faults]))
    if page:
        page.write_text(renewed(read_text(page), {"crowds": figures}), encoding="utf-8")


@evaluate.command()
@click.argument("data", type=PATH)
@click.option(
    "--page",
    required=True,
    type=PATH,
    metavar="FILE",
    help="The Markdown page whose marked tables are renewed.",
)
@_count_option
@_variants_option
def profiles(data: Path, page: Path, count: int, variants: int) -> None:
    """Both profiles side by side. DATA holds the folders iitd, itmo, utiris and faces."""
    from irispole.core.text import read_text
    from irispole_sim.evaluate.text import renewed

    read_text(page)  # a wrong path is better known before the work than after
    with needs_extra("train"):
        from irispole_sim.evaluate.profiles import compare

    tables = compare(data, count, variants, page.with_name("det.svg"))
    page.write_text(renewed(read_text(page), tables), encoding="utf-8")
