import cv2
import pytest

from irispole_sim.evaluate.walkbys import Score
from support.command import irispole, lines


def test_each_person_is_one_passage_with_both_eyes_where_they_truly_are(walkby, replayed):
    assert {(line["passage"], line["side"]) for line in replayed.results} == {
        (passage, side) for passage in (0, 1) for side in ("left", "right")
    }
    for line in replayed.results:
        (eye,) = [e for e in walkby.truth["frames"][line["frame"]]["eyes"] if e["side"] == line["side"]]
        assert (line["status"], line["passage"]) == ("ok", eye["person"])
        assert line["iris"] == pytest.approx(eye["iris"], abs=3)
        assert eye["defocus_px"] < 15
        assert line["lens"]["verdict"] == line["print"]["verdict"] == "clear"
        for name in ("pattern", "pattern_mask"):
            assert cv2.imread(str(replayed.out / line[name]), cv2.IMREAD_UNCHANGED).shape == (64, 512)


def test_every_frame_and_candidate_is_accounted_for(walkby, replayed):
    frames, summary = lines(replayed.out / "frames.jsonl"), replayed.summary
    assert [line["frame"] for line in frames] == list(range(len(walkby.truth["frames"])))
    assert (summary["frames"], summary["frames_dropped"]) == (len(frames), 0)
    candidates = sum(len(line["candidates"]) for line in frames)
    assert candidates == summary["patterns"] + sum(summary["rejections"].values())
    assert summary["stages"]["eye_total"]["count"] == len(replayed.results)


def test_two_lossless_replays_are_the_same_even_through_a_ring_of_one(walkby, replayed, tmp_path):
    irispole("replay", walkby.path, "--out", tmp_path, "--set", "ring.slots=1")
    for path in [*replayed.out.glob("*.jsonl"), *replayed.out.glob("eyes/*")]:
        assert (tmp_path / path.relative_to(replayed.out)).read_bytes() == path.read_bytes()


def test_patterns_identify_their_own_eye_and_no_other(replayed):
    def eye(name):
        frame, side = name.split()[-2:]
        return next((x["passage"], side) for x in replayed.results if x["frame"] == int(frame))

    printed = irispole("match", replayed.out, "--gallery", replayed.out, "--top=99").stdout
    rows = [row.split("\t") for row in printed.splitlines()]
    assert len(rows) == len(replayed.results) ** 2
    assert all((eye(probe) == eye(enrolled)) == (verdict == "match") for probe, enrolled, _, verdict in rows)


def test_the_report_shows_each_eye_and_keeps_names_as_text(replayed):
    page = (replayed.out / "report.html").read_text()
    assert str(replayed.out / "report.html") in replayed.printed
    assert page.count('<div class="eye">') == len(replayed.results)
    assert "two &lt;b&gt;people" in page
    assert "<b>people" not in page


def test_a_range_without_the_filter_passes_blurred_eyes_and_can_write_iso_images(walkby, tmp_path):
    settings = "--set=filter.enabled=false", "--set=output.iso_vga=true", "--set=output.iso_cropped=true"
    irispole("replay", walkby.path, "--out", tmp_path, "--frames=12:14", "--fps=94", *settings)
    results = lines(tmp_path / "results.jsonl")
    assert [(line["frame"], round(line["time_s"] * 94)) for line in results] == [(12, 12)] * 2 + [
        (13, 13)
    ] * 2
    assert cv2.imread(str(tmp_path / results[0]["iso_vga"])).shape[:2] == (480, 640)
    assert cv2.imread(str(tmp_path / results[0]["iso_cropped"])).shape[1] == round(
        3.2 * results[0]["iris"]["r"]
    )


def test_an_empty_corridor_gives_nothing(tmp_path):
    irispole("synth", "--out", tmp_path / "in", "--people=0", "--frame-px=1024")
    irispole("replay", tmp_path / "in", "--out", tmp_path / "out")
    assert (tmp_path / "out/results.jsonl").read_text() == ""
    assert "No sharp eye" in (tmp_path / "out/report.html").read_text()


def test_the_paper_profile_runs_through_the_same_daemons(walkby, tmp_path):
    irispole("replay", walkby.path, "--out", tmp_path, "--profile=paper", "--set=filter.enabled=false")
    found = [line for line in lines(tmp_path / "results.jsonl") if line["status"] == "ok"]
    assert {line["side"] for line in found} >= {"left", "right"}
    for line in found:
        truths = [eye["iris"] for eye in walkby.truth["frames"][line["frame"]]["eyes"]]
        assert line["iris"] in [pytest.approx(truth, abs=20) for truth in truths]


def test_the_scorer_notices_each_kind_of_fault(walkby, replayed):
    def faults(**changes):
        frames = [
            {"eyes": [eye | {k: f(eye) for k, f in changes.items()} for eye in x["eyes"]]}
            for x in walkby.truth["frames"]
        ]
        score = Score()
        score.add(walkby.truth | {"frames": frames}, replayed.out)
        return {fault.split(": ")[1].split(",")[0] for fault in score.faults}

    assert faults() == set()
    assert faults(side=lambda eye: "left") == {"wrong side"}
    assert faults(defocus_px=lambda eye: 40) == {"blurred"}
    assert faults(person=lambda eye: 0) == {"not one passage"}
    assert faults(iris=lambda eye: eye["iris"] | {"y": -999}) == {"stray", "missed", "not one passage"}


def test_a_compact_recording_gives_the_same_results_and_network_outputs(walkby, replayed, tmp_path):
    irispole("record", walkby.path, "--out", tmp_path / "walk.irisrec")
    for name, recording in (("compact", tmp_path / "walk.irisrec"), ("whole", walkby.path)):
        irispole("replay", recording, "--out", tmp_path / name, "--trace")
    for name in ("results", "frames", "trace-detector", "trace-segmenter"):
        compact, whole = (
            [x | {"source": ""} for x in lines(tmp_path / run / f"{name}.jsonl")]
            for run in ("compact", "whole")
        )
        assert compact == whole != []
