import functools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from irispole.core.config import PassageSettings
from irispole.matching.passages import Seen, Selector
from irispole.matching.template import SHAPE, Template
from irispole.vision.fakes import Evidence
from support.shapes import sighting

SIDES = "right", "left"
A, B = {"A left", "A right"}, {"B left", "B right"}


@functools.cache
def template(iris):
    return Template.of(np.random.default_rng(list(iris.encode())).standard_normal(SHAPE, np.float32))


def seen(frame, score=1, iris=None, evidence=None, track=0, side="left", **changes):
    """With no `iris`, nothing tells whose it is. With no `score`, it has no pattern."""
    quality = SimpleNamespace(score=score, iris_radius_px=130, usable_area=90)
    analysis = SimpleNamespace(pattern=score and "pattern", quality=score and quality, rejected="occluded")
    return Seen(replace(sighting(frame, track, side), **changes), analysis, iris and template(iris), evidence)


def frames(selections):
    return [[seen.sighting.frame for seen in selection.best] for selection in selections]


def selected(sightings):
    selector = Selector(PassageSettings())
    for each in sightings:
        selector.add(each)
    return selector.settled()


def face(frame, person, track=0, sides=SIDES):
    return [seen(frame, iris=f"{person} {side}", track=track, side=side) for side in sides]


def passages(*faces):
    """The irises in each passage, with a note if one is not under its own side."""
    names, found = {template(name): name for name in A | B}, {}
    for selection in selected(eye for face in faces for eye in face):
        for each in selection.seen:
            name, side = names[each.template], each.sighting.side
            found.setdefault(each.sighting.passage, set()).add(name if side in name else f"{name} as {side}")
    return found


def test_the_best_two_go_after_four_frames_out_of_focus_and_only_once():
    selector = Selector(PassageSettings())
    for frame, score in enumerate([10, 50, None, 70, 20]):
        selector.add(seen(frame, score))
    assert (selector.settled(7), selector.pending) == ([], {0})
    (selection,) = selector.settled(8)
    assert (frames([selection]), len(selection.seen)) == ([[3, 1]], 4)
    assert (selector.settled(), selector.pending) == ([], set())


def test_eyes_are_kept_apart_and_the_end_flushes_all():
    given = [seen(0), seen(1, side="right"), seen(2, track=1), seen(3, None, track=2)]
    assert frames(selected(given)) == [[0], [1], [2]]


def test_someone_standing_in_focus_is_not_kept_waiting():
    selector = Selector(PassageSettings(longest_wait_frames=10))
    due = []
    for frame in range(25):
        selector.add(seen(frame))
        due += [frame] * len(selector.settled(frame))
    assert due == [10, 21]


def test_all_of_an_eyes_frames_share_one_verdict_in_which_the_sharpest_count_most():
    selector = Selector(PassageSettings())
    for frame, (focus, logit) in enumerate([(35, -4), (70, 3), (35, -4)]):
        selector.add(seen(frame, evidence=Evidence(logit, -5), focus=focus))
        selector.add(seen(frame, evidence=Evidence(-1, -5), side="right"))
    selector.add(seen(3, track=1))
    assert list(selector.judged()) == []
    selector.settled()
    verdicts = [(seen.frame, found.outcome) for seen, _, found in selector.judged()]
    assert verdicts == [(f, v) for f in range(3) for v in ("textured", "clear")] + [(3, "not_assessed")]


@pytest.mark.parametrize(
    ("runs", "outcomes"),
    [
        ([Evidence(6, -5), Evidence(-1, -5)], ["textured", "textured"]),
        ([Evidence(-8, -8), Evidence(-8, 2)], ["clear", "printed"]),
        ([Evidence(-8, -8), Evidence(None, -8)], ["clear", "unchecked"]),
    ],
)
def test_a_blink_neither_clears_a_fake_nor_lets_a_live_eye_vouch_for_one(runs, outcomes):
    selector, found = Selector(PassageSettings()), []
    for number, evidence in enumerate(runs):
        selector.add(seen(10 * number, iris="A", evidence=evidence))
        found += [selection.verdicts.outcome for selection in selector.settled()]
    assert found == outcomes


@pytest.mark.parametrize("other", [{"stream": "restarted"}, {"iris": "B"}])
@pytest.mark.parametrize(("first", "second"), [(-9, 4), (9, -4)])
def test_nobody_inherits_the_last_persons_evidence(other, first, second):
    before = [seen(frame, iris="A", evidence=Evidence(first, -5)) for frame in range(5)]
    outcomes = [
        each.verdicts.outcome for each in selected([*before, seen(5, evidence=Evidence(second, -5), **other)])
    ]
    assert outcomes == ["textured" if logit > 0 else "clear" for logit in (first, second)]


@pytest.mark.parametrize("gap", [1, 2, 10])
def test_someone_who_takes_anothers_place_is_another_passage(gap):
    assert passages(face(0, "A"), face(1, "A"), face(1 + gap, "B"), face(2 + gap, "B")) == {0: A, -1: B}


def test_one_disagreeing_eye_takes_its_fellow_with_it():
    assert passages(face(0, "A", sides=["left"]), face(1, "B")) == {0: {"A left"}, -1: B}


def test_an_eye_that_nothing_vouches_for_does_not_join_after_a_break():
    left, right = face(0, "A", sides=["left"]), face(5, "B", sides=["right"])
    assert passages(left, right) == {0: {"A left"}, -1: {"B right"}}
    assert passages(left, face(5, "A")) == {0: A}


def test_a_broken_track_is_mended_but_a_second_visit_is_a_second_passage():
    assert passages(face(0, "A"), face(4, "A", track=1)) == {0: A}
    assert passages(face(0, "A"), face(40, "A", track=1)) == {0: A, 1: A}


def test_two_people_whose_tracks_swap_keep_their_passages():
    swapped = face(1, "B", track=0) + face(1, "A", track=1)
    assert passages(face(0, "A") + face(0, "B", track=1), swapped) == {0: A, 1: B}


def test_a_lone_eye_learns_its_side_and_is_checked_against_both():
    lone = [seen(0, iris="A left", side="unknown")]
    assert passages(lone, face(1, "A")) == {0: A}
    assert passages(lone, face(1, "B")) == {0: {"A left as unknown"}, -1: B}


def test_an_eye_joins_its_fellow_only_once_they_are_seen_together():
    left, right = face(0, "A", sides=["left"]), face(1, "A", sides=["right"])
    assert passages(left, right) == {0: {"A left"}, -1: {"A right"}}
    assert passages(left, right, face(2, "A")) == {0: A}
