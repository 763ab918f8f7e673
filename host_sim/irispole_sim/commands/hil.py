"""`hil` and `compare`."""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from irispole.commands.common import PATH, counted, new_file
from irispole.core.errors import IrispoleError, UsageError
from irispole_sim.commands.common import needs_extra

_MOST_LISTED = 20
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("suite_folder", type=PATH, metavar="SUITE")
@click.option("--lab", type=_FILE, help="The pole's labgrid file.")
@click.option("--out", type=PATH, metavar="DIR", help="Where the results go.")
@click.option("--build", type=_FILE, help="Stop unless the pole runs this build.json.")
@click.option("--install", type=_FILE, help="First install this update, and power-cycle.")
@click.option("--power-cycle", is_flag=True, help="First power-cycle the pole.")
@click.option("--refresh", is_flag=True, help="Replace the suite's reference results with the simulator's.")
@click.option("--models", type=PATH, metavar="DIR", help="For --refresh: the site's two .irismodel files.")
def hil(
    suite_folder: Path,
    lab: Path | None,
    out: Path | None,
    build: Path | None,
    install: Path | None,
    power_cycle: bool,
    refresh: bool,
    models: Path | None,
) -> None:
    """Run a folder of recordings on a real pole, and hold it to the simulator's results."""
    if not (lab and out) and (not refresh or any((lab, out, build, install, power_cycle))):
        raise UsageError("give --lab and --out to test a pole, or only --refresh; see docs/hil.md")
    if models and not refresh:
        raise UsageError("--models goes with --refresh; a pole always runs the models of its image")
    from irispole.core.text import read_text
    from irispole_sim.hil import digests
    from irispole_sim.hil.suite import Suite

    suite, expected = Suite.read(suite_folder), digests.decode(read_text(build), build) if build else None
    if refresh:
        suite.refresh(models)
        click.echo(f"Wrote {suite.reference} from {counted(len(suite.recordings), 'recording')}")
    if not (lab and out):
        return
    suite.check_reference()
    from irispole.results.folder import claim

    with needs_extra("hil"):
        from irispole_sim.hil.lab import Pole
        from irispole_sim.hil.regression import JUNIT, Regression
    if not shutil.which("ssh"):
        raise UsageError("ssh is missing: apt-get install openssh-client")
    pole = Pole(lab)
    if (install or power_cycle) and not pole.has_power_switch:
        raise UsageError(f"--install and --power-cycle need a power driver in {lab}; see docs/hil.md")
    claim(out, "*")

    def tell(name: str, problem: str | None) -> None:
        click.echo(f"FAIL  {name}: {problem}" if problem else f"ok    {name}")

    regression = Regression(pole, suite, out, tell)
    regression.run(expected, install, power_cycle)
    click.echo(f"Results in {out}")
    if regression.failures:
        raise IrispoleError(f"{counted(regression.failures, 'check')} failed; {out / JUNIT} lists them")


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.option("--out", type=PATH, metavar="FILE", help="Also write a page that shows them side by side.")
def compare(a: Path, b: Path, out: Path | None) -> None:
    """Say how the results of two replays differ. With `replay --trace`, networks are compared too."""
    from irispole_sim.hil import differences
    from irispole_sim.report import changes

    found = differences.compare(a, b)
    if out:
        from irispole_sim.report.side_by_side import write_comparison

        new_file(out)
        click.echo(f"Side by side: {write_comparison(found, out)}")
    if inputs := changes.input_differences(found):
        click.echo(f"The inputs differ: {', '.join(inputs)}")
    for cause in changes.causes(found.a.summary, found.b.summary):
        click.echo(f"{cause.name}: {cause.a} in A, {cause.b} in B")
    eyes = changes.eye_changes(found)
    changed = [eye for eye in eyes if eye.outcome != changes.SAME]
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in changes.tally(eyes).items())
    _list(
        f"Of {counted(len(eyes), 'eye')}, {outcomes}",
        [f"{eye.title}: {eye.outcome}. {'; '.join(eye.notes)}" for eye in changed],
    )
    _list("Frame by frame, A against B", found.describe())
    if not found.networks_compared:
        click.echo("The networks' bytes were not compared: that needs --trace on both replays.")
    frames = counted(len(found.a.frames.keys() | found.b.frames.keys()), "frame")
    if not found.same:
        raise IrispoleError(
            f"{len(changed)} of {counted(len(eyes), 'eye')} and {len(found.frames)} of {frames} differ"
        )
    click.echo(f"The same: {frames} and {counted(len(found.a.eyes), 'eye')}")


def _list(heading: str, lines: list[str]) -> None:
    if lines:
        rest = [f"and {len(lines) - _MOST_LISTED} more"] if lines[_MOST_LISTED:] else []
        click.echo("\n  ".join([f"{heading}:", *lines[:_MOST_LISTED], *rest]))
