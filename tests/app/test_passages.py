from dataclasses import replace
from types import SimpleNamespace

import pytest

from irispole.core.config import PassageSettings
from irispole.vision.fakes import Evidence
from irispole.vision.passages import Selector
from support.shapes import sighting


def analysis(score):
    return SimpleNamespace(pattern=None if score is None else "pattern", quality=SimpleNamespace(score=score))


def frames(selections):
    return [[seen.frame for seen, _ in selection.best] for selection in selections]


def test_the_best_two_go_after_four_frames_out_of_focus_and_only_once():
    selector = Selector(PassageSettings())
    for frame, score in enumerate([10, 50, None, 70, 20]):
        selector.add(sighting(frame), analysis(score))
    assert selector.settled(7) == []
    (selection,) = selector.settled(8)
    assert (frames([selection]), selection.patterns) == ([[3, 1]], 4)
    assert selector.settled() == []


def test_eyes_are_kept_apart_and_the_end_flushes_all():
    selector = Selector(PassageSettings())
    for frame, (passage, side, score) in enumerate(
        [(0, "left", 1), (0, "right", 2), (1, "left", 3), (2, "left", None)]
    ):
        selector.add(sighting(frame, passage, side), analysis(score))
    assert frames(selector.settled()) == [[0], [1], [2]]


def test_someone_standing_in_focus_is_not_kept_waiting():
    selector = Selector(PassageSettings(longest_wait_frames=10))
    due = []
    for frame in range(25):
        selector.add(sighting(frame), analysis(1))
        due += [frame] * len(selector.settled(frame))
    assert due == [10, 21]


def test_all_of_an_eyes_frames_share_one_verdict_in_which_the_sharpest_count_most():
    selector = Selector(PassageSettings())
    for frame, (focus, logit) in enumerate([(35, -4), (70, 3), (35, -4)]):
        selector.add(replace(sighting(frame), focus=focus), analysis(1), Evidence(logit, -5))
        selector.add(sighting(frame, side="right"), analysis(1), Evidence(-1, -5))
    selector.add(sighting(3, passage=1), analysis(1))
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
        selector.add(sighting(10 * number), analysis(1), evidence)
        found += [selection.verdicts.outcome for selection in selector.settled()]
    assert found == outcomes
