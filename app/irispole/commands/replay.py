"""`replay`."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from irispole.commands.common import (
    INTERRUPTED_STATUS,
    PATH,
    complain,
    counted,
    encoding_options,
    lens_option,
    open_platform,
    out_option,
    pipeline_options,
)
from irispole.core.errors import IrispoleError

if TYPE_CHECKING:
    from irispole.results.reader import DecisionLine, Summary
    from irispole.sources.images import Encoding

_MOST_NAMED = 20


def _frame_range(_context: click.Context, _parameter: click.Parameter, text: str) -> slice:
    if not (ends := re.fullmatch(r"(\d{0,12}):(\d{0,12})", text)):
        raise click.BadParameter(f"expected A:B, such as 100:200, not {text!r}")
    return slice(*(int(end) if end else None for end in ends.groups()))


def _rate(_context: click.Context, _parameter: click.Parameter, fps: float | None) -> float | None:
    if fps is not None and not 0.01 <= fps <= 100_000:
        raise click.BadParameter("it must be between 0.01 and 100000")
    return fps


@click.command()
@click.argument("recordings", nargs=-1, required=True, type=PATH, metavar="RECORDING...")
@out_option
@click.option("--realtime", is_flag=True, help="Keep the sensor's pace, and drop what it would drop.")
@click.option(
    "--frames",
    default=":",
    callback=_frame_range,
    metavar="A:B",
    help="From frame A up to, not including, B.",
)
@click.option(
    "--fps", type=float, callback=_rate, help="The rate of recording.  [default: a video's own, or 47]"
)
@click.option("--deliver", is_flag=True, help="Also send to delivery.matcher, marked as replayed.")
@click.option("--site", type=PATH, metavar="SITE", help="Also decide who of its people each walker is.")
@click.option("--trace", is_flag=True, help="Log a hash of each network input and output.")
@encoding_options
@lens_option
@pipeline_options
def replay(
    recordings: tuple[Path, ...],
    out: Path,
    realtime: bool,
    deliver: bool,
    site: Path | None,
    trace: bool,
    frames: slice,
    fps: float | None,
    encoding: Encoding,
    keys: Path | None = None,  # the PC's command adds this option
    **settings: Any,
) -> None:
    """Run recordings through the daemons. No panel is ever told of them."""
    platform = open_platform(**settings)

    from irispole.delivery.route import Route
    from irispole.door.gallery_copy import GalleryCopy
    from irispole.results.folder import FRAMES, ResultsFolder
    from irispole.results.reader import Results
    from irispole.sources.recording import Playback, Recording
    from irispole.wiring.replay import Replay

    config = platform.config
    sources = [Recording(path, Playback(frames, fps, encoding, realtime)) for path in recordings]
    platform.check_models()
    route = Route.of(config.delivery.matcher, config.pole.keys) if deliver else None
    gallery = GalleryCopy.of(platform.gallery(site, keys), config.door.wiegand_bits) if site else None
    if gallery is not None and not len(gallery):
        complain(f"nobody is enrolled in {site}")
    Replay(sources, ResultsFolder(out, config.output), platform, not realtime, trace, route, gallery).run()
    results = Results(out)
    summary = results.summary()
    if summary.frames_unreadable:
        unreadable = (line.detail for line in results.frames() if line.lost == "unreadable")
        for detail in itertools.islice(unreadable, _MOST_NAMED):
            complain(f"skipped {detail}")
    if summary.error:
        complain(f"{summary.error}; the results so far are in {out}")
        sys.exit(INTERRUPTED_STATUS if summary.error.startswith("interrupted") else 1)
    click.echo(_describe(summary, {line.passage for line in results.deliveries()}))
    report = platform.write_report(out)
    click.echo(f"Report      {report}" if report else f"Results     {out}")
    for line in _describe_decisions(list(results.decisions() or [])):
        click.echo(line)
    if count := summary.undelivered:
        raise IrispoleError(
            f"{counted(count, 'eye')} did not reach {config.delivery.matcher}; run 'irispole doctor'"
        )
    if count := summary.events_undelivered:
        raise IrispoleError(f"{counted(count, 'decision')} did not reach {config.delivery.matcher}")
    if count := summary.frames_unreadable:
        raise IrispoleError(f"{counted(count, 'frame')} could not be read; {out / FRAMES} names each")


def _describe(summary: Summary, passages: set[int]) -> str:
    rejections = ", ".join(f"{count} {reason}" for reason, count in summary.rejections.items())
    verdicts = ", ".join(f"{n} {verdict.replace('_', ' ')}" for verdict, n in summary.deliveries.items())
    timed = {"detect": "to detect a frame", "eye_total": "to segment and unroll an eye"}
    times = [
        f"{summary.stages[stage].mean_ms:.1f} ms {what}"
        for stage, what in timed.items()
        if stage in summary.stages
    ]
    return "\n".join(
        [
            f"Frames      {summary.frames} at {summary.fps:.0f} fps, {summary.frames_dropped} dropped",
            f"Eyes        {summary.candidates} seen, {summary.eyes_sent} sharp",
            f"Patterns    {summary.patterns} from {counted(len(passages), 'passage')}",
            f"Verdicts    {verdicts or 'none'}, by eye",
            f"Rejected    {rejections or 'none'}",
            f"Time        {', '.join(times) or 'none'}",
        ]
    )


def _describe_decisions(decisions: list[DecisionLine]) -> Iterator[str]:
    wording = {"match": "{person} would be admitted", "unknown": "unknown", "refused": "refused: {reason}"}
    for line in sorted(decisions, key=lambda line: abs(line.passage))[:_MOST_NAMED]:
        outcome = wording[line.decision].format(person=line.person, reason=line.reason)
        yield f"Passage {line.passage:<4}{outcome}"
    if len(decisions) > _MOST_NAMED:
        yield f"            and {len(decisions) - _MOST_NAMED} more in decisions.jsonl"
