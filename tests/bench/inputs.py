"""What the benchmarks run on, from seeds that nothing was trained or tuned on, and how a command is timed."""

import itertools
import json
import subprocess
import time
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace

import psutil

from support.command import COMMAND, irispole


class Inputs:
    def __init__(self, scratch):
        self._names = (scratch / str(number) for number in itertools.count())

    def new(self):
        (path := next(self._names)).mkdir()
        return path

    @cached_property
    def small(self):
        """Two people, as uncompressed 4096x4096 frames."""
        irispole(
            "synth", "--out", path := self.new(), "--people=2", "--speed=1.5", "--no-mishaps", "--seed=9001"
        )
        return path

    @cached_property
    def large(self):
        return self.repeated(sorted(self.small.glob("*.pgm")), 10)

    @cached_property
    def compact(self):
        irispole("record", self.small, "--out", path := self.new() / "walk.irisrec")
        return path

    def repeated(self, files, times):
        """Links, so that ten times the frames still fit in the page cache."""
        path = self.new()
        for number, file in enumerate(files * times):
            (path / f"{number}{file.suffix}").hardlink_to(file)
        return path

    def replay(self, recording, *options):
        run = timed("replay", recording, "--out", out := self.new(), *options)
        return SimpleNamespace(**vars(run), **json.loads((out / "summary.json").read_text()), out=out)


def own_mb(pid):
    """Of a process and its children, without the files that they map."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (parent := psutil.Process(pid), *parent.children()):
            total += (memory := process.memory_info()).rss - memory.shared
    return total / 1e6


def timed(*arguments, statuses=(0,)):
    start_s, peak_mb = time.perf_counter(), 0
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        for tick in itertools.count():
            if process.poll() is not None:
                break
            peak_mb = peak_mb if tick % 40 else max(peak_mb, own_mb(process.pid))
            time.sleep(0.005)
    assert process.returncode in statuses, arguments
    return SimpleNamespace(seconds=time.perf_counter() - start_s, peak_mb=peak_mb)
