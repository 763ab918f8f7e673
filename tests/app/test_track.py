import cmath
import itertools
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.config import TrackSettings
from irispole.core.geometry import Box
from irispole.vision.detect import Candidate
from irispole.vision.track import Tracker


def face(centre=2048 + 2048j, size=1.0, sides="RL", sharp=False):
    places = [centre + {"R": -700, "L": 700}[side] * size for side in sides]
    boxes = [Box.around(place.real, place.imag, 263 * size, 263 * size) for place in places]
    return [Candidate(box, box, 0.9, None if sharp else "out_of_focus", focus=1.0) for box in boxes]


def track(frames):
    tracker = Tracker(TrackSettings(), itertools.count())
    return [[(c.passage, c.side) for c in tracker.assign(eyes, n / 47)] for n, eyes in enumerate(frames)]


BOTH = [(0, "right"), (0, "left")]


@given(st.floats(0, 200), st.floats(0, 6.3), st.lists(st.sampled_from(["RL", "R", "L", "gap"]), max_size=8))
def test_a_walker_keeps_passage_and_sides_whichever_eyes_are_seen(speed_px, heading, seen):
    seen = [sides for each in ["gap", *seen] for sides in (["", "RL", "RL"] if each == "gap" else [each])]
    frames = [face(n * cmath.rect(speed_px, heading), 0.8 * 1.02**n, sides) for n, sides in enumerate(seen)]
    assert track(frames) == [[BOTH["RL".index(side)] for side in sides] for sides in seen]


def test_after_a_gap_one_eye_alone_has_no_side_and_vouches_for_no_other():
    after = track([face(), face(), [], face(sides="R"), face(sides="L")])[-2:]
    assert after == [[(0, "unknown")], [(1, "unknown")]]


def test_one_eye_cannot_tell_its_side_until_the_other_shows():
    assert track([face(sides="L"), face(), face(), face(sides="L")]) == [
        [(0, "unknown")],
        BOTH,
        BOTH,
        [(0, "left")],
    ]


def test_the_next_in_a_row_is_a_new_passage_even_with_no_gap():
    assert [eyes[0][0] for eyes in track([face(size=1.1), face(size=1.12), face(size=0.9)])] == [0, 0, 1]


def test_a_long_absence_ends_a_passage_and_a_blink_does_not():
    assert track([face(), *[[]] * 14, face()])[-1] == BOTH
    assert track([face(), *[[]] * 30, face()])[-1][0][0] == 1


def test_going_in_and_out_of_focus_does_not_end_a_passage():
    assert track([face(sharp=True), *[face()] * 14, face(sharp=True)])[-1] == BOTH


@pytest.mark.parametrize("outer_eyes", [False, True])
def test_the_inner_eyes_of_two_heads_are_not_a_face(outer_eyes):
    """150 mm apart, whether or not their outer eyes were in view at first."""
    heads = [2048 + 2048j + across for across in (-1672, 1672)]
    inner = face(heads[0], sides="L") + face(heads[1], sides="R")
    first = inner + (face(heads[0], sides="R") + face(heads[1], sides="L") if outer_eyes else [])
    assert all(eyes[0][0] != eyes[1][0] for eyes in track([first, *[inner] * 9]))


def test_a_sharp_eye_and_a_very_blurred_one_are_parted():
    near, far = face(sharp=True, sides="R")[0], face(sides="L")[0]
    frames = [face()] * 3 + [[replace(near, focus=55.0), replace(far, focus=14.0)]] * 4 + [face()]
    assert track(frames)[-1] == [(0, "unknown"), (1, "unknown")]


def test_two_who_cross_sideways_keep_their_passages_and_sides():
    """At 0.8 m/s, entering one eye at a time."""
    frames, truths = [], []
    for step in range(-8, 9):
        eyes = [
            (eye, (person, side))
            for person, centre in enumerate([2048 + 1900j + 380 * step, 2048 + 2200j - 380 * (step - 1)])
            for eye, side in zip(face(centre), ("right", "left"), strict=True)
            if 0 < eye.iris_box.x < 4096
        ]
        frames.append([eye for eye, _ in eyes])
        truths += [truth for _, truth in eyes]
    found = [eye for eyes in track(frames) for eye in eyes]
    assert all(eye in (truth, (truth[0], "unknown")) for eye, truth in zip(found, truths, strict=True))
    assert set(truths) <= set(found)


def test_someone_behind_is_kept_apart():
    frames = [face() + face(3000 + 900j, 0.55)] * 3
    assert all(eyes[0][0] == eyes[1][0] != eyes[2][0] == eyes[3][0] for eyes in track(frames))


def test_a_candidate_that_a_rule_rejected_is_not_followed():
    assert track([[Candidate(None, Box(0, 0, 9, 9), 0.9, "iris_outside_eye")]]) == [[(None, None)]]


def test_a_face_that_has_left_gives_no_side_to_the_next_one():
    """The newcomer's left eye appears where the right eye was."""
    assert [side for _, side in track([face(), face(), [], [], face(648 + 2048j)])[-1]] == ["right", "left"]


def test_beside_someone_else_two_sharp_eyes_must_first_move_together():
    other = face(3000 + 400j, 0.55)
    first, second = (eyes[2:] for eyes in track([other, *[other + face(sharp=True)] * 2])[1:])
    assert (first, second) == ([(1, "unknown"), (2, "unknown")], [(1, "right"), (1, "left")])
