"""Bare eyes, lens wearers and prints, all as hard as real ones and through many cameras.

Whatever is not the fake itself is drawn in the same way for every class, so that it tells a model nothing.
"""

from __future__ import annotations

import csv
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import trange

from irispole.core.config import FilterSettings
from irispole.core.errors import UsageError
from irispole.core.geometry import Circle, Floats, Gray, Placement, Window
from irispole.core.values import Crop
from irispole.sources.images import png
from irispole.vision.focus import focus
from irispole_models.data import camera, hard_eyes, infrared, lenses, prints
from irispole_models.data.eyes import EyeEntry, LabelledEye, read_labelled
from irispole_models.data.lens_sets import COLORED, NORMAL, SIMULATED, TRANSPARENT
from irispole_sim.synth.lens_set import another_iris

_BEHIND_A_LENS, _IN_FRONT_OF_A_LENS = {"pupil", "gaze"}, {"lids", "lashes", "glints", "glasses"}
_CHANCE_OF_EACH_KIND = 0.25
_GLINT_LEVEL = 235


def write_fake_set(
    out: Path, datasets: Sequence[Sequence[EyeEntry]], count: int, seed: int, printed_share: float
) -> None:
    """Each subject is drawn as often as any other, and keeps their split."""
    subjects: defaultdict[str, list[EyeEntry]] = defaultdict(list)
    for number, dataset in enumerate(datasets):
        for entry in dataset:
            subjects[f"{number}-{entry.subject}"].append(entry)
    rows = [("image", "subject", "eye", "split", "lens", "family", "print", "simulated")]
    (out / "images").mkdir(parents=True)
    for index in trange(count, unit="image", delay=1, leave=False, disable=None):
        rng = np.random.default_rng([seed, index, *b"fake"])
        subject = camera.pick(rng, list(subjects))
        entry = camera.pick(rng, subjects[subject])
        eye = LabelledEye.from_mask(*read_labelled(entry))
        if eye is None:
            raise UsageError(f"the mask {entry.mask} is empty")
        medium = camera.pick(rng, prints.MEDIA) if rng.random() < printed_share else ""
        family = "" if medium else _any_lens(rng, eye)
        kind = {"": NORMAL, lenses.CLEAR: TRANSPARENT}.get(family, COLORED)
        path = f"images/{index:05}.png"
        (out / path).write_bytes(png(_picture(rng, eye, family, medium)))
        rows.append((path, subject, entry.eye, entry.split, kind, family, medium or "none", SIMULATED))
    with (out / "index.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def _any_lens(rng: Generator, eye: LabelledEye) -> str:
    if focus(Crop(eye.image, Placement(), eye.iris_circle)) < FilterSettings().least_focus:
        return ""  # its blur would erase the ink, and the label would be noise
    return str(rng.choice(["", lenses.CLEAR, camera.pick(rng, lenses.FAMILIES)], p=[0.45, 0.05, 0.5]))


def _picture(rng: Generator, eye: LabelledEye, family: str, medium: str) -> Gray:
    kinds = set(hard_eyes.some_kinds(rng, _CHANCE_OF_EACH_KIND))
    eye = _close_up(eye)
    eye = replace(eye, image=another_iris(rng, eye))
    eye = hard_eyes.harden(rng, replace(eye, image=_marked(rng, eye)), kinds & _BEHIND_A_LENS)
    if family:
        lens = lenses.draw_lens(rng, family)
        eye = replace(eye, image=lenses.wear(eye.image, lens, eye.iris_circle, eye.pupil_circle, eye.mask))
    eye = hard_eyes.harden(rng, eye, kinds & _IN_FRONT_OF_A_LENS)
    levels = _lit(rng, eye)
    if medium:
        sheet = prints.draw_print(rng, medium)
        levels = sheet.showing(levels, eye.iris_circle.r)
        levels = prints.with_edge(rng, levels, eye.iris_circle, sheet) if rng.random() < 0.2 else levels
    return _photographed(rng, levels, eye)


def _close_up(eye: LabelledEye) -> LabelledEye:
    """No more than the pole's crop shows."""
    x, y, r = eye.iris_circle
    window = Window.around(x, y, round(3.8 * r), round(3 * r)).within(eye.image.shape)
    moved = Placement(-window.left, -window.top).circle
    image, disc, pupil = (window.of(plane) for plane in (eye.image, eye.disc, eye.pupil))
    return LabelledEye(image, disc, pupil, moved(eye.iris_circle), moved(eye.pupil_circle))


def _marked(rng: Generator, eye: LabelledEye) -> Gray:
    """With what real irises have that looks like ink: freckles, nodules, furrows and a dark limbus."""
    x, y, r = eye.iris_circle
    shape = eye.image.shape
    marks: Floats = np.zeros(shape, np.float32)
    if rng.random() < 0.3:
        depth, ring = rng.uniform(-0.35, 0.3), rng.uniform(0.65, 0.85)
        for angle in rng.uniform(0, math.tau, rng.integers(2, 24)):
            distance = r * rng.normal(ring, 0.06)
            centre = round(x + distance * math.cos(angle)), round(y + distance * math.sin(angle))
            cv2.circle(marks, centre, round(r * rng.uniform(0.015, 0.05)), (depth * rng.uniform(0.3, 1),), -1)
    for _ in range(rng.integers(2, 9) if rng.random() < 0.3 else 0):
        reach, start_deg = round(r * rng.uniform(0.68, 0.92)), rng.uniform(0, 360)
        arc_deg = start_deg, start_deg + rng.uniform(30, 140)
        cv2.ellipse(marks, (round(x), round(y)), (reach, reach), 0, *arc_deg, (rng.uniform(-0.3, 0.2),), 2)
    marks = cv2.GaussianBlur(marks, (0, 0), r * rng.uniform(0.008, 0.02))
    if rng.random() < 0.3:
        marks -= rng.uniform(0, 0.3) * (1 - camera.ellipse(shape, x, y, (r, r), rng.uniform(0.1, 0.35)))
    if rng.random() < 0.4:  # melanin darkens the whole of it
        marks = marks - rng.uniform(0, 0.4)
    inside = cv2.GaussianBlur(eye.mask / np.float32(255), (0, 0), r * rng.uniform(0.01, 0.04))
    return camera.to_bytes(eye.image * np.exp(marks * inside))


def _lit(rng: Generator, eye: LabelledEye) -> Floats:
    """The light that leaves the eye. Its glints are far brighter than the picture of it could hold."""
    levels, (x, y, r) = eye.image.astype(np.float32), eye.pupil_circle
    if rng.random() < 0.15:  # a lid hides the glint, or the light is elsewhere
        dark = float(np.median(levels[eye.pupil > 0])) if eye.pupil.any() else 0.0
        return camera.blend(levels, dark, cv2.GaussianBlur(eye.pupil / np.float32(255), (0, 0), 1))
    if rng.random() < 0.25:  # a ring of small lamps
        for angle in np.linspace(0, math.tau, rng.integers(2, 9), endpoint=False):
            infrared.glint(rng, levels, x + r * math.cos(angle) / 2, y + r * math.sin(angle) / 2, 0.08 * r)
    pupil, _ = infrared.around(levels, Circle(x, y, r), 1.2)
    pupil[pupil > _GLINT_LEVEL] *= camera.log_uniform(rng, 1, 8)
    return levels


def _photographed(rng: Generator, levels: Floats, eye: LabelledEye) -> Gray:
    r, shape = eye.iris_circle.r, levels.shape
    motion_px = rng.normal(0, 0.02 * r, 2) * (rng.random() < 0.6)
    levels = camera.blur(levels, r * rng.uniform(0, 0.035), (motion_px[0], motion_px[1]))
    levels *= np.exp(camera.smooth_noise(rng, shape, (3, 3)) * np.float32(rng.uniform(0, 0.2)))
    radius_px = rng.uniform(45, 140) if rng.random() < 0.97 else rng.uniform(30, 45)
    method = cv2.INTER_AREA if radius_px < r else cv2.INTER_CUBIC
    levels = cv2.resize(levels, None, fx=radius_px / r, fy=radius_px / r, interpolation=method)

    white = rng.uniform(45, 110) if rng.random() < 0.2 else rng.uniform(110, 250)
    shares = levels.clip(0, None) / max(float(np.percentile(levels[::4, ::4], 90)), 1)
    flare = np.float32(rng.uniform(0, 0.12))
    levels = np.float32(white) * (flare + (1 - flare) * cv2.pow(shares, camera.log_uniform(rng, 0.75, 1.3)))
    if rng.random() < 0.3:  # a sensor whose noise is smoothed, or coarser than its pixels
        cells = tuple(round(side / rng.uniform(1.3, 3)) for side in levels.shape)
        levels += camera.smooth_noise(rng, levels.shape, (cells[0], cells[1])) * np.float32(rng.uniform(0, 2))
    return camera.sense(rng, levels, most_noise=4)
