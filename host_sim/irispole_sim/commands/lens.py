"""`lens`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from irispole.commands.common import (
    PATH,
    complain,
    counted,
    file_option,
    lens_option,
    new_file,
    out_option,
    pipeline_options,
)
from irispole.core.errors import UnreadableError, UsageError
from irispole_sim.commands.common import SPLIT, needs_extra, open_pc, seed_option

if TYPE_CHECKING:
    from irispole_models.data.lens_sets import LensEntry
    from irispole_sim.evaluate.lenses import Measure, Measured
    from irispole_sim.pc import Pc


@click.group()
def lens() -> None:
    """Train and measure the check for textured contact lenses.

    DATASET is a CSV with the columns image, subject and lens, or a folder of subjects that each hold
    Normal, Transparent and Colored folders.
    """


@contextmanager
def _measured(pc: Pc, entries: list[LensEntry], measures: Mapping[str, Measure]) -> Iterator[Measured]:
    with needs_extra("evaluate"):
        from irispole_sim.evaluate.lenses import Measured

    unreadable: list[str] = []
    measured = Measured.of(pc.still_segmenter(), entries, measures, unreadable.append)
    for detail in unreadable:
        complain(f"skipped {detail}")
    textured = sum(entry.textured for entry in entries) - sum(entry.textured for entry in measured.entries)
    left_out = len(entries) - len(measured.entries)
    click.echo(f"Of {counted(len(entries), 'image')}, {left_out} could not be judged ({textured} textured).")
    yield measured
    if unreadable:
        raise UnreadableError(f"{counted(len(unreadable), 'image')} could not be read")


@lens.command()
@click.argument("dataset", type=PATH)
@file_option
@click.option(
    "--descriptor",
    type=click.Choice(["radial", "run-length", "zernike"]),
    help="[default: radial; the paper's is zernike]",
)
@click.option(
    "--classifier",
    type=click.Choice(["network", "svm", "logistic"]),
    help="[default: network; the paper's is logistic]",
)
@click.option(
    "--selection", type=click.Choice(["all", "colony", "l1"]), help="[default: all; the paper's is colony]"
)
@click.option(
    "--terms", multiple=True, metavar="TEXT", help="The data's terms and credits, kept in the model."
)
@seed_option
@pipeline_options
def train(
    dataset: Path,
    out: Path,
    descriptor: str,
    classifier: str,
    selection: str,
    terms: tuple[str, ...],
    seed: int,
    **settings: Any,
) -> None:
    """Fit a lens model of features on four fifths of the subjects, and test it on the rest.

    `irispole train lens` trains a network instead, as the shipped model is.
    """
    pc = open_pc(**settings)
    with needs_extra("evaluate"):
        from irispole_models.train.lens.fit import Method
        from irispole_sim.evaluate.lenses import features_of
    from irispole_models.data.lens_sets import check_trainable, load_lens_set
    from irispole_sim.evaluate.text import table

    usual = Method("zernike", "logistic", "colony") if pc.profile.name == "paper" else Method()
    method = Method(
        descriptor or usual.descriptor, classifier or usual.classifier, selection or usual.selection
    )
    if (method.classifier, method.selection) == ("network", "colony"):
        raise UsageError(
            "--selection colony fits thousands of models, so it needs --classifier svm or logistic"
        )
    entries = load_lens_set(dataset, seed)
    check_trainable(entries, dataset)
    new_file(out)
    with _measured(pc, entries, features_of([method.descriptor])) as measured:
        check_trainable(list(measured.entries), dataset)
        model = measured.fit(method, pc.profile.name, seed)
        figures = measured.test(model).figures()
        tested = "On held-out subjects: " + ", ".join(f"{name} {value}" for name, value in figures.items())
        simulated = all(entry.simulated for entry in entries if entry.textured)
        out.write_text(replace(model, card=(*terms, tested), simulated=simulated).to_json(), encoding="utf-8")
        click.echo(table("", {"held-out subjects": figures}))
        click.echo(f"Use it with --lens-model {out}")


@lens.command()
@click.argument("dataset", type=PATH)
@lens_option
@click.option(
    "--all", "everything", is_flag=True, help="With a model: test on all subjects, as it has seen none."
)
@seed_option
@pipeline_options
def evaluate(dataset: Path, everything: bool, seed: int, **settings: Any) -> None:
    """Run the lens paper's experiment and the radial features beside it; or test one model."""
    pc = open_pc(**settings)
    with needs_extra("evaluate"):
        from irispole_sim.evaluate.lenses import experiment, features_of, logit_of
    from irispole.vision.lens.model import DESCRIPTORS
    from irispole_models.data.lens_sets import check_trainable, load_lens_set
    from irispole_sim.evaluate.text import table

    entries = load_lens_set(dataset, seed)
    if pc.config.models.lens and (check := pc.fake_check().lens):
        tested = [replace(entry, held_out=True) for entry in entries if everything or entry.held_out]
        if not tested:
            raise UsageError(f"{dataset} has too few subjects to hold any out; use --all")
        with _measured(pc, tested, logit_of(check)) as measured:
            click.echo(
                table("", {"all" if everything else "held-out subjects": measured.confusion().figures()})
            )
        return
    check_trainable(entries, dataset)
    with _measured(pc, entries, features_of(DESCRIPTORS)) as measured:
        check_trainable(list(measured.entries), dataset)
        for title, rows in experiment(measured, pc.profile.name, seed):
            click.echo(f"\n{title}\n\n{rows}")


@lens.command()
@click.argument("datasets", nargs=-1, required=True, type=PATH, metavar="EYES...")
@out_option
@click.option("--count", type=click.IntRange(min=1), default=2300, show_default=True, help="Of images.")
@click.option("--split", "splits", multiple=True, type=SPLIT, help="Use only these splits.")
@click.option("--hard", is_flag=True, help="Make the eyes as hard as real ones, at many sizes.")
@click.option(
    "--prints",
    "printed_share",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="SHARE",
    help="With --hard: how many are pictures of eyes.",
)
@click.option("--dark", is_flag=True, help="Make every image dark and low in contrast.")
@click.option(
    "--defocus-px",
    type=click.FloatRange(0, 40),
    default=4.0,
    show_default=True,
    help="The widest blur disc. A passage's sharpest frame has under 3; the depth of field ends at 9.",
)
@seed_option
def simulate(
    datasets: tuple[Path, ...],
    out: Path,
    count: int,
    splits: tuple[str, ...],
    hard: bool,
    printed_share: float,
    dark: bool,
    defocus_px: float,
    seed: int,
) -> None:
    """Make a DATASET by laying simulated lenses over eyes that have masks."""
    from irispole.results.folder import claim
    from irispole_models.data.eyes import load_eyes
    from irispole_sim.synth.fake_set import write_fake_set
    from irispole_sim.synth.lens_set import write_lens_set

    defocus_given = click.get_current_context().get_parameter_source("defocus_px") != ParameterSource.DEFAULT
    if hard and (dark or defocus_given):
        raise UsageError("--hard chooses its own light and blur; leave out --dark and --defocus-px")
    if printed_share and not hard:
        raise UsageError("--prints needs --hard")
    eyes = [
        [e for e in load_eyes(path, need_masks=True) if not splits or e.split in splits] for path in datasets
    ]
    if not any(eyes):
        raise UsageError(f"there are no eyes in the {' or '.join(splits)} split")
    claim(out, "*")
    if hard:
        write_fake_set(out, eyes, count, seed, printed_share)
    else:
        write_lens_set(out, eyes, count, seed, dark, defocus_px)
    click.echo(f"Wrote {counted(count, 'image')} in {out}")
