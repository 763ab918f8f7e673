"""Both profiles side by side on the test splits, in the shape of the paper's tables."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from irispole.core.config import load_config
from irispole.core.geometry import Circle, Placement
from irispole.vision.paper import REGION_RADII
from irispole.vision.segment import VIEW_PX
from irispole.wiring.profiles import DEFAULT, PAPER
from irispole_models.data.eyes import LabelledEye, load_eyes, read_labelled
from irispole_models.data.faces import load_faces
from irispole_models.quant import dpu
from irispole_models.quant.integer import IntegerGraph
from irispole_models.train.floating import FLOAT_FILE, FloatEngine
from irispole_sim.evaluate import eyes
from irispole_sim.evaluate.faces import DetectionTally, run_faces
from irispole_sim.evaluate.recognition import plot_det
from irispole_sim.evaluate.text import table
from irispole_sim.evaluate.walkbys import Score, run_scenes, walkby_scenes
from irispole_sim.evaluate.walkers import identify_walkers
from irispole_sim.pc import Pc
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.drawn_people import drawn_people

Rows = dict[str, dict[str, object]]
_SITE_PEOPLE = 10_000
_DATASETS = {"IITD": "iitd", "ITMO": "itmo", "UTIRIS": "utiris"}
# Dice on IITD and millions of parameters, as the paper's Table 7 quotes them. Their split is not ours.
_PUBLISHED = {"ES-Net": (0.9797, "-"), "Lightweight U-Net": (0.9759, 0.037), "The paper": (0.9706, 4.37)}


@dataclass(frozen=True)
class _Measured:
    pc: Pc
    stills: dict[str, list[eyes.MeasuredEye]]
    conditions: dict[str, DetectionTally]
    rules: dict[str, DetectionTally]


def compare(data: Path, walkby_count: int, variants: int, det_plot: Path) -> dict[str, str]:
    """Markdown tables by name. `data` holds the folders iitd, itmo, utiris and faces."""
    entries = {name: [e for e in load_eyes(data / f) if e.split == "test"] for name, f in _DATASETS.items()}
    pictures = [entry.read() for entry in load_faces(data / "faces") if entry.split == "test"]
    runs = {}
    for profile in (PAPER, DEFAULT):
        pc = Pc(profile, load_config(profile.defaults))
        stills = {
            name: eyes.run_eyes(pc.still_segmenter(), entries[name], pc.encoder(), keep=True)
            for name in entries
        }
        tallies = run_faces(pc.engine("detector"), pictures, pc.config.detect, variants)
        runs[profile.name] = _Measured(pc, stills, *tallies)
    cast = Cast.of(data / "faces", data / "utiris", "test", runs["default"].pc)
    no_variance_test = Pc(PAPER, load_config(PAPER.defaults, None, ["filter.least_variance=0"]))
    poles = {
        "paper": runs["paper"].pc,
        "paper, variance test off": no_variance_test,
        "default": runs["default"].pc,
    }
    scores = {name: run_scenes(pc, cast, walkby_scenes(walkby_count)) for name, pc in poles.items()}
    encoder, rate = runs["default"].pc.encoder(), runs["default"].pc.config.recognition.false_accept_rate
    crowd = drawn_people(encoder, _SITE_PEOPLE - len({entry.subject for entry in entries["UTIRIS"]}))
    walkbys = {
        name: score.figures()
        | identify_walkers(score.walkers, runs[name.split(",")[0]].stills["UTIRIS"], crowd, encoder, rate)
        for name, score in scores.items()
    }
    detection: Rows = {
        f"{condition}, {name}": {**run.conditions[condition].figures()}
        for condition in runs["default"].conditions
        for name, run in runs.items()
    }
    rules: Rows = {
        f"{rule}, {name}": {"TP": tally.found, "FN": tally.wanted - tally.found, "FP": tally.false}
        for name, run in runs.items()
        for rule, tally in run.rules.items()
    }
    return {
        "recognition": table("Data, profile", _recognition(runs, det_plot)),
        "walk-bys": table(
            "", {row: {name: walkbys[name][row] for name in walkbys} for row in walkbys["default"]}
        ),
        "filter": table("Data, profile", _filter(runs, scores)),
        "circles": table("Method", _circles(runs)),
        "detection": table("Condition, profile", detection),
        "rule": table("Classes needed, profile", rules),
        "dice": table("Profile, arithmetic", _dice(runs)),
        "networks": table("Network, profile", _networks(runs)),
        "published": table("Method", _published(runs)),
    }


def _recognition(runs: Mapping[str, _Measured], det_plot: Path) -> Rows:
    outcomes = {
        f"{data}, {name}": run.stills[data] for data in ("IITD", "UTIRIS") for name, run in runs.items()
    }
    trials = {name: eyes.trials_of(group) for name, group in outcomes.items()}
    plot_det({name: each for name, each in trials.items() if each}, det_plot)
    return {
        name: {column: cell for column, cell in eyes.figures(group, trials[name]).items() if column != "Dice"}
        for name, group in outcomes.items()
    }


def _filter(runs: Mapping[str, _Measured], scores: Mapping[str, Score]) -> Rows:
    counts = {
        f"{data}, {name}": Counter("TP" if outcome.in_focus else "FN" for outcome in run.stills[data])
        for data in ("IITD", "UTIRIS")
        for name, run in runs.items()
    } | {f"Walk-bys, {name}": score.counts for name, score in scores.items()}
    rows: Rows = {}
    for name, n in counts.items():
        shares = {"Precision": n["FP"], "Recall": n["FN"], "F1": (n["FP"] + n["FN"]) / 2}
        rows[name] = {kind: n[kind] for kind in ("TP", "TN", "FP", "FN")}
        rows[name] |= {
            kind: f"{n['TP'] / (n['TP'] + rest):.3f}" if n["TP"] + rest else "-"
            for kind, rest in shares.items()
        }
    return rows


def _circles(runs: Mapping[str, _Measured]) -> Rows:
    """Against the smallest circle round the true mask, in pixels of the paper's 128x128 view."""
    rows: Rows = {}
    for method, profile in (("Hough", "paper"), ("Histogram (paper)", "paper"), ("Fit (default)", "default")):
        errors = []
        for outcome in runs[profile].stills["IITD"]:
            truth, iris = (
                LabelledEye.from_mask(*read_labelled(outcome.entry)),
                _iris(outcome, method == "Hough"),
            )
            if truth and iris:
                true, unit = truth.iris_circle, VIEW_PX / (REGION_RADII * truth.iris_circle.r)
                errors.append(unit * np.array([iris.r, abs(iris.r - true.r), math.dist(iris[:2], true[:2])]))
        columns = zip(("Radius", "Error in radius", "Error in centre"), np.transpose(errors), strict=False)
        rows[method] = {"Eyes": len(errors)} | {
            name: f"{v.mean():.2f} ± {v.std():.2f}" for name, v in columns
        }
    return rows


