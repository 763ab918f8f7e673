"""The matcher on a stand-in network, against plain arithmetic."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irispole.core.values import Pattern
from irispole.matching.code import Encoder
from irispole.matching.comparison import different_eyes, likeness, same_eye
from irispole.matching.decision import decide
from irispole.matching.fusion import fused
from irispole.matching.gallery import SHORTLIST, Gallery, Sample
from irispole.matching.sketch import Sketches
from irispole.matching.template import SHAPE, Template
from support.engines import FilterEncoder

RATE = 1e-5


def noise(*seed):
    return np.random.default_rng(seed).standard_normal(SHAPE, np.float32)


def look(iris, number=0, blur=0.0, side="unknown", turn=0):
    """`blur` is the size of the noise, beside the iris's own features."""
    return Sample(side, Template.of(np.roll(noise(iris) + blur * noise(iris, number, 1), turn, 0)))


def crowd(count):
    return Gallery({str(n): [look(2 * n), look(2 * n + 1)] for n in range(count)})


def plain_likeness(a, b):
    def at(turn):
        surplus = variance = 0
        for sector in np.split(np.arange(128), 8):
            padded = np.pad(a.code, [(0, 0), (1, 1), (0, 0)])
            surplus += max(
                (padded[(sector + turn + across) % 128, down : down + 16] * b.code[sector]).sum()
                for across in (-1, 0, 1)
                for down in (0, 1, 2)
            )
            overlap = ((a.code[(sector + turn) % 128] ** 2).sum(2) * (b.code[sector] ** 2).sum(2)).sum()
            deviation = math.sqrt(overlap / SHAPE[2]) * a.spread * b.spread
            surplus, variance = surplus - 1.3 * deviation, variance + deviation**2
        return surplus / math.sqrt(variance + 1)

    return max(map(at, range(-8, 9)))


@settings(max_examples=6)
@given(st.integers(0, 1), st.integers(-12, 12), st.integers(0, 100))
def test_a_likeness_is_what_plain_loops_give(other, turn, hidden):
    a = Template.of(noise(0) * (np.arange(128) >= hidden)[:, None, None])
    b = look(other, blur=2, turn=turn).template
    assert likeness(a, b) == pytest.approx(plain_likeness(a, b), abs=1e-2)


def test_the_first_pass_counts_what_plain_signs_give():
    a, b = look(0, blur=1).template, look(0, 1, blur=1, turn=5).template
    ours, theirs = np.sign(np.roll(a.code, 5, 0))[::2, 1::2, :4], np.sign(b.code)[::2, 1::2, :4]
    expected = (ours * theirs).sum() / math.sqrt(np.count_nonzero(ours * theirs) + 1)
    assert Sketches.of(b.table["levels"]).rough_likeness(Sketches.turned(a)) == pytest.approx([expected])


def test_smooth_strangers_score_no_higher_than_rough_ones():
    def strangers(blur):
        codes = [cv2.GaussianBlur(noise(n).reshape(128, -1), (1, blur), 0).reshape(SHAPE) for n in range(40)]
        return np.mean([likeness(*map(Template.of, codes[n : n + 2])) for n in range(0, 40, 2)])

    assert strangers(9) < strangers(1) + 0.3


@pytest.mark.parametrize("mask", [0, 255])
def test_blank_patterns_match_nothing_even_each_other(mask):
    pattern = Pattern(np.full((64, 512), 120, np.uint8), np.full((64, 512), mask, np.uint8))
    pattern.mask[30:, 300:450] = 0
    blank = Encoder(FilterEncoder(), b"").encode(pattern)
    assert not same_eye(blank, blank)
    assert not different_eyes(blank, look(0).template)


def test_fusing_lifts_a_score_and_never_mixes_two_irises():
    looks = [look(0, n, blur=2, turn=n) for n in range(4)]
    first, second = fused([*looks, look(1, side="left")])
    assert likeness(first.template, look(0).template) > 1.4 * likeness(looks[0].template, look(0).template)
    assert second == look(1, side="left")


def test_a_search_finds_turned_noisy_eyes_and_follows_changes():
    gallery = crowd(count := 3 * SHORTLIST)
    assert decide(gallery, [look(14, blur=2, turn=-7)], RATE).person == "7"
    for leaver in ("7", "0", str(count - 1)):
        gallery.remove(leaver)
    gallery.put("8", [look(9000)])
    found = [decide(gallery, [look(iris, blur=1)], RATE).person for iris in (14, 16, 9000, 2 * count - 3)]
    assert found == [None, None, "8", str(count - 2)]
    assert (len(gallery), gallery.templates) == (count - 3, 2 * count - 7)


def test_two_weak_eyes_admit_only_if_they_are_one_persons():
    gallery, weak = crowd(20), 10.5
    assert [decide(gallery, [look(iris, blur=weak)], RATE).decision for iris in (0, 1, 3)] == ["unknown"] * 3
    assert decide(gallery, [look(0, blur=weak), look(1, blur=weak)], RATE).person == "0"
    assert decide(gallery, [look(0, blur=weak), look(3, blur=weak)], RATE).decision == "unknown"


def test_eyes_of_two_people_are_refused():
    found = decide(crowd(3), [look(0), look(3)], RATE)
    assert (found.decision, found.person, found.reason) == ("refused", None, "several_people")


def test_a_larger_gallery_asks_for_more():
    small, large = (decide(crowd(count), [look(0, blur=8)], RATE).score for count in (1, 100))
    assert small - large == pytest.approx(2, abs=0.02)
    assert decide(Gallery(), [look(0)], RATE).decision == "unknown"
