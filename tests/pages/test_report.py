import json
import shutil

import pytest
from playwright.sync_api import expect

from irispole_sim.report.report import MOST_SCENES, write_report
from support.command import irispole, lines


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
    scene, frames = page.locator(".scene").first, lines(walk.out / "frames.jsonl")
    results = [line for line in lines(walk.out / "results.jsonl") if line["passage"] == 0]
    expect(scene.locator(".timeline :is(.sharp, .delivered)")).to_have_count(len(results))
    expect(scene.locator(".timeline .delivered")).to_have_count(4)
    scene.locator("input").press("Home")
    expect(scene.locator(".caption")).to_have_text("Frame 0, at 0.00 sNo candidate")
    empty = scene.locator(".frame image").get_attribute("href")
    for eye in (results[0], results[-1]):
        scene.locator("input").fill(str(eye["frame"]))
        assert scene.locator(".frame image").get_attribute("href") != empty
        drawn = scene.locator(".frame rect").evaluate_all("all => all.map(r => r.x.baseVal.value)")
        found = frames[eye["frame"]]["candidates"]
        assert sorted(drawn) == sorted(round(c[box][0]) for c in found for box in ("eye_box", "iris_box"))
        shown = scene.locator(f".side:has(h3.{eye['side']}) .eye:visible")
        expect(shown.locator("dt:text-is('Quality') + dd")).to_have_text(f"{eye['quality']['score']:.0f}")
        # The mask and the circle come from different fields, and must lie on the same iris.
        mask, circle = (
            shown.locator(name).first.evaluate("e => e.getBBox().x") for name in ("path", "circle")
        )
        assert circle == pytest.approx(
            eye["iris"]["x"] - eye["iris"]["r"] - eye["crop_placement"]["x"], abs=0.2
        )
        assert mask == pytest.approx(circle, abs=4)
    scene.locator(".timeline").click(position={"x": 2, "y": 40})
    expect(scene.locator("output")).to_contain_text("Frame 0,")
    scene.locator(f"[data-frame='{results[0]['frame']}']").first.click()
    expect(scene.locator("output")).to_contain_text(f"Frame {results[0]['frame']},")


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


def test_each_eye_shows_the_lens_verdict_that_was_delivered(page, replayed):
    delivered = lines(replayed("--lens-model=simulated") / "passages.jsonl")
    words = {"textured": "textured lens", "clear": "no textured lens"}
    delivered.sort(key=lambda line: (line["passage"], line["side"] == "left"))
    expect(page.locator(".eye:visible .chip")).to_have_text([words[x["lens"]["verdict"]] for x in delivered])


def test_people_who_made_no_passage_can_still_be_looked_at(page, replayed):
    replayed("--set=detect.confidence=0.99")
    expect(figure(page, "Visible eyes captured")).to_have_text("0 of 4")
    expect(page.locator("#misses td:last-child")).to_contain_text(["detector unsure"] * 4)
    page.locator("summary").click()
    page.locator("#misses a").first.click()
    expect(page.locator(".scene[open] summary b")).to_have_text("No passage")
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
                            for key, by in (("frame", length), ("passage", 2))
                            if part.get(key) is not None
                        }
                    if "best_frames" in line:
                        line["best_frames"] = [frame + turn * length for frame in line["best_frames"]]
                    if keep(name, line, turn):
                        file.write(json.dumps(line) + "\n")
    return write_report(out, json.loads((source / "summary.json").read_text()) | {"recordings": []}, 32)


def test_a_long_recording_is_bounded_and_keeps_its_failures(page, walk, tmp_path):
    report = repeated(
        walk.out, tmp_path / "out", 150, lambda name, _, turn: name == "frames.jsonl" or turn < 149
    )
    assert report.stat().st_size < 25e6
    page.goto(report.as_uri())
    expect(page.locator(".scene")).to_have_count(MOST_SCENES)
    expect(page.locator("#passages > .notice")).to_contain_text(f"{300 - MOST_SCENES} more")
    page.locator(".strip a.warn").last.click()
    expect(page.locator(".scene").last.locator("summary b")).to_have_text("Passage 299")
    expect(page.locator(".scene").last.locator(".frame rect")).to_have_count(4)


def test_a_brief_visitor_shows_in_a_long_empty_stretch(page, walk, tmp_path):
    empty, face = (lines(walk.out / "frames.jsonl")[frame]["thumbnail"] for frame in (0, 15))

    def hide(name, line, _):
        line |= {"candidates": [], "thumbnail": face if line.get("frame") == 3001 else empty}
        return name == "frames.jsonl"

    page.goto(repeated(walk.out, tmp_path / "out", 100, hide).as_uri())
    expect(page.locator("output")).to_contain_text("Frame 3001,")
    assert int(page.locator("input").get_attribute("max")) < 100


def test_compare_shows_what_changed_side_by_side(page, walk, replayed, tmp_path, fits_a_phone):
    other = replayed("--set=anatomy.most_pupil=0.13", "--set=filter.least_focus=10", "--frames=10:22")
    irispole("compare", walk.out, other, "--out", tmp_path / "changed.html", status=1)
    page.goto((tmp_path / "changed.html").as_uri())
    both = page.locator(".change:has(.half:first-child .eye):has(.half:last-child .eye)")
    expect(both).to_have_count(sum(10 <= line["frame"] < 22 for line in lines(walk.out / "results.jsonl")))
    expect(both.first.locator("h3")).to_contain_text(walk.path.name)
    expect(both.first.locator(".half img")).to_have_count(1)
    expect(both.first.locator(".half").last).to_contain_text("rejected: pupil of an unlikely size")
    expect(
        page.locator(".change:has(.half:first-child rect.warn):has(.half:last-child rect.good)").first
    ).to_be_visible()
    expect(page.locator("#planted")).to_have_count(0)
    assert fits_a_phone()
    assert (
        "already exists"
        in irispole("compare", other, other, "--out", tmp_path / "changed.html", status=2).stderr
    )
    irispole("compare", other, other, "--out", tmp_path / "same.html")
    page.goto((tmp_path / "same.html").as_uri())
    expect(page.locator(".notice")).to_contain_text("Nothing differs")
