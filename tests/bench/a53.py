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
from irispole.sources.blocks import block
from irispole.sources.recording import Playback, Recording
from irispole.vision.following import Follower
from irispole.vision.stages import analyse
from irispole.wiring.profiles import DEFAULT, PAPER
from irispole_models.quant import dpu
from irispole_models.quant.integer import IntegerGraph
from irispole_sim.hil.timing import TABLE_9
from irispole_sim.pc import Pc

HERE = Path(__file__).parent
CORTEX, APP = HERE.parents[1] / "build/cortex-a53", HERE.parents[1] / "app"
CORE_HZ = 1.2e9
CYCLES_AN_INSTRUCTION = 1.5  # assumed: an A53 runs in order, and waits for memory
# The paper's times for its networks, over our count of their cycles, calibrate the estimate.
PUBLISHED = {stage.name: stage.mean_ms for stage in TABLE_9.values()}


def _platform(profile):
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
    check = pc.fake_check(lambda task: _Kept(pc.engine(task)))
    encoding = _Kept(pc.engine("encoder"))
    encoder = pc.encoder(lambda _: encoding)
    follower = Follower(stages, detector, pc.config)
    with (job / "frames").open("wb") as file:
        file.write(compact.MAGIC)
        for frame in frames:
            found = follower.detect(frame)
            file.write(block(compact.encode("", frame, found, stages.cut)))
            for eye in follower.follow(frame, found).sharp:
                check.evidence(analysis := analyse(stages, segmenter, eye.crop, pc.config))
                if analysis.pattern:
                    encoder.encode(analysis.pattern)
    detector.save(job / "detector")
    segmenter.save(job / "segmenter")
    encoding.save(job / "encoder")
    if "lens" in pc.networks:
        check.lens.engine.save(job / "lens")
    else:
        (job / "features.json").write_text(check.lens.to_json())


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
        _prepare(_platform(profile), frames, job := inputs.new())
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
            dpu.total_cycles(IntegerGraph.from_bundle(_platform(profile).bundle(task)).graph)
        )

    rows = {name: {"Paper, published": f"{ms:.1f}"} for name, ms in PUBLISHED.items()}
    slowdown = dpu.MEASURED_PAPER_UNET_MS / dpu_ms(PAPER, "segmenter")
    for profile in (PAPER, DEFAULT):
        cpu_ms = {stage: 1e9 * count / CORE_HZ for stage, count in _millions(inputs)[profile.name].items()}
        detector_ms = PUBLISHED["Detection"] * dpu_ms(profile, "detector") / dpu_ms(PAPER, "detector")
        segmenter_ms = slowdown * dpu_ms(profile, "segmenter")
        lens_ms = slowdown * dpu_ms(profile, "lens") if profile is DEFAULT else 0
        encode_ms, encoder_ms = (
            (cpu_ms["encode"], slowdown * dpu_ms(profile, "encoder")) if profile is DEFAULT else (0, 0)
        )
        stages = {  # the CPU's milliseconds at one cycle an instruction, and the DPU's
            TABLE_9["detect"].name: (cpu_ms["detect"], detector_ms),
            TABLE_9["filter"].name: (cpu_ms["frame"] - cpu_ms["detect"], 0),
            TABLE_9["segment"].name: (cpu_ms["segment"], segmenter_ms),
            TABLE_9["circles"].name: (cpu_ms["circles"], 0),
            TABLE_9["unroll"].name: (cpu_ms["unroll"], 0),
            "Quality measures": (cpu_ms["quality"], 0),
            "Encoding": (encode_ms, encoder_ms),
        }
        figures = {name: CYCLES_AN_INSTRUCTION * on_cpu + on_dpu for name, (on_cpu, on_dpu) in stages.items()}
        for cycles, label in ((CYCLES_AN_INSTRUCTION, ""), (1, ", at one cycle")):
            # The DPU's wait overlaps the filter, but all else shares one core.
            frame_ms = max(cycles * cpu_ms["detect"] + detector_ms, cycles * cpu_ms["frame"])
            eye_ms = cycles * (cpu_ms["eye_total"] + encode_ms) + segmenter_ms + encoder_ms
            figures[f"Frames a second{label}"] = 1000 / frame_ms
            figures[f"Eyes a second{label}"] = 1000 / (eye_ms + cycles * cpu_ms["lens"] + lens_ms)
            figures[f"Eyes a second without the check for fakes{label}"] = 1000 / eye_ms
        for name, figure in figures.items():
            rows.setdefault(name, {})[f"{profile.name} profile, estimated"] = f"{figure:.1f}"
    rows["Frames a second"]["Paper, published"] = "47"
    rows["Eyes a second"]["Paper, published"] = f"{1000 / sum(list(PUBLISHED.values())[2:]):.1f}"
    return rows
