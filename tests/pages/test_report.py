import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from irispole_sim.report.report import MOST_EPISODES, write_report
from support.command import irispole, lines
from support.rig import Rig
from support.waiting import wait_for


@pytest.fixture
def replayed(page, walk, tmp_path):
    def replay(*options, recording=walk.path, status=0):
        irispole("replay", recording, "--out", tmp_path / "out", *options, status=status)
        page.goto((tmp_path / "out/report.html").as_uri())
        return tmp_path / "out"

    return replay


def figure(page, name):
    return page.locator(f".overview dt:text-is('{name}') + dd")


def test_it_works_alone_on_a_phone_and_a_name_stays_text(page, walk, tmp_path, fits_a_phone):
    page.goto(shutil.copy(walk.out / "report.html", tmp_path / "alone.html").as_uri())
    expect(page.locator(".overview b")).to_have_text(walk.path.name)
    expect(page.locator("#planted")).to_have_count(0)
    expect(figure(page, "Visible eyes captured")).to_have_text("4 of 4")
    expect(page.locator("summary .chip.good")).to_have_count(4)
    assert page.locator(".eye img").evaluate_all("all => all.map(i => i.naturalWidth)") == [512] * len(
        lines(walk.out / "results.jsonl")
    )
    assert fits_a_phone()
    assert (walk.out / "report.html").stat().st_mode & 0o077 == 0


def test_the_scrubber_shows_each_frame_with_its_boxes_and_its_eye(page, walk):
    page.goto((walk.out / "report.html").as_uri())
    episode, frames = page.locator(".episode").first, lines(walk.out / "frames.jsonl")
    results = [line for line in lines(walk.out / "results.jsonl") if line["passage"] == 0]
    expect(episode.locator(".timeline :is(.sharp, .best)")).to_have_count(len(results))
    expect(episode.locator(".timeline .best")).to_have_count(4)
    episode.locator("input").press("Home")
    expect(episode.locator(".caption")).to_have_text("Frame 0, at 0.00 sNo candidate")
    empty = episode.locator(".frame image").get_attribute("href")
    for eye in (results[0], results[-1]):
        episode.locator("input").fill(str(eye["frame"]))
        assert episode.locator(".frame image").get_attribute("href") != empty
        drawn = episode.locator(".frame rect").evaluate_all("all => all.map(r => r.x.baseVal.value)")
        found = frames[eye["frame"]]["candidates"]
        assert sorted(drawn) == sorted(round(c[box][0]) for c in found for box in ("eye_box", "iris_box"))
        shown = episode.locator(f".side:has(h3.{eye['side']}) .eye:visible")
        expect(shown.locator("dt:text-is('Quality') + dd")).to_have_text(f"{eye['quality']['score']:.0f}")
        # The mask and the circle come from different fields, and must lie on the same iris.
        mask, circle = (
            shown.locator(name).first.evaluate("e => e.getBBox().x") for name in ("path", "circle")
        )
        assert circle == pytest.approx(
            eye["iris"]["x"] - eye["iris"]["r"] - eye["crop_placement"]["x"], abs=0.2
        )
        assert mask == pytest.approx(circle, abs=4)
    episode.locator(".timeline").click(position={"x": 2, "y": 40})
    expect(episode.locator("output")).to_contain_text("Frame 0,")
    episode.locator(f"[data-frame='{results[0]['frame']}']").first.click()
    expect(episode.locator("output")).to_contain_text(f"Frame {results[0]['frame']},")


def test_rejected_eyes_say_why_and_the_funnel_adds_up(page, replayed, fits_a_phone):
    summary = json.loads((replayed("--set=anatomy.most_pupil=0.13") / "summary.json").read_text())
    expect(page.locator(".eye:visible .chip")).to_have_text(["rejected: pupil of an unlikely size"] * 4)
    expect(page.locator("#misses td:last-child")).to_contain_text(["pupil of an unlikely size"] * 4)
    counts = [int(text) for text in page.locator("#funnel td:nth-child(2)").all_inner_texts()]
    assert (counts[0], counts[3], *counts[5:]) == (
        *(summary[name] for name in ("frames", "candidates", "eyes_sent")),
        *(0, 0),
    )
    expect(page.locator("#funnel")).to_contain_text(f"pupil of an unlikely size ({summary['eyes_sent']})")
    expect(page.locator("#times")).to_contain_text("21.3 ms")
    expect(page.locator("#times .bar")).to_have_count(len(summary["stages"]))
    assert fits_a_phone()


def test_the_top_says_when_nobody_was_checked_for_fakes(page, replayed):
    replayed("--lens-model=none")
    expect(figure(page, "Textured lenses")).to_have_text("not checked")
    expect(page.locator(".notice.warn").first).to_contain_text(
        "Nobody was checked for textured lenses or prints"
    )
    expect(page.locator(".overview")).to_contain_text("Nobody was identified")
    expect(page.locator("summary .chip")).to_have_text(["Right eye: captured", "Left eye: captured"] * 2)


