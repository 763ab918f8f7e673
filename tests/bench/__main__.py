"""python -m bench [NAME...] [--page FILE]"""

import logging
import os
import tempfile
from pathlib import Path

import click

os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")  # as the command sets them
from bench import a53, commands, delivery, door, eye, pages, replay, site
from bench.inputs import Inputs
from bench.page import publish

BENCHMARKS = {
    "replay": replay.lossless,
    "realtime": replay.realtime,
    "ring": replay.stalled,
    "eye": eye.stages,
    "commands": commands.timings,
    "pages": lambda inputs: pages.monitor(inputs.large, inputs.new()) | pages.report(inputs.new()),
    "latency": delivery.latency,
    "fleet": delivery.fleet,
    "door": door.latency,
    "gallery-changes": door.changes,
    "wear": delivery.wear,
    "memory": delivery.memory,
    "site": site.large,
    "enrolment": site.enrolment,
    "a53": a53.counts,
    "board": a53.board,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--page", type=click.Path(exists=True, path_type=Path), help="Renew this page's marked tables.")
def main(names, page):
    logging.disable(logging.WARNING)  # a hundred couriers each say that they have connected
    with tempfile.TemporaryDirectory(prefix="irispole-") as scratch:
        inputs = Inputs(Path(scratch))
        for name in names or BENCHMARKS:
            publish(name, BENCHMARKS[name](inputs), page)


main()
