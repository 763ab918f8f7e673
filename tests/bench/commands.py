"""Each command as a user calls it, start-up included, on an input and on one ten times as large."""

import statistics
import subprocess
import time

from bench.inputs import timed
from irispole.sources.images import image_files
from support.command import COMMAND, irispole


def timings(inputs):
    irispole("synth", "--stills", "--people=20", "--seed=9002", "--out", drawn := inputs.new())
    faces, eyes = image_files(drawn / "faces", recursive=True), image_files(drawn / "eyes/images")[:20]
    rows = {
        "--help": {"Small, s": f"{statistics.median(timed('--help').seconds for _ in range(9)):.2f}"},
        "replay, to its first result": {"Small, s": f"{_first_result_s(inputs):.2f}"},
    }
    for size, times, recording in (("Small", 1, inputs.small), ("Ten times", 10, inputs.large)):
        new, segmented = inputs.new, inputs.new()
        replayed, frames = inputs.replay(recording), len(image_files(inputs.small))
        runs = {
            f"replay, {frames} frames": replayed,
            f"record, {frames} frames": timed("record", recording, "--out", new() / "walk"),
            f"dataset export, {frames} frames": timed("dataset", "export", recording, "--out", new()),
            f"calibrate, {frames} frames": timed("calibrate", recording),
            f"compare, {frames} frames": timed("compare", replayed.out, replayed.out),
            "detect, 20 faces": timed("detect", inputs.repeated(faces, times), "--out", new()),
            "segment, 20 eyes": timed("segment", inputs.repeated(eyes, times), "--out", segmented),
            "match, 20 against 20": timed("match", segmented, "--gallery", segmented),
            "synth, 1 person at 1024 px": timed(
                "synth", f"--people={times}", "--frame-px=1024", "--out", new()
            ),
        }
        for name, run in runs.items():
            rows.setdefault(name, {}).update(
                {f"{size}, s": f"{run.seconds:.2f}", f"{size}, MB": f"{run.peak_mb:.0f}"}
            )
    return rows


def _first_result_s(inputs):
    results, recording = inputs.new() / "results.jsonl", inputs.small
    start_s = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "replay", recording, "--out", results.parent], stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and not (results.exists() and results.stat().st_size):
            time.sleep(0.005)
        return time.perf_counter() - start_s