def test_fakes_lead_the_page(page, replayed, tmp_path):
    options = "--people=3", "--speed=2", "--no-mishaps", "--frame-px=2048", "--seed=5"
    irispole(
        "synth",
        "--out",
        tmp_path / "in",
        *options,
        "--lenses=none,textured,none",
        "--prints=none,none,printed",
    )
    replayed(recording=tmp_path / "in")
    shutil.rmtree(tmp_path / "in")
    expect(figure(page, "People with a pattern")).to_have_text("3 of 3")
    expect(figure(page, "Printed eyes")).to_have_text("1")
    expect(page.locator("#flagged tr")).to_contain_text(["textured lens", "printed eye"])
    expect(page.locator(".episode[open] summary b")).to_have_text(["Passage 1", "Passage 2"])
    expect(page.locator(".episode[open] .eye:visible .chip.bad").first).to_contain_text(
        "textured lens, score"
    )


def test_decisions_lead_the_page(page, walk, replayed, tmp_path):
    (first := tmp_path / "first").mkdir()
    for line in lines(walk.out / "frames.jsonl"):
        if any(found["passage"] == 0 for found in line["candidates"]):
            name = f"frame_{line['frame']:05}.pgm"
            (first / name).symlink_to(walk.path / name)
    irispole("enrol", tmp_path / "site", "ada", first)
    replayed("--site", tmp_path / "site")
    for name, count in {"Recognised": "1", "Not enrolled": "1", "Refused": "0"}.items():
        expect(figure(page, name)).to_have_text(count)
    expect(page.locator("summary .decision")).to_contain_text(["Recognised: ada", "Not enrolled"])


def test_eyes_count_as_delivered_only_once_a_receiver_has_them(page, walk, tmp_path):
    def deliver(out, status):
        irispole("replay", walk.path, "--out", tmp_path / out, "--deliver", *rig.config, status=status)
        page.goto((tmp_path / out / "report.html").as_uri())

    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        deliver("unheard", status=1)
        expect(figure(page, "Eyes delivered")).to_have_text("0 of 4")
        expect(page.locator("#undelivered")).to_contain_text("4 of 4 eyes did not reach tcp://127.0.0.1")
        expect(page.locator("summary .chip.warn")).to_contain_text(["not delivered"] * 4)
        receiver = rig.start("receive")
        wait_for(lambda: "listening" in receiver.log.read_text())
        deliver("heard", status=0)
        wait_for(lambda: len(rig.received()) == 4)
        expect(figure(page, "Eyes delivered")).to_have_text("4 of 4")
        expect(page.locator("summary .chip.good")).to_contain_text(["eye: delivered"] * 4)
        expect(page.locator("#undelivered")).to_have_count(0)


def test_a_crop_is_always_of_the_frame_on_show(page, walk):
    page.goto((walk.out / "report.html").as_uri())
    episode = page.locator(".episode").first
    crops = episode.locator(".eye:visible dt:text-is('Frame') + dd")
    expect(crops).to_have_count(2)
    expect(crops).to_have_text([re.search(r"\d+", episode.locator("output").inner_text())[0]] * 2)
    episode.locator(".timeline").click(position={"x": 2, "y": 40})
    expect(crops).to_have_count(0)
    expect(episode.locator(".absent:visible")).to_have_count(2)
    page.keyboard.press("ArrowRight")
    expect(episode.locator("output")).to_contain_text("Frame 1,")


def test_on_a_phone_scrolling_changes_nothing_and_no_figure_hides_in_a_tooltip(browser, walk):
    with browser.new_context(
        viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True
    ) as context:
        page = context.new_page()
        page.goto((walk.out / "report.html").as_uri())
        chart, caption = page.locator(".timeline").first, page.locator("output").first
        chart.scroll_into_view_if_needed()
        touch, before, top = context.new_cdp_session(page), caption.inner_text(), page.evaluate("scrollY")

        def swipe(across, down):
            box = chart.bounding_box()
            for kind, step in (("touchStart", 0), *(("touchMove", n) for n in range(1, 6))):
                point = {"x": box["x"] + 12 + step * across, "y": box["y"] + 100 + step * down}
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        swipe(8, 0)
        expect(caption).not_to_have_text(before)
        before = caption.inner_text()
        swipe(1, -20)
        wait_for(lambda: page.evaluate("scrollY") > top)
        expect(caption).to_have_text(before)
        expect(page.locator("[title]")).to_have_count(0)
        expect(page.locator(".overview")).not_to_contain_text("a second")


def with_frames_spoiled(walk, folder, frames):
    folder.mkdir(parents=True)
    for number, file in enumerate(sorted(walk.path.glob("*.pgm"))):
        if number in frames:
            (folder / file.name).write_bytes(file.read_bytes()[:1000])
        else:
            (folder / file.name).symlink_to(file)
    return folder


