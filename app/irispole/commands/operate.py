"""`config`, `status`, `doctor`, `keygen` and `record`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    PATH,
    counted,
    encoding_options,
    file_option,
    new_file,
    open_platform,
    out_option,
    pipeline_options,
)
from irispole.core.errors import IrispoleError

if TYPE_CHECKING:
    from irispole.sources.images import Encoding


@click.command("config")
@pipeline_options
def show_config(**settings: Any) -> None:
    """Check a configuration, and print it with every default filled in."""
    import msgspec
    import yaml

    click.echo(
        yaml.safe_dump(msgspec.to_builtins(open_platform(**settings).config), sort_keys=False), nl=False
    )


@click.command()
@click.option(
    "--format", "style", type=click.Choice(["text", "json", "prometheus"]), default="text", show_default=True
)
@pipeline_options
def status(style: str, **settings: Any) -> None:
    """Show the daemons' rates, losses and backlogs. It fails if one is down, except for Prometheus."""
    config = open_platform(**settings).config
    from irispole.operate import status

    found = status.gather(config.pole.run, deciding=bool(config.door.port))
    if style == "prometheus":
        from irispole.operate.metrics import as_prometheus

        click.echo(as_prometheus(found))
        return  # a scrape must succeed in order to report a daemon that is down
    click.echo(json.dumps(found, indent=2) if style == "json" else status.as_text(found))
    if down := [name for name, running in found["running"].items() if not running]:
        raise IrispoleError(f"not running: {', '.join(down)}; run 'irispole doctor'")


@click.command()
@click.option("--local", is_flag=True, help="Leave out the matcher and its key.")
@pipeline_options
def doctor(local: bool, **settings: Any) -> None:
    """Check the pole from bitstream to matcher, and say what to fix."""
    platform = open_platform(**settings)
    from irispole.operate.doctor import check_lens_model, examine

    failed = 0
    parts = platform.hardware_checks() | {"lens model": lambda: check_lens_model(platform.lens_model)}
    for finding in examine(platform.config, parts, local):
        click.echo(finding)
        failed += finding.grade == "FAIL"
    if failed:
        raise IrispoleError(f"{counted(failed, 'check')} failed")


@click.command()
@click.argument("name")
@out_option
@click.option(
    "--rotate",
    is_flag=True,
    help="Replace the pair. The old secret goes to DIR/retired, and still opens spools.",
)
def keygen(name: str, out: Path, rotate: bool) -> None:
    """Make a key pair. NAME is 'pole' on a pole, and 'matcher' for a site."""
    from irispole.protocol.keys import generate

    click.echo(f"Share {generate(out, name, rotate)}. Keep the .key_secret beside it to this machine.")


@click.command()
@click.argument("recording", required=False, type=PATH)
@file_option
@click.option(
    "--seconds", type=click.FloatRange(min=0), help="Stop after this long.  [default: at Ctrl-C or the quota]"
)
@click.option("--quota-mb", type=click.IntRange(min=1), default=1000, show_default=True)
@click.option(
    "--whole-every",
    type=click.FloatRange(min=1),
    metavar="SECONDS",
    help="Also keep a whole frame this often.",
)
@encoding_options
@pipeline_options
def record(
    recording: Path | None,
    out: Path,
    seconds: float | None,
    quota_mb: int,
    whole_every: float | None,
    encoding: Encoding,
    **settings: Any,
) -> None:
    """Record thumbnails and the pixels round every possible eye: from the running pole, or from RECORDING."""
    platform = open_platform(**settings)
    from irispole.operate import recorder
    from irispole.sources.recording import Playback, Recording

    if recording:
        source, detector = Recording(recording, Playback(encoding=encoding)), platform.engine("detector")
        encoded = recorder.converted(
            source, detector, platform.profile.stages, platform.config.detect, whole_every
        )
    else:
        encoded = recorder.tapped(platform.config.pole.run, whole_every)
    new_file(out)
    written = recorder.write(out, encoded, quota_mb * 10**6, seconds)
    amount = (
        f"{counted(written.frames, 'frame')} ({out.stat().st_size / 1e6:.1f} MB, {written.missed} missed)"
    )
    click.echo(f"Recorded {amount} in {out}: {written.stop.value}")
    if written.stop is recorder.Stop.DISK:
        raise IrispoleError(f"{written.stop.value}, so {out} ends early; free some room and record again")
    if written.stop is recorder.Stop.QUOTA and (recording or seconds is not None):
        raise IrispoleError(f"{out} ends early; raise --quota-mb to record all that was asked for")
    if written.unreadable:
        raise IrispoleError(f"{counted(written.unreadable, 'frame')} of {recording} could not be read")
