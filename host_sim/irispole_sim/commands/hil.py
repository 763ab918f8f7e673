"""`hil` and `compare`."""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from irispole.commands.common import PATH, counted, new_file
from irispole.core.errors import IrispoleError, UsageError
from irispole_sim.commands.common import needs_extra

_MOST_LISTED = 40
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
        raise IrispoleError(f"{counted(regression.failures, 'check')} failed; {out / JUNIT} has the record")


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.option("--out", type=PATH, metavar="FILE", help="Also write a page that shows them side by side.")
def compare(a: Path, b: Path, out: Path | None) -> None:
    """Say how the results of two replays differ. With `replay --trace`, networks are compared too."""
    from irispole_sim.hil import differences

    found = differences.compare(a, b)
    if out:
        from irispole_sim.report.side_by_side import write_comparison

        new_file(out)
        click.echo(f"Side by side: {write_comparison(a, b, out)}")
    lines = found.describe()
    for line in lines[:_MOST_LISTED]:
        click.echo(line)
    if len(lines) > _MOST_LISTED:
        click.echo(f"and {len(lines) - _MOST_LISTED} more")
    if not found.networks_compared:
        click.echo("The networks' bytes were not compared: that needs --trace on both replays.")
    frames, eyes = (
        len(x.keys() | y.keys()) for x, y in ((found.a.frames, found.b.frames), (found.a.eyes, found.b.eyes))
    )
    if not found.same:
        raise IrispoleError(
            f"{len(found.frames)} of {counted(frames, 'frame')}, {len(found.eyes)} of {counted(eyes, 'eye')} "
            f"and {len(found.deliveries)} of the deliveries differ"
        )
    click.echo(f"The same: {counted(frames, 'frame')} and {counted(eyes, 'eye')}")
