"""Renders people walking past the pole, as a folder of frames with its ground truth."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from irispole.core.geometry import Floats, Gray, Placement
from irispole.core.sensor_settings import SENSOR_FPS
from irispole.core.values import LEFT, RIGHT
from irispole_models.data import camera, lenses, prints
from irispole_sim.synth import optics
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.head import COARSE, Head, Pose, enlarged
from irispole_sim.synth.truth import TRUTH
from irispole_sim.synth.walk import Walk

FORMAT_VERSION = 1
_NOISE_SPREAD, _NOISE_SLACK_PX = 32, 256

Shot = tuple[Gray, list[dict[str, Any]]]


@dataclass(frozen=True)
class Scene:
    seed: int = 0
    people: int = 1
    speed_m_s: float | None = None
    mishaps: bool = True  # blinks, glasses, and walkers with one eye out of the frame
    frame_px: int = optics.SENSOR_PX  # fewer pixels show the same field of view
    # Person by person, repeating:
    lenses: tuple[str, ...] = ("none",)  # or "clear", "textured" or a family
    prints: tuple[str, ...] = ("none",)  # or "printed" or a medium


def write_walkby(out: Path, scene: Scene, cast: Cast, progress: bool = True) -> dict[str, Any]:
    """Frames are uncompressed PGM, which replay maps into memory. Returns the ground truth."""
    rng = np.random.default_rng([scene.seed, *b"walk-by"])
    walks = [Walk.draw(rng, scene.speed_m_s, scene.mishaps) for _ in range(scene.people)]
    gaps = [int(rng.integers(1, 8)) for _ in walks] + [
        2 if walks else round(SENSOR_FPS)
    ]  # frames with nobody
    times = [
        np.arange(walk.span_s[0] - rng.uniform(0, 1 / SENSOR_FPS), walk.span_s[1], 1 / SENSOR_FPS)
        for walk in walks
    ]
    exposure, noise = rng.uniform(0.65, 1.1), rng.uniform(1, 3)
    backdrop = _corridor(rng, scene.frame_px // COARSE)
    people: list[dict[str, Any]] = []

    def shots() -> Iterator[Shot]:
        for person, gap in enumerate(gaps):
            yield from [(enlarged(backdrop * exposure), [])] * gap
            if person < len(walks):
                eyes, glasses = cast.eyes(rng), scene.mishaps and rng.random() < 0.25
                lens = scene.lenses[person % len(scene.lenses)]
                lens = camera.pick(rng, lenses.FAMILIES) if lens == "textured" else lens
                if lens != "none":
                    eyes = (
                        eyes[0].wearing(lenses.draw_lens(rng, lens)),
                        eyes[1].wearing(lenses.draw_lens(rng, lens)),
                    )
                medium = scene.prints[person % len(scene.prints)]
                medium = camera.pick(rng, prints.MEDIA) if medium == "printed" else medium
                sheet = None if medium == "none" else prints.draw_print(rng, medium)
                walk = replace(walks[person], blink_s=None) if sheet else walks[person]
                head = Head(rng, cast.face(rng), eyes, glasses, sheet)
                sources = {RIGHT: eyes[0].source, LEFT: eyes[1].source}
                people.append(
                    {
                        "speed_m_s": walk.speed_m_s,
                        "glasses": glasses,
                        "lens": lens,
                        "print": medium,
                        "eyes": sources,
                    }
                )
                for time_s in times[person].tolist():
                    pose, truth = _pose(head, walk, time_s, scene.frame_px)
                    yield head.render(backdrop, pose, exposure), [{"person": person, **eye} for eye in truth]

    # Fresh noise for 16 million pixels would cost more than the picture, so one field is shifted about.
    grain = np.empty((scene.frame_px + _NOISE_SLACK_PX,) * 2, np.uint8)
    cv2.setRNGSeed(int(rng.integers(2**31)))
    cv2.randn(grain, np.array(128.0), np.array(float(_NOISE_SPREAD)))
    frames = []
    total = sum(gaps) + sum(map(len, times))
    for index, (frame, eyes) in enumerate(
        tqdm(shots(), total=total, unit="frame", leave=False, disable=None if progress else True)
    ):
        top, left = rng.integers(_NOISE_SLACK_PX, size=2)
        weight = noise / _NOISE_SPREAD
        noisy = cv2.addWeighted(
            frame, 1, grain[top:, left:][: len(frame), : len(frame)], weight, -128 * weight
        )
        with (out / f"frame_{index:05}.pgm").open("wb") as file:
            file.write(b"P5\n%d %d\n255\n" % noisy.shape)
            file.write(noisy.data)
        frames.append({"frame": index, "eyes": eyes})
    truth = {
        "format_version": FORMAT_VERSION,
        "seed": scene.seed,
        "fps": SENSOR_FPS,
        "people": people,
        "frames": frames,
    }
    (out / TRUTH).write_text(json.dumps(truth))
    return truth


def _corridor(rng: Generator, size_px: int) -> Floats:
    """Far behind, out of the strobe's reach, and out of focus."""
    shape = size_px, size_px
    walls = rng.uniform(8, 20) + 3 * camera.smooth_noise(rng, shape, (2, 9))
    lamp = camera.ellipse(
        shape, rng.uniform(0, size_px), rng.uniform(0, size_px), (size_px / 14, size_px / 14), 0.6
    )
    return camera.blend(walls, rng.uniform(15, 70), lamp)


def _pose(head: Head, walk: Walk, time_s: float, frame_px: int) -> tuple[Pose, list[dict[str, Any]]]:
    """How the head is seen, and the truth about each eye. Blurs there are in the real sensor's pixels."""
    zoom, centre = frame_px / optics.SENSOR_PX, (frame_px - 1) / 2

    def placement(at_s: float) -> Placement:
        scale, place = zoom * optics.px_per_mm(walk.distance_m(at_s)), walk.place_mm(at_s)
        return Placement(centre + scale * place.real, centre + scale * place.imag, scale)

    now, later, distance_m = placement(time_s), placement(time_s + optics.EXPOSURE_S), walk.distance_m(time_s)
    pose = Pose(
        now, zoom * optics.defocus_px(distance_m), (later.x - now.x, later.y - now.y), walk.lids(time_s)
    )
    truth = []
    for side, iris in zip((RIGHT, LEFT), map(now.circle, head.irises_mm), strict=True):
        truth.append(
            {
                "side": side,
                "iris": iris._asdict(),
                "in_frame": max(abs(iris.x - centre), abs(iris.y - centre)) + iris.r < frame_px / 2,
                "in_focus": abs(distance_m - optics.FOCUS_M) <= optics.DEPTH_OF_FIELD_M / 2,
                "lids": pose.lids,
                "distance_m": distance_m,
                "defocus_px": pose.defocus_px / zoom,
                "motion_px": math.hypot(*pose.motion_px) / zoom,
            }
        )
    return pose, truth
