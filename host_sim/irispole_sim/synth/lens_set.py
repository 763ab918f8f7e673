"""Lays simulated lenses over a dataset of bare eyes, in IIIT-D CLI's layout."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import trange

from irispole.core.config import FilterSettings
from irispole.core.errors import UsageError
from irispole.core.geometry import Gray, Placement
from irispole.core.values import Crop
from irispole.sources.images import png
from irispole.vision.crop import NOMINAL_RADIUS_PX
from irispole.vision.focus import focus
from irispole_models.data import camera, lenses
from irispole_models.data.eyes import EyeEntry, LabelledEye, read_labelled
from irispole_models.data.lens_sets import COLORED, NORMAL, SIMULATED, TRANSPARENT

_KINDS = (NORMAL, COLORED, TRANSPARENT, COLORED, NORMAL)


def write_lens_set(
    out: Path, datasets: Sequence[Sequence[EyeEntry]], count: int, seed: int, dark: bool, defocus_px: float
) -> None:
    """Subjects keep their split. The masks are of the bare eyes, for testing the segmenter under lenses."""
    entries = [(number, entry) for number, dataset in enumerate(datasets) for entry in dataset]
    order = np.random.default_rng(seed).permutation(len(entries))
    rows = [("image", "mask", "subject", "eye", "split", "lens", "family", "simulated")]
    for index in trange(count, unit="image", delay=1, leave=False, disable=None):
        rng = np.random.default_rng([seed, index, *b"lens"])
        number, entry = entries[order[index // 2 % len(entries)]]  # twice, mostly once in each class
        eye = LabelledEye.from_mask(*read_labelled(entry))
        if eye is None:
            raise UsageError(f"the mask {entry.mask} is empty")
        kind, image = _KINDS[index % len(_KINDS)], another_iris(rng, eye)
        if focus(Crop(eye.image, Placement(), eye.iris_circle)) < FilterSettings().least_focus:
            kind = NORMAL  # its blur would erase the ink, and the label would be noise
        family = {NORMAL: "", TRANSPARENT: lenses.CLEAR, COLORED: camera.pick(rng, lenses.FAMILIES)}[kind]
        if family:
            image = lenses.wear(
                image, lenses.draw_lens(rng, family), eye.iris_circle, eye.pupil_circle, eye.mask
            )
        subject = f"{number}-{entry.subject}"
        paths = f"{subject}/{kind}/{index:05}.png", f"masks/{index:05}.png"
        for path, pixels in zip(
            paths, (_another_camera(rng, image, eye, dark, defocus_px), eye.mask), strict=True
        ):
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (out / path).write_bytes(png(pixels))
        rows.append((*paths, subject, entry.eye, entry.split, kind, family, SIMULATED))
    with (out / "index.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def another_iris(rng: Generator, eye: LabelledEye) -> Gray:
    """Another amount of texture and other shading, so that the dataset's own mean nothing."""
    image, weight = eye.image.astype(np.float32), eye.mask / np.float32(255)
    sigma = eye.iris_circle.r * rng.uniform(0.03, 0.1)
    smooth = cv2.GaussianBlur(image * weight, (0, 0), sigma) / (
        cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-3
    )
    inside = cv2.GaussianBlur(cv2.erode(weight, np.ones((5, 5))), (0, 0), 1.5)
    image = camera.blend(image, smooth, inside * np.float32(rng.uniform(-0.3, 0.85)))
    x, y, r = eye.iris_circle
    depth = camera.ellipse(image.shape, x, y, (1.1 * r, 1.1 * r), 1)  # 0 beyond the limbus, 1 at the centre
    shading = np.interp(depth, np.linspace(0, 0.8, 6), [0, *rng.normal(0, 0.1, 5)])
    return camera.to_bytes(image * np.exp(shading * cv2.GaussianBlur(weight, (0, 0), 0.03 * r)))


def _another_camera(rng: Generator, image: Gray, eye: LabelledEye, dark: bool, defocus_px: float) -> Gray:
    """The same for both classes, and after the lens, so that nothing but the ink tells them apart."""
    unit = eye.iris_circle.r / NOMINAL_RADIUS_PX
    motion_px = rng.normal(0, 3 * unit, 2)
    levels = camera.blur(
        image.astype(np.float32), rng.uniform(0, defocus_px) * unit, (motion_px[0], motion_px[1])
    )
    if rng.random() < 0.3:  # a camera with fewer pixels
        small = cv2.resize(
            levels, None, fx=(shrink := rng.uniform(0.6, 0.95)), fy=shrink, interpolation=cv2.INTER_AREA
        )
        levels = cv2.resize(small, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    levels = camera.relight(rng, levels)
    spread = rng.uniform(6, 14) if dark else camera.log_uniform(rng, 10, 60)
    gain = min(spread / float(levels.std()), 220 / float(np.percentile(levels[eye.mask > 0], 90)))
    levels = levels * np.float32(gain) + np.float32(rng.uniform(0, 25))
    return camera.sense(rng, levels, most_noise=min(4, 0.12 * float(levels.std()) + 0.3))
