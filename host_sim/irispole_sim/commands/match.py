"""`match`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from irispole.commands.common import PATH, settings_options
from irispole_sim.commands.common import open_pc


@click.command()
@click.argument("probes", nargs=-1, required=True, type=PATH, metavar="PATTERN_OR_DIR...")
@click.option("--gallery", required=True, type=PATH, metavar="DIR", help="A folder of enrolled patterns.")
@click.option(
    "--top", type=click.IntRange(min=1), default=1, show_default=True, help="How many of the nearest to list."
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 0.5),
    help="The largest distance that is a match.  [default: from recognition.false_accept_rate]",
)
@settings_options
def match(
    probes: tuple[Path, ...], gallery: Path, top: int, threshold: float | None, **settings: Any
) -> None:
    """Compare patterns with enrolled ones. Prints probe, nearest, distance and verdict, separated by tabs."""
    pc = open_pc(**settings)
    from irispole.matching import strangers
    from irispole.matching.comparison import distances
    from irispole_sim.parallel import in_order
    from irispole_sim.patterns import named_patterns

    encoder = pc.encoder()
    asked = [(name, encoder.encode(pattern)) for path in probes for name, pattern in named_patterns(path)]
    enrolled = [(name, encoder.encode(pattern)) for name, pattern in named_patterns(gallery)]
    templates = [template for _, template in enrolled]
    if threshold is None:
        threshold = strangers.distance_limit(pc.config.recognition.false_accept_rate / len(enrolled))
    rows = in_order(lambda probe: distances([probe], templates)[0], [template for _, template in asked])
    for (name, _), row in zip(asked, rows, strict=True):
        lines = []
        for near in row.argsort(kind="stable")[:top]:
            verdict = "match" if row[near] <= threshold else "no match"
            lines.append(f"{name}\t{enrolled[near][0]}\t{row[near]:.4f}\t{verdict}")
        click.echo("\n".join(lines))
