"""A whole training run: floating point, then INT8, then a bundle."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from irispole.core.bundle import SIMULATED_FILE, Bundle
from irispole.core.errors import UsageError
from irispole_models.card import Card
from irispole_models.quant.integer import pack_arrays
from irispole_models.train.examples import prepare
from irispole_models.train.floating import FLOAT_FILE, float_network
from irispole_models.train.loop import Batches, optimise
from irispole_models.train.network import Network
from irispole_models.train.recipes import RECIPES

_CALIBRATION_BATCHES = 12
_MOST_FLOAT_WEIGHTS = 10**6  # a larger network's bundle keeps its integers only
_FINE_TUNING = 0.1  # of the steps and of the learning rate


@dataclass(frozen=True)
class Run:
    task: str
    profile: str
    datasets: Sequence[Path]
    shares: Sequence[float] = ()
    parent: Path | None = None  # a bundle to fine-tune
    steps: int | None = None
    int8_steps: int | None = None
    seed: int = 0


def train(run: Run, checkpoints: Path, device: str | None, workers: int) -> Bundle:
    """Goes on from the folder `checkpoints` if the same run left it."""
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda: PyTorch finds no CUDA device")
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(
        max(torch.get_num_threads() - workers, 1)
    )  # sharing a core with a worker stalls all
    if (run.task, run.profile) not in RECIPES:
        raise UsageError(f"the {run.profile} profile has no {run.task} network")
    torch.set_flush_denormal(True)  # vanishing gradients would slow a CPU severalfold
    recipe = RECIPES[run.task, run.profile]
    parent = Bundle.read_for(run.parent, run.task, run.profile) if run.parent else None
    share = _FINE_TUNING if parent else 1
    steps = round(recipe.floating.steps * share) if run.steps is None else run.steps
    floating = replace(recipe.floating, steps=steps, rate=recipe.floating.rate * share)
    quantised = (
        recipe.quantised if run.int8_steps is None else replace(recipe.quantised, steps=run.int8_steps)
    )
    lessons = prepare(run.task, run.profile, run.datasets, run.shares)
    _claim(checkpoints, json.dumps([asdict(run), lessons.sources], default=str))

    torch.manual_seed(run.seed)
    network = float_network(parent) if parent else Network(recipe.graph())
    network.to(device)
    optimise(
        network, Batches(lessons.example, floating, run.seed), lessons.loss, checkpoints / "float.pt", workers
    )
    network.fold()
    arrays = network.arrays()
    batches = Batches(lessons.example, quantised, run.seed)
    network.calibrate([batches[step][0].to(device) for step in range(_CALIBRATION_BATCHES)])
    optimise(network, batches, lessons.loss, checkpoints / "int8.pt", workers)

    int8 = f"{quantised.steps} steps of quantisation-aware training" if quantised.steps else "calibration"
    history = f"{floating.steps} steps of {floating.batch} images, then INT8 by {int8}; seed {run.seed}"
    past = Card.of(parent) if parent else Card([], [], False, [])
    data = list(dict.fromkeys(past.data + lessons.sources))
    files = (
        network.integer_graph().files()
        | Card(data, past.terms, past.research_only, [*past.training, history]).files()
    )
    if lessons.simulated and (not parent or SIMULATED_FILE in parent.files):
        files[SIMULATED_FILE] = b""
    if sum(array.size for array in arrays.values()) <= _MOST_FLOAT_WEIGHTS:
        files[FLOAT_FILE] = pack_arrays({name: array.astype(np.float16) for name, array in arrays.items()})
    return Bundle(run.task, run.profile, files)


def _claim(checkpoints: Path, description: str) -> None:
    run_file = checkpoints / "run.json"
    if run_file.exists() and run_file.read_text() != description:
        raise UsageError(
            f"{checkpoints} holds a run with other data or options; remove it or choose another --out"
        )
    checkpoints.mkdir(parents=True, exist_ok=True)
    run_file.write_text(description)
