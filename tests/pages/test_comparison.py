"""`irispole compare --out`, from two real replays to the page."""

import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.command import irispole, lines

RELEASED = Path(__file__).parents[1] / "released/0.1.0"


@pytest.fixture
def compared(page, walk, tmp_path):
    def compare(*options, recording=walk.path, first=walk.out, status=1):
        irispole("replay", recording, "--out", tmp_path / "b", *options)
        result = irispole("compare", first, tmp_path / "b", "--out", tmp_path / "page.html", status=status)
        page.goto((tmp_path / "page.html").as_uri())
        return result.stdout + result.stderr

    return compare


def figure(page, name):
    return page.locator(f".overview dt:text-is('{name}') + dd")


def test_a_stricter_filter_gives_a_card_an_eye_and_says_why_one_was_lost(page, walk, compared, fits_a_phone):
    peaks = defaultdict(float)
    for line in lines(walk.out / "results.jsonl"):
        eye = line["passage"], line["side"]
        peaks[eye] = max(peaks[eye], line["focus"])
    (passage, side), second = sorted(peaks, key=peaks.get)[:2]
    limit = round((peaks[passage, side] + peaks[second]) / 2, 2)
    said = compared(f"--set=filter.least_focus={limit}")

    why = f"its best focus, {peaks[passage, side]:.3g}, is under the limit of {limit:g}"
    assert f"filter.least_focus: 32 in A, {limit:g} in B" in said
    assert f"Passage {passage}, {side} eye: lost. No pattern in B: {why}" in said
    assert "Of 4 eyes, 1 lost, 3 changed" in said
    expect(page.locator("#causes td")).to_have_text(["filter.least_focus", "32", f"{limit:g}"])
    expect(figure(page, "Eyes lost in B")).to_have_text("1")
    expect(page.locator(".change")).to_have_count(4)
    expect(page.locator(".change").first).to_contain_text(why)
    expect(page.locator(".change .eye")).to_have_count(7)
    page.locator("#frames summary").click()
    for text in (said, page.locator("main").inner_text()):
        assert "accepted against out of focus" in text
        assert not any(word in text for word in ("None", "out_of_focus", "inputs differ"))
    expect(page.locator("#planted")).to_have_count(0)
    assert fits_a_phone()


def test_eyes_are_paired_by_person_whatever_their_passage_is_called(page, walk, compared):
    second_person = min(
        line["frame"]
        for line in lines(walk.out / "frames.jsonl")
        if any(found["passage"] == 1 for found in line["candidates"])
    )
    assert f"The inputs differ: {second_person} frames only in A" in compared(f"--frames={second_person}:")
    expect(page.locator("#inputs")).to_contain_text("only in A")
    expect(page.locator(".change h3")).to_have_text([f"Passage 0, {s} eye: lost" for s in ("right", "left")])
    expect(figure(page, "Eyes the same")).to_have_text("2")


def test_other_pixels_and_another_model_are_named(page, walk, compared, tmp_path):
    (other := tmp_path / walk.path.name).mkdir()
    frames = sorted(walk.path.glob("*.pgm"))
    for name, content in zip(frames, [frames[15], *frames[1:]], strict=True):
        (other / name.name).symlink_to(content)
    compared(f"--set=models.segmenter={RELEASED}/segmenter-default.irismodel", recording=other)
    expect(page.locator("#inputs")).to_contain_text("1 frame with other pixels")
    expect(page.locator("#causes td:first-child")).to_have_text(["models.segmenter", "segmenter model"])


def test_nothing_differs_and_no_page_is_overwritten(page, walk, tmp_path):
    copy = shutil.copytree(walk.out, tmp_path / "copy")
    irispole("compare", walk.out, copy, "--out", tmp_path / "same.html")
    page.goto((tmp_path / "same.html").as_uri())
    expect(page.locator(".notice")).to_contain_text("Nothing differs")
    expect(page.locator("#causes")).to_contain_text("the same settings and models")
    refused = irispole("compare", walk.out, copy, "--out", tmp_path / "same.html", status=2)
    assert "already exists" in refused.stderr
