"""`irispole compare`: what counts as a difference, and what does not."""

import json
import shutil

import cv2
import pytest

from irispole_sim.hil.differences import compare
from support.command import irispole, lines


@pytest.fixture(scope="module")
def first(walk, tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    irispole("replay", walk, "--out", out, "--trace")
    return out


@pytest.fixture
def second(first, tmp_path):
    return shutil.copytree(first, tmp_path / "second")


def edit(path, change):
    content = lines(path)
    change(content)
    path.write_text("".join(json.dumps(line) + "\n" for line in content))


def test_a_replay_of_a_moved_recording_is_the_same(first, walk, tmp_path):
    irispole("replay", shutil.copy(walk, tmp_path / "moved.irisrec"), "--out", tmp_path / "out")
    said = irispole("compare", first, tmp_path / "out").stdout
    assert "The same" in said
    assert "needs --trace" in said


@pytest.mark.parametrize(("shift_px", "fields"), [(0.2, []), (0.3, ["iris.r"]), (float("nan"), ["iris.r"])])
def test_a_circle_may_move_by_a_quarter_of_a_pixel(first, second, shift_px, fields):
    edit(second / "results.jsonl", lambda eyes: eyes[0]["iris"].update(r=eyes[0]["iris"]["r"] + shift_px))
    assert [found.field for eye in compare(first, second).eyes for found in eye.differences] == fields


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "trace-detector",
            lambda rows: rows[2].update(outputs=""),
            "frame 2: detector: the same pixels gave",
        ),
        (
            "trace-segmenter",
            lambda rows: rows[0].update(input=""),
            "segmenter: it was given different pixels",
        ),
        ("frames", lambda rows: rows[-1].update(lost="dropped"), "processed against dropped"),
        ("results", lambda rows: rows.pop(), "eye: only in the first"),
        ("results", lambda rows: rows[0].update(pupil=None), "pupil: found against none"),
        ("passages", lambda rows: rows[0]["lens"].update(verdict="textured"), "against textured"),
        ("passages", lambda rows: rows[0]["best_frames"].pop(), "delivery best_frames"),
    ],
)
def test_each_kind_of_difference_is_named(first, second, file, change, message):
    edit(second / f"{file}.jsonl", change)
    assert message in irispole("compare", first, second, status=1).stdout


def test_a_turned_pattern_differs(first, second):
    path = str(second / next(eye["pattern"] for eye in lines(second / "results.jsonl") if eye["pattern"]))
    cv2.imwrite(path, cv2.imread(path, cv2.IMREAD_GRAYSCALE)[:, ::-1])
    (difference,) = compare(first, second).describe()
    assert "pattern:" in difference


@pytest.mark.parametrize(("gap", "same"), [(0.5, True), (2, False)])
def test_only_tied_frames_may_be_chosen_in_either_order(second, tmp_path, gap, same):
    best = lines(second / "passages.jsonl")[0]["best_frames"][0]

    def score(eyes):
        for eye in filter(lambda eye: eye["quality"], eyes):
            eye["quality"]["score"] = 50 + gap * (eye["frame"] == best)

    edit(second / "results.jsonl", score)
    third = shutil.copytree(second, tmp_path / "third")
    edit(third / "passages.jsonl", lambda rows: rows[0]["best_frames"].reverse())
    assert compare(second, third).same == same


@pytest.mark.parametrize(
    ("summary", "message"),
    [(None, "not what a replay wrote"), ("[]", "damaged"), ('{"format_version": 2}', "newer")],
)
def test_a_folder_that_cannot_be_compared_is_explained(first, tmp_path, summary, message):
    if summary:
        (tmp_path / "summary.json").write_text(summary)
    assert message in irispole("compare", first, tmp_path, status=2).stderr
