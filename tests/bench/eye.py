"""One eye, from ring to pattern: both profiles on the same engine, and open-iris on the same masks."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from irispole.core.config import load_config
from irispole.runtime.health import Health
from irispole.sources.recording import Playback, Recording
from irispole.vision.following import Follower
from irispole.vision.segment import Segmentation
from irispole.vision.stages import analyse
from irispole.wiring.profiles import DEFAULT, PAPER
from irispole_sim.pc import Pc

STAGES = ("segment", "circles", "unroll", "quality", "eye_total", "lens")


def stages(inputs):
    pipelines = [
        Pc(each, load_config(each.defaults, None, ["models.lens=simulated"])) for each in (DEFAULT, PAPER)
    ]
    follower = Follower(DEFAULT.stages, pipelines[0].engine("detector"), pipelines[0].config)
    sharp = [
        (frame, found.eye_box, found.iris_box)
        for frame in Recording(inputs.small, Playback())
        for found in follower.see(frame).candidates
        if not found.rejected
    ]
    (eyes, default), (_, paper) = (_timed(pc, sharp) for pc in pipelines)
    rows = {}
    for name, times in {
        "default": default,
        "paper": paper,
        "open-iris": _open_iris(eyes, inputs.new()),
    }.items():
        rows[name] = {f"{stage}, ms": f"{ms:.2f}" for stage, ms in times.items()}
        rows[name]["eye_total over the default's"] = f"{times['eye_total'] / default['eye_total']:.1f}"
    return rows


def _timed(pc, sharp):
    engine, check, steps, health = (
        pc.engine("segmenter"),
        pc.fake_check(),
        pc.profile.stages,
        Health(),
    )
    crops, eyes = [steps.cut(*eye) for eye in sharp], []
    for crop in crops * 20:
        lap = health.stopwatch()
        eyes.append(analyse(steps, engine, crop, pc.config, health.stopwatch()))
        lap("eye_total")
        if eyes[-1].pattern and check.evidence(eyes[-1]):
            lap("lens")
    return eyes[: len(crops)], {stage: health.snapshot()["stages"][stage]["mean_ms"] for stage in STAGES}


def save_for_open_iris(eyes, path):
    """Our masks stand in for its network's."""
    arrays = {}
    for number, eye in enumerate(each for each in eyes if each.pattern):
        found, shape = eye.segmentation, eye.crop.pixels.shape
        pupil = Segmentation(found.pupil, -found.disc, found.placement)
        arrays[str(number)] = np.stack([eye.crop.pixels, found.mask(shape), pupil.mask(shape)])
    np.savez(path, **arrays)


def _open_iris(eyes, scratch):
    save_for_open_iris(eyes, scratch / "eyes.npz")
    command = [
        os.environ["OPEN_IRIS_PYTHON"],
        "-I",
        Path(__file__).with_name("open_iris.py"),
        scratch / "eyes.npz",
    ]
    return json.loads(subprocess.check_output(command))