def test_unreadable_frames_are_blamed_and_two_walks_are_told_apart(page, walk, tmp_path):
    sharp = sorted({line["frame"] for line in lines(walk.out / "results.jsonl") if line["passage"] == 0})
    lost = range(sharp[0], sharp[-1] + 1)
    first = with_frames_spoiled(walk, tmp_path / "day1/walk", lost)
    second = with_frames_spoiled(walk, tmp_path / "day2/walk", lost[1:])
    irispole("replay", first, second, "--out", tmp_path / "out", status=1)
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator(".overview b")).to_have_text("day1/walk, day2/walk")
    blame = f"eye: frames {lost[0]} to {lost[-1]} were unreadable"
    expect(page.locator("summary").first.locator(".chip.warn")).to_contain_text([blame] * 2)
    few = page.locator(".episode", has_text="day2/walk").first
    few.evaluate("episode => episode.open = true")
    expect(few.locator(".account.warn", has_text="1 pattern from").first).to_contain_text(
        f"frames {lost[1]} to {lost[-1]} were unreadable"
    )


def test_a_miss_links_to_that_persons_face(page, walk, replayed):
    replayed("--set=detect.confidence=0.9")
    truth = json.loads((walk.path / "truth.json").read_text())["frames"]
    assert page.locator("#misses a").count()
    for link in page.locator("#misses a").all():
        link.click()
        shown = page.locator(link.get_attribute("href")).locator("output").inner_text()
        eyes = truth[int(re.search(r"\d+", shown)[0])]["eyes"]
        assert link.inner_text() in [f"Person {eye['person']}, {eye['side']} eye" for eye in eyes]


def test_people_who_made_no_passage_can_still_be_looked_at(page, replayed):
    replayed("--set=detect.confidence=0.99")
    expect(figure(page, "Visible eyes captured")).to_have_text("0 of 4")
    expect(page.locator("#misses td:last-child")).to_contain_text(["detector unsure"] * 4)
    page.locator("summary").click()
    page.locator("#misses a").first.click()
    expect(page.locator(".episode[open] summary b")).to_have_text("No passage")
    expect(page.locator(".frame rect.weak")).to_have_count(4)
    expect(page.locator(".frame circle")).to_have_count(2)


def test_unreadable_frames_and_foreign_truth_are_named(page, replayed, tmp_path):
    (recording := tmp_path / "in").mkdir()
    (recording / "0.png").write_text("not a picture")
    (recording / "truth.json").write_text('{"frames": [1]}')
    replayed(recording=recording, status=1)
    expect(page.locator("summary .chip")).to_have_text("Frames lost: 1")
    expect(page.locator("main")).to_contain_text("truth.json is not ground truth")


def repeated(source, out, times, keep):
    """The results of a recording `times` as long, with no ground truth. `keep` may also alter a line."""
    shutil.copytree(source, out)
    length = len(lines(source / "frames.jsonl"))
    for name in ("frames.jsonl", "results.jsonl", "passages.jsonl"):
        with (out / name).open("w") as file:
            for turn in range(times):
                for line in lines(source / name):
                    for part in (line, *line.get("candidates", ())):
                        part |= {
                            key: part[key] + turn * by
                            for key, by in (("frame", length), ("passage", 2), ("track", 2))
                            if part.get(key) is not None
                        }
                    line["source"] = "long"
                    if "best_frames" in line:
                        line["best_frames"] = [frame + turn * length for frame in line["best_frames"]]
                    if keep(name, line, turn):
                        file.write(json.dumps(line) + "\n")
    summary = json.loads((source / "summary.json").read_text()) | {"recordings": ["long"]}
    (out / "summary.json").write_text(json.dumps(summary))
    return write_report(out)


def test_a_long_recording_is_bounded_and_keeps_its_fakes_and_failures(page, walk, tmp_path):
    def alter(name, line, turn):
        if "lens" in line:
            line["lens"]["verdict"] = "textured" if line["passage"] == 290 else "clear"
            line["print"]["verdict"] = "clear"
        return name == "frames.jsonl" or turn < 149

    report = repeated(walk.out, tmp_path / "out", 150, alter)
    assert report.stat().st_size < 25e6
    page.goto(report.as_uri())
    expect(page.locator(".episode")).to_have_count(MOST_EPISODES)
    expect(page.locator("#passages > .notice")).to_contain_text(f"{300 - MOST_EPISODES} more")
    expect(figure(page, "Textured lenses")).to_have_text("1")
    expect(page.locator("#flagged a")).to_have_text("Passage 290")
    page.locator(".strip a.warn").last.click()
    expect(page.locator(".episode").last.locator("summary b")).to_have_text("Passage 299")
    expect(page.locator(".episode").last.locator(".frame rect")).to_have_count(4)


def test_a_brief_visitor_shows_in_a_long_empty_stretch(page, walk, tmp_path):
    empty, face = (lines(walk.out / "frames.jsonl")[frame]["thumbnail"] for frame in (0, 15))

    def hide(name, line, _):
        line |= {"candidates": [], "thumbnail": face if line.get("frame") == 3001 else empty}
        return name == "frames.jsonl"

    page.goto(repeated(walk.out, tmp_path / "out", 100, hide).as_uri())
    expect(page.locator("output")).to_contain_text("Frame 3001,")
    assert int(page.locator("input").get_attribute("max")) < 100