def _iris(outcome: eyes.MeasuredEye, hough: bool) -> Circle | None:
    """The profile's own circle, or the one that the paper considered and turned down."""
    analysis = outcome.analysis
    if not analysis or not analysis.found:
        return None
    if not hough:
        return analysis.crop.placement.circle(analysis.found.iris)
    mask = cv2.GaussianBlur((analysis.segmentation.disc[::2, ::2] > 0).astype(np.uint8) * 255, (0, 0), 1)
    circles = cv2.HoughCircles(mask, cv2.HOUGH_GRADIENT, 1, VIEW_PX, None, 100, 5, 16, 42)
    to_image = analysis.crop.placement.of(Placement.at_corner(0, 0, 2))
    return None if circles is None else to_image.circle(Circle(*circles.reshape(-1, 3)[0].tolist()))


def _dice(runs: Mapping[str, _Measured]) -> Rows:
    def cells(stills: Mapping[str, Sequence[eyes.MeasuredEye]]) -> dict[str, object]:
        return {f"Dice, {data}": f"{eyes.mean_dice(stills[data]):.4f}" for data in ("IITD", "ITMO")}

    rows: Rows = {}
    for name, run in runs.items():
        rows[f"{name}, INT8"] = cells(run.stills)
        if FLOAT_FILE in (bundle := run.pc.bundle("segmenter")).files:
            segmenter = run.pc.still_segmenter(FloatEngine(bundle))
            stills = {
                data: eyes.run_eyes(segmenter, [o.entry for o in run.stills[data]])
                for data in ("IITD", "ITMO")
            }
            rows[f"{name}, float"] = cells(stills)
    return rows


def _networks(runs: Mapping[str, _Measured]) -> Rows:
    rows: Rows = {}
    for task in ("detector", "segmenter"):
        for name, run in runs.items():
            model = IntegerGraph.from_bundle(run.pc.bundle(task))
            rows[f"{task}, {name}"] = {
                "Parameters, M": f"{model.parameters / 1e6:.2f}",
                "DPU cycles (estimated)": f"{(cycles := dpu.total_cycles(model.graph)):,}",
                "DPU ms (estimated)": f"{dpu.milliseconds(cycles):.1f}",
            }
    return rows


def _published(runs: Mapping[str, _Measured]) -> Rows:
    figures: dict[str, tuple[float | None, object]] = {
        f"{name} (published)": row for name, row in _PUBLISHED.items()
    }
    for name, run in runs.items():
        parameters = IntegerGraph.from_bundle(run.pc.bundle("segmenter")).parameters
        figures[f"{name} profile (measured)"] = eyes.mean_dice(run.stills["IITD"]), f"{parameters / 1e6:.2f}"
    ranked = sorted(figures.items(), key=lambda item: -(item[1][0] or 0))
    return {name: {"Dice on IITD": f"{dice:.4f}", "Parameters, M": size} for name, (dice, size) in ranked}
