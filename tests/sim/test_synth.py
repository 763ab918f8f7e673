import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.geometry import Circle, Window
from irispole.sources.images import read_image
from irispole_models.data import camera
from irispole_sim.synth.walk import Walk
from support.command import irispole


def test_the_truth_says_where_the_pupils_are_drawn(walkby):
    sharp = [
        (frame["frame"], eye) for frame in walkby.truth["frames"] for eye in frame["eyes"] if eye["in_focus"]
    ]
    assert len(sharp) >= 2 * 2 * 3
    for index, eye in sharp:
        iris, frame = Circle(**eye["iris"]), read_image(walkby.path / f"frame_{index:05}.pgm")
        assert 2 * 2 * iris.r == pytest.approx(263, rel=0.13)
        patch = Window.around(iris.x, iris.y, 81, 81).of(frame)
        assert np.argwhere(patch < np.median(patch[:, :8]) / 2).mean(0) == pytest.approx((40, 40), abs=7)


@given(st.integers(0, 10_000))
def test_an_iris_moves_at_most_about_200_px_a_frame_through_the_focus(seed):
    walk = Walk.draw(np.random.default_rng(seed), None, True)
    places = [walk.place_mm(frame / 47) for frame in range(-4, 5)]
    assert max(22.3 * abs(b - a) for a, b in itertools.pairwise(places)) < 200


@pytest.mark.parametrize(("disc_px", "motion_px"), [(12, 0), (12, 10), (30, 0)])
def test_blur_spreads_a_point_as_a_swept_disc_does(disc_px, motion_px):
    point = np.zeros((81, 81), np.float32)
    point[40, 40] = 1
    spread = camera.blur(point, disc_px, (motion_px, 0))
    sigmas = [math.sqrt(spread.sum(axis) @ (np.arange(81) - 40) ** 2) for axis in (0, 1)]
    assert sigmas == pytest.approx(
        [math.hypot(disc_px / 4, motion_px / math.sqrt(12)), disc_px / 4], rel=0.06
    )


def test_a_seed_repeats_and_given_pictures_are_used(drawn, tmp_path):
    for name in "ab":
        given_folders = "--faces", drawn / "faces/images", "--eyes", drawn / "eyes/images"
        irispole("synth", "--out", tmp_path / name, "--speed=4", "--frame-px=1024", *given_folders)
    assert all(
        path.read_bytes() == (tmp_path / "b" / path.name).read_bytes() for path in (tmp_path / "a").iterdir()
    )
    assert str(drawn / "eyes/images") in (tmp_path / "a/truth.json").read_text()
    assert "already exists" in irispole("synth", "--out", tmp_path / "a", status=2).stderr
