"""Renders people walking past the pole, as a folder of frames with its ground truth."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from irispole.core.geometry import Circle, Floats, Placement, Window
from irispole.core.sensor_settings import SENSOR_FPS
from irispole.core.values import LEFT, RIGHT
from irispole_models.data import camera, lenses, prints
from irispole_sim.synth import optics
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.crowds import CROWDS
from irispole_sim.synth.head import COARSE, Head, Pose
from irispole_sim.synth.shot import Noise, Shot
from irispole_sim.synth.truth import TRUTH
from irispole_sim.synth.walk import Walk

FORMAT_VERSION = 1

Moment = dict[int, float]  # who is in view in one frame, and the time of each one's own walk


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
    crowd: str | None = None  # one of `CROWDS`: two people at once, in place of `people` in a row
    # A pole that is badly set up:
    focus_m: float = optics.FOCUS_M
    light: float = 1.0  # a share of the usual
    shift_mm: complex = 0  # of everyone, to the right and down in the picture


class Film:
    """A `FrameSource` that renders a scene as it is read, once. `truth` grows with it."""

    live = False

    def __init__(self, scene: Scene, cast: Cast) -> None:
        self._scene, self._cast = scene, cast
        self._subjects: list[str | None] = []
        self._rng = rng = np.random.default_rng([scene.seed, *b"walk-by"])
        walks = [
            Walk.draw(rng, scene.speed_m_s, scene.mishaps) for _ in range(2 if scene.crowd else scene.people)
        ]
        if scene.crowd:
            walks = list(CROWDS[scene.crowd](rng, *walks))
        self._walks = [replace(walk, offset_mm=walk.offset_mm + scene.shift_mm) for walk in walks]
        self._moments = _together(rng, walks) if scene.crowd else _in_a_row(rng, walks)
        self._exposure, noise_levels = scene.light * rng.uniform(0.65, 1.1), rng.uniform(1, 3)
        self._backdrop = _corridor(rng, scene.frame_px // COARSE)
        self._noise = Noise.draw(rng, scene.frame_px, noise_levels)
        self.truth: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "seed": scene.seed,
            "fps": SENSOR_FPS,
            "people": [{} for _ in walks],
            "frames": [],
        }

    def __len__(self) -> int:
        return len(self._moments)

    def __iter__(self) -> Iterator[Shot]:
        heads: dict[int, Head] = {}  # of those in view alone, since each is large
        for index, moment in enumerate(self._moments):
            heads = {person: heads.get(person) or self._head(person) for person in moment}
            people = sorted(moment, key=lambda person: -self._walks[person].distance_m(moment[person]))
            poses = [
                (heads[person], _pose(self._walks[person], moment[person], self._scene)) for person in people
            ]
            noise = self._noise.shifted(self._rng)
            shot = Shot(index, index / SENSOR_FPS, self._backdrop, poses, self._exposure, noise)
            eyes = []
            for depth, (person, (head, pose)) in enumerate(zip(people, poses, strict=True)):
                for side, iris in zip(
                    (RIGHT, LEFT), map(pose.frame_of_mm.circle, head.irises_mm), strict=True
                ):
                    eye = {"person": person, "side": side, "hidden": shot.hides(depth, iris)}
                    eyes.append(
                        eye | _truth(iris, pose, self._walks[person].distance_m(moment[person]), self._scene)
                    )
            self.truth["frames"].append({"frame": index, "eyes": eyes})
            yield shot

    def close(self) -> None:
        """Nothing is open."""

    def _head(self, person: int) -> Head:
        """Casts and dresses someone, and notes it in the truth."""
        rng, scene = self._rng, self._scene
        eyes = self._cast.other_eyes(rng, self._subjects if scene.crowd else ())
        self._subjects.append(eyes[0].subject)
        glasses = scene.mishaps and rng.random() < 0.25
        lens = scene.lenses[person % len(scene.lenses)]
        lens = camera.pick(rng, lenses.FAMILIES) if lens == "textured" else lens
        if lens != "none":
            eyes = eyes[0].wearing(lenses.draw_lens(rng, lens)), eyes[1].wearing(lenses.draw_lens(rng, lens))
        medium = scene.prints[person % len(scene.prints)]
        medium = camera.pick(rng, prints.MEDIA) if medium == "printed" else medium
        sheet = None if medium == "none" else prints.draw_print(rng, medium)
        if sheet:
            self._walks[person] = replace(self._walks[person], blink_s=None)
        self.truth["people"][person] = {
            "speed_m_s": self._walks[person].speed_m_s,
            "glasses": glasses,
            "lens": lens,
            "print": medium,
            "eyes": {RIGHT: eyes[0].source, LEFT: eyes[1].source},
        }
        return Head(rng, self._cast.face(rng), eyes, glasses, sheet)


def write_walkby(out: Path, scene: Scene, cast: Cast) -> dict[str, Any]:
    """Frames are uncompressed PGM, which replay maps into memory. Returns the ground truth."""
    film = Film(scene, cast)
    for shot in tqdm(film, unit="frame", leave=False, disable=None):
        rows, columns = shot.shape
        with (out / f"frame_{shot.index:05}.pgm").open("wb") as file:
            file.write(b"P5\n%d %d\n255\n" % (columns, rows))
            file.write(shot.crop(Window(0, 0, columns, rows)).data)
    (out / TRUTH).write_text(json.dumps(film.truth))
    return film.truth


def _in_a_row(rng: Generator, walks: Sequence[Walk]) -> list[Moment]:
    """With a few empty frames before each person; or a second of them, if there is nobody."""
    gaps = [int(rng.integers(1, 8)) for _ in walks]
    moments: list[Moment] = []
    for person, (gap, walk) in enumerate(zip(gaps, walks, strict=True)):
        times_s = _exposure_times(rng, *walk.span_s)
        moments += [{} for _ in range(gap)] + [{person: time_s} for time_s in times_s]
    return moments + [{} for _ in range(2 if walks else round(SENSOR_FPS))]


def _together(rng: Generator, walks: Sequence[Walk]) -> list[Moment]:
    spans_s = [(walk.at_s + walk.span_s[0], walk.at_s + walk.span_s[1]) for walk in walks]
    return [
        {
            person: now_s - walks[person].at_s
            for person, (start_s, end_s) in enumerate(spans_s)
            if start_s <= now_s < end_s
        }
        for now_s in _exposure_times(rng, min(start for start, _ in spans_s), max(end for _, end in spans_s))
    ]


def _exposure_times(rng: Generator, start_s: float, end_s: float) -> list[float]:
    period_s = 1 / SENSOR_FPS
    return [float(time_s) for time_s in np.arange(start_s - rng.uniform(0, period_s), end_s, period_s)]


def _corridor(rng: Generator, size_px: int) -> Floats:
    """Far behind, out of the strobe's reach, and out of focus."""
    shape = size_px, size_px
    walls = rng.uniform(8, 20) + 3 * camera.smooth_noise(rng, shape, (2, 9))
    lamp = camera.ellipse(
        shape, rng.uniform(0, size_px), rng.uniform(0, size_px), (size_px / 14, size_px / 14), 0.6
    )
    return camera.blend(walls, rng.uniform(15, 70), lamp)


