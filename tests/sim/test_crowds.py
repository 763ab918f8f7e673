"""Two people close together, and poles that are badly set up, through `synth` and `replay`."""

import json
import shutil

import numpy as np
import pytest

from irispole.core.config import Config
from irispole.core.geometry import Window
from irispole.vision.resample import thumbnail
from irispole.wiring.profiles import DEFAULT
from irispole_sim.evaluate.walkbys import Score
from irispole_sim.pc import Pc
from irispole_sim.synth.cast import Cast
from irispole_sim.synth.walkby import Film, Scene
from support.command import irispole, lines


def replayed(folder, *scene, settings=()):
    irispole("synth", "--out", folder / "in", "--frame-px=2048", "--no-mishaps", *scene)
    irispole("replay", folder / "in", "--out", folder / "out", *settings)
    truth = json.loads((folder / "in/truth.json").read_text())
    shutil.rmtree(folder / "in")
    return truth, lines(folder / "out/results.jsonl")


@pytest.mark.parametrize(("crowd", "seed"), [("behind", 2), ("swap", 1), ("abreast", 2), ("crossing", 1)])
def test_two_people_are_two_passages_and_every_visible_eye_is_delivered(tmp_path, crowd, seed):
    truth, _ = replayed(tmp_path, f"--crowd={crowd}", f"--seed={seed}", "--speed=1.8")
    score = Score()
    score.add(truth, tmp_path / "out")
    assert (score.faults, score.counts["people"]) == ([], 2)


@pytest.mark.parametrize("setting", ["filter.least_focus=12", "filter.enabled=false"])
def test_a_low_focus_limit_leaves_a_lens_wearer_one_passage_that_is_never_clear(tmp_path, setting):
    _, results = replayed(tmp_path, "--lenses=textured", "--seed=3", "--speed=2", settings=["--set", setting])
    assert len({line["passage"] for line in results if line["pattern"]}) == 1
    assert {line["lens"]["verdict"] for line in lines(tmp_path / "out/passages.jsonl")} == {"textured"}


@pytest.mark.parametrize("scene", [["--focus=0.6"], ["--focus=1.1", "--light=0.04"]])
def test_a_lens_that_is_far_out_of_focus_gives_no_pattern(tmp_path, scene):
    assert replayed(tmp_path, "--speed=3", *scene)[1] == []
    candidates = [found for line in lines(tmp_path / "out/frames.jsonl") for found in line["candidates"]]
    focuses = [found["focus"] for found in candidates if found["focus"] is not None]
    assert len(focuses) > 10
    assert max(focuses) < 20


def test_a_smeared_eye_is_delivered_but_not_cleared_of_a_lens(tmp_path):
    replayed(tmp_path, "--crowd=crossing", "--seed=1", "--lenses=none,textured")
    verdicts = {line["lens"]["verdict"] for line in lines(tmp_path / "out/passages.jsonl")}
    assert verdicts == {"not_assessed", "textured"}


def test_the_crowd_table_counts_every_kind():
    printed = irispole("evaluate", "crowds", "--count=4").stdout
    cells = {row.split("|")[1].strip(): row.split("|")[2:5] for row in printed.splitlines()[2:7]}
    assert list(cells) == ["behind", "swap", "abreast", "crossing", "all"]
    assert [cell.split()[0] for cell in cells["all"]] == ["4", "0", "100.0%"]


def test_a_shot_rendered_in_parts_is_the_frame_that_synth_writes():
    film = Film(
        Scene(2, speed_m_s=4, frame_px=2048, crowd="abreast"),
        Cast.of(None, None, None, Pc(DEFAULT, Config())),
    )
    shot = next(shot for shot in film if any(eye["in_focus"] for eye in film.truth["frames"][-1]["eyes"]))
    whole = shot.crop(Window(0, 0, 2048, 2048)).astype(int)
    for eye in film.truth["frames"][-1]["eyes"]:
        window = Window.around(eye["iris"]["x"], eye["iris"]["y"], 241, 193).within(shot.shape)
        assert np.abs(shot.crop(window) - window.of(whole)).max() <= 2
    assert np.abs(shot.thumbnail.astype(int) - thumbnail(whole.astype(np.uint8))).mean() < 1
