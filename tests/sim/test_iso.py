"""ISO images, records and quality measures, from pictures to what another vendor gets and back."""

import itertools

import cv2
import numpy as np
import pytest

from irispole.sources.images import Encoding, read_image
from irispole.sources.stills import read_stills
from support.command import irispole, lines
from support.iso_records import JPEG_2000, LEFT, RIGHT, record, representation
from support.people import drawn_eye, photo, saved

ALL_FORMS = [f"--set=output.iso_{form}=true" for form in ("cropped", "vga", "record")]


def assert_cut_from(source, out, line):
    """Each form is the source's own pixels round the iris, and black only beyond the source."""
    (recorded,) = read_stills(out / line["iso_record"], Encoding())
    cropped, vga = (read_image(out / line[kind]) for kind in ("iso_cropped", "iso_vga"))
    assert np.array_equal(recorded.pixels, cropped)
    assert recorded.side == line.get("side", "unknown")
    assert vga.shape == (480, 640)
    assert cropped.shape == pytest.approx(np.multiply((2.4, 3.2), line["iris"]["r"]), abs=0.6)
    padded = np.pad(source, 999)
    for image in (cropped, vga):
        rows, columns = image.shape
        left, top = line["iris"]["x"] - (columns - 1) / 2, line["iris"]["y"] - (rows - 1) / 2
        corners = itertools.product((int(999 + left), int(1000 + left)), (int(999 + top), int(1000 + top)))
        assert any(np.array_equal(image, padded[y : y + rows, x : x + columns]) for x, y in corners)


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_iso_images_are_black_only_where_the_picture_has_no_pixels(tmp_path, profile):
    pictures = [np.pad(drawn_eye("ann", radius_px=radius).image, 200, "edge") for radius in (70, 155)]
    pictures.append(drawn_eye("ann").image[:, 100:])
    for number, picture in enumerate(pictures):
        saved(tmp_path / f"{number}.png", picture)
    irispole("segment", tmp_path, "--out", tmp_path / "out", f"--profile={profile}", *ALL_FORMS)
    for picture, line in zip(pictures, lines(tmp_path / "out/results.jsonl"), strict=True):
        assert_cut_from(picture, tmp_path / "out", line)


def test_a_replay_gives_the_same_results_with_records_that_enrol_the_walker(walkby, replayed, tmp_path):
    first = [line for line in replayed.results if line["passage"] == replayed.results[0]["passage"]]
    irispole("replay", walkby.path, "--out", tmp_path, f"--frames=:{first[-1]['frame'] + 1}", *ALL_FORMS)
    results, frames = lines(tmp_path / "results.jsonl"), sorted(walkby.path.glob("*.pgm"))
    assert [line["quality"] for line in results] == [line["quality"] for line in first]
    for line in results:
        assert_cut_from(read_image(frames[line["frame"]]), tmp_path, line)
    sharpest = [
        max((r for r in results if r["side"] == side), key=lambda r: r["focus"]) for side in ("left", "right")
    ]
    irispole("enrol", tmp_path / "site", "walker", *(tmp_path / line["iso_record"] for line in sharpest))
    others = [tmp_path / line["iso_record"] for line in results if line not in sharpest]
    irispole("identify", tmp_path / "site", *others, "--out", tmp_path / "who")
    assert {line["person"] for line in lines(tmp_path / "who/results.jsonl")} == {"walker"}


def test_another_vendors_record_of_two_eyes_is_segmented_and_enrolled(tmp_path):
    right, left = (drawn_eye("ann", side).image for side in ("right", "left"))
    lossy = cv2.imencode(".jp2", right, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 100])[1].tobytes()
    mirrored = representation(left[:, ::-1], LEFT, properties=2)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/ann.bin").write_bytes(record(representation(right, RIGHT, lossy, JPEG_2000), mirrored))
    (tmp_path / "in/cut.iso").write_bytes(record(mirrored)[:999])
    assert "cut short" in irispole("segment", tmp_path / "in", "--out", tmp_path / "out", status=1).stderr
    found = [
        (r.get("representation"), r.get("side"), r["reason"]) for r in lines(tmp_path / "out/results.jsonl")
    ]
    assert found == [(1, "right", None), (2, "left", None), (None, None, "unreadable")]

    (tmp_path / "in/cut.iso").write_bytes(record(representation(drawn_eye("bob").image, LEFT)))
    (tmp_path / "list.csv").write_text("person,image,eye\nann,in/ann.bin,\nbob,in/cut.iso,right\n")
    assert (
        "other eye" in irispole("enrol", tmp_path / "site", "--list", tmp_path / "list.csv", status=1).stderr
    )
    probes = [photo(tmp_path, *who, look=1) for who in (("ann", "left"), ("ann", "right"), ("bob", "left"))]
    irispole("identify", tmp_path / "site", *probes, "--out", tmp_path / "who")
    assert [line["person"] for line in lines(tmp_path / "who/results.jsonl")] == ["ann", "ann", None]


def test_an_oval_pupil_is_as_circular_at_every_size(tmp_path):
    eye = drawn_eye("ann", radius_px=100).image
    for number, (across, down) in enumerate([(1, 1), (0.6, 0.5), (1.2, 1), (2.4, 2)]):
        saved(
            tmp_path / f"{number}.png",
            cv2.resize(eye, None, fx=across, fy=down, interpolation=cv2.INTER_AREA),
        )
    irispole("segment", tmp_path, "--out", tmp_path / "out")
    circle, *ovals = (line["quality"]["pupil_circularity"] for line in lines(tmp_path / "out/results.jsonl"))
    assert max(ovals) - min(ovals) < (circle - max(ovals)) / 2