def _pose(walk: Walk, time_s: float, scene: Scene) -> Pose:
    zoom, centre = scene.frame_px / optics.SENSOR_PX, (scene.frame_px - 1) / 2

    def placement(at_s: float) -> Placement:
        scale, place = zoom * optics.px_per_mm(walk.distance_m(at_s)), walk.place_mm(at_s)
        return Placement(centre + scale * place.real, centre + scale * place.imag, scale)

    now, later = placement(time_s), placement(time_s + optics.EXPOSURE_S)
    defocus_px = zoom * optics.defocus_px(walk.distance_m(time_s), scene.focus_m)
    return Pose(now, defocus_px, (later.x - now.x, later.y - now.y), walk.lids(time_s))


def _truth(iris: Circle, pose: Pose, distance_m: float, scene: Scene) -> dict[str, Any]:
    """About one eye. Blurs are in the real sensor's pixels."""
    zoom, centre = scene.frame_px / optics.SENSOR_PX, (scene.frame_px - 1) / 2
    return {
        "iris": iris._asdict(),
        "in_frame": bool(max(abs(iris.x - centre), abs(iris.y - centre)) + iris.r < scene.frame_px / 2),
        "in_focus": bool(abs(distance_m - scene.focus_m) <= optics.DEPTH_OF_FIELD_M / 2),
        "lids": pose.lids,
        "distance_m": distance_m,
        "defocus_px": pose.defocus_px / zoom,
        "motion_px": math.hypot(*pose.motion_px) / zoom,
    }
