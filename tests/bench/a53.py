"""The pole's own work on an emulated Cortex-A53, by instruction count, and the board times that follow."""

import functools
import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np

from irispole.core.config import load_config
from irispole.sources import compact
from irispole.sources.recording import Playback, Recording
from irispole.vision.following import Follower
from irispole.vision.stages import analyse
from irispole.wiring.profiles import DEFAULT, PAPER
from irispole_models.quant import dpu
from irispole_models.quant.integer import IntegerGraph
from irispole_sim.pc import Pc

HERE = Path(__file__).parent
CORTEX, APP = HERE.parents[1] / "build/cortex-a53", HERE.parents[1] / "app"
CORE_HZ = 1.2e9
# The paper's Table 9, in ms. Its networks' times over our count of their cycles calibrate the estimate.
PUBLISHED = {
    "Detection": 21.441,
    "Filter": 3.675,
    "Preprocessing and segmentation": 8.536 + 26.626,
    "Pupil and iris circles": 6.298,
    "Unrolling": 27.806,
}


def _pipeline(profile):
    return Pc(profile, load_config(profile.defaults, None, ["filter.enabled=false", "models.lens=simulated"]))


class _Kept:
    def __init__(self, engine):
        self.input, self.outputs, self._engine, self.answers = engine.input, engine.outputs, engine, []

    def run(self, pixels):
        self.answers.append(self._engine.run(pixels))
        return self.answers[-1]

    def save(self, path):
        np.savez(path.with_suffix(".npz"), *map(np.stack, zip(*self.answers, strict=True)))
        path.with_suffix(".json").write_text(json.dumps([asdict(t) for t in (self.input, *self.outputs)]))


def _prepare(pc, frames, job):
    """The frames as a compact recording, and what each network answers to them."""
    detector, segmenter, stages = (
        _Kept(pc.engine("detector")),
        _Kept(pc.engine("segmenter")),
        pc.profile.stages,
    )
    follower = Follower(stages, detector, pc.config)
    with (job / "frames").open("wb") as file:
        file.write(compact.MAGIC)
        for frame in frames:
            found = follower.detect(frame)
            file.write(compact.framed(compact.encode("", frame, found, stages.cut)))
            for eye in follower.follow(frame, found).sharp:
                analyse(stages, segmenter, eye.crop, pc.config)
    detector.save(job / "detector")
    segmenter.save(job / "segmenter")
    (job / "lens.json").write_text(pc.lens_model().to_json())


@functools.cache
def _millions(inputs):
    """By profile and stage, on the frames in which both eyes are sharp: the most work that a frame brings."""
    truth = json.loads((inputs.small / "truth.json").read_text())["frames"]
    sharp = {
        line["frame"]
        for line in truth
        if sum(eye["in_focus"] and eye["in_frame"] for eye in line["eyes"]) == 2
    }
    frames = [frame for frame in Recording(inputs.small, Playback()) if frame.index in sharp]
    results = {}
    for profile in (DEFAULT, PAPER):
        _prepare(_pipeline(profile), frames, job := inputs.new())
        (job / "counter").write_bytes(bytes(8))
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", HERE / "count_instructions.c", "-o", job / "count.so"],
            check=True,
        )
        root = CORTEX / "root"
        qemu = ["qemu-aarch64", "-cpu", "cortex-a53", "-plugin", job / "count.so", "-L", root]
        paths = {
            "PYTHONHOME": root / "usr",
            "PYTHONPATH": f"{APP}:{CORTEX / 'packages'}",
            "COUNTER": job / "counter",
        }
        printed = subprocess.check_output(
            [*qemu, root / "usr/bin/python3.11", "-sP", HERE / "a53_guest.py", job, profile.name],
            env=os.environ | paths,
        )
        results[profile.name] = json.loads(printed)
    return results


def counts(inputs):
    found = _millions(inputs)
    return {stage: {name: f"{found[name][stage]:.2f}" for name in found} for stage in found["default"]}


def board(inputs):
    def dpu_ms(profile, task):
        return dpu.milliseconds(
            dpu.total_cycles(IntegerGraph.from_bundle(_pipeline(profile).bundle(task)).graph)
        )

    rows = {name: {"Paper, published": f"{ms:.1f}"} for name, ms in PUBLISHED.items()}
    slowdown = dpu.MEASURED_PAPER_UNET_MS / dpu_ms(PAPER, "segmenter")
    for profile in (PAPER, DEFAULT):
        cpu_ms = {stage: 1e9 * count / CORE_HZ for stage, count in _millions(inputs)[profile.name].items()}
        detector_ms = PUBLISHED["Detection"] * dpu_ms(profile, "detector") / dpu_ms(PAPER, "detector")
        segmenter_ms = slowdown * dpu_ms(profile, "segmenter")
        times = (
            cpu_ms["detect"] + detector_ms,
            cpu_ms["frame"] - cpu_ms["detect"],
            cpu_ms["segment"] + segmenter_ms,
            cpu_ms["circles"],
            cpu_ms["unroll"],
        )
        figures = dict(zip(PUBLISHED, times, strict=True)) | {"Quality measures": cpu_ms["quality"]}
        for cycles, label in ((1, ""), (1.5, ", at 1.5 cycles")):
            # The DPU's wait overlaps the filter, but all else shares one core.
            frame_ms = max(cycles * cpu_ms["detect"] + detector_ms, cycles * cpu_ms["frame"])
            eye_ms = cycles * cpu_ms["eye_total"] + segmenter_ms
            figures[f"Frames a second{label}"] = 1000 / frame_ms
            figures[f"Eyes a second{label}"] = 1000 / eye_ms
            figures[f"Eyes a second with the lens check{label}"] = 1000 / (eye_ms + cycles * cpu_ms["lens"])
        for name, figure in figures.items():
            rows.setdefault(name, {})[f"{profile.name} profile, estimated"] = f"{figure:.1f}"
    rows["Frames a second"]["Paper, published"] = "47"
    rows["Eyes a second"]["Paper, published"] = f"{1000 / sum(list(PUBLISHED.values())[2:]):.1f}"
    return rows
