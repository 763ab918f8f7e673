"""`enrol`, `identify` and `people`, from pictures to what the user sees."""

import csv
import shutil
from collections import defaultdict
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from irispole_models.data.hard_eyes import harden
from support.command import irispole, lines
from support.people import drawn_eye, drawn_face, examiner, photo, saved, with_lens

SIDES = "left", "right"
UNCHECKED = "--lens-model=none"  # where dozens of eyes must all pass; the checks have their own error rates


def table(path, header, rows, encoding="utf-8"):
    delimiter = ";" if ";" in header else ","
    body = "".join(delimiter.join(map(str, row)) + "\r\n" for row in rows)
    path.write_text(f"{header}\r\n{body}", encoding, newline="")
    return path


def identified(site, out, *arguments, status=0):
    irispole("identify", site, *arguments, UNCHECKED, "--out", out, status=status)
    return lines(out / "results.jsonl")


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    """From a table as a German spreadsheet on Windows saves it, with no column for the eye."""
    folder = tmp_path_factory.mktemp("enrolled")
    details = {"007": ["Zoë Müller", "42:012345"], "b": ["=1+1", "77"], "c": ["", ""], "d": ["", ""]}
    rows = [
        [person, f"eyes\\{photo(folder / 'eyes', person, side, look).name}", *(cells if look else ["", ""])]
        for person, cells in details.items()
        for side in SIDES
        for look in (0, 1)
    ]
    listing = table(folder / "staff.csv", "Staff list\r\n\r\nPerson;Image;Name;Card", rows, "utf-8-sig")
    printed = irispole("enrol", folder / "site", "--list", listing, UNCHECKED).stdout
    return SimpleNamespace(site=folder / "site", printed=printed)


@pytest.fixture
def site(enrolled, tmp_path):
    return shutil.copytree(enrolled.site, tmp_path / "site")


def test_a_table_enrols_everyone_in_a_private_site(enrolled):
    assert enrolled.printed == "Enrolled 4 of 4 people\n"
    assert not enrolled.site.stat().st_mode & 0o077
    printed = irispole("people", "list", enrolled.site, "--csv").stdout.removeprefix("\ufeff")
    assert [row[:4] for row in csv.reader(printed.splitlines())][:3] == [
        ["person", "name", "card", "eyes"],
        ["007", "Zoë Müller", "42:12345", "both eyes"],
        ["b", "'=1+1", "77", "both eyes"],
    ]


def test_each_image_gets_a_line_even_if_it_is_unreadable(site, tmp_path):
    probes = tmp_path / "probes"
    saved(probes / "1.jpg", drawn_eye("007", "right", look=5).image)
    saved(probes / "2.png", drawn_eye("stranger").image)
    saved(probes / "3.png", np.full((480, 640), 128, np.uint8))
    (probes / "4.png").write_text("not a picture")
    saved(probes / "5.png", drawn_face("c", look=5))
    saved(probes / "6.png", cv2.GaussianBlur(drawn_eye("d").image, (0, 0), 5))
    found = identified(site, tmp_path / "out", probes, status=1)
    assert [(line["decision"], line["person"], line["reason"]) for line in found] == [
        ("match", "007", None),
        ("unknown", None, None),
        ("refused", None, "no_iris"),
        ("refused", None, "unreadable"),
        ("match", "c", None),
        ("refused", None, "out_of_focus"),
    ]
    assert found[0]["probe"] == str(probes / "1.jpg")
    assert found[0]["score"] > 5 > found[1]["score"]


def test_rows_with_one_probe_are_one_person(site, tmp_path):
    rows = [
        ["both", photo(tmp_path, "b", "left", 5), "L"],
        ["two people", photo(tmp_path, "c", "left", 5), "left"],
        ["both", photo(tmp_path, "b", "right", 5), "Right"],
        ["two people", photo(tmp_path, "d", "right", 5), ""],
    ]
    found = identified(site, tmp_path / "out", "--list", table(tmp_path / "p.csv", "probe,image,eye", rows))
    assert [(line["probe"], line["decision"], line["person"]) for line in found] == [
        ("both", "match", "b"),
        ("two people", "refused", None),
    ]


def test_a_fake_is_refused_even_over_an_enrolled_eye_unless_the_checks_are_off(site, tmp_path):
    probe = saved(tmp_path / "lens.png", with_lens(drawn_eye("b", look=5)))
    irispole("identify", site, probe, "--out", tmp_path / "on")
    assert [(line["decision"], line["reason"]) for line in lines(tmp_path / "on/results.jsonl")] == [
        ("refused", "textured")
    ]
    assert identified(site, tmp_path / "off", probe)[0]["decision"] != "refused"


def test_each_refusal_is_named_and_the_others_are_enrolled(site, tmp_path):
    rows = [
        ["good", photo(tmp_path, "good"), "left", ""],
        ["good", tmp_path / "missing.png", "right", ""],
        ["twin", photo(tmp_path, "b", "left", 5), "right", ""],
        ["mixed", photo(tmp_path, "x"), "left", ""],
        ["mixed", photo(tmp_path, "y"), "left", ""],
        ["tiny", saved(tmp_path / "tiny.png", drawn_eye("tiny", radius_px=28).image), "", ""],
        ["lens", saved(tmp_path / "lens.png", with_lens(drawn_eye("lens"))), "", ""],
        ["thief", photo(tmp_path, "thief"), "", "077"],
    ]
    listing = table(tmp_path / "new.csv", "person,image,eye,card", rows)
    result = irispole("enrol", site, "--list", listing, status=1)
    expected = [
        "missing.png (good, right eye): it cannot be read",
        "b-left-5.png (twin, right eye): this eye is already enrolled as b",
        "x-left-0.png (mixed, left eye): it is not the same eye",
        "y-left-0.png (mixed, left eye): it is not the same eye",
        "tiny.png (tiny): the iris has too few pixels",
        "lens.png (lens): it looks like a textured contact lens",
        "thief: the card 77 already belongs to b",
        "7 refusals; nothing was enrolled for 5 people",
    ]
    for part, line in zip(expected, result.stderr.splitlines(), strict=True):
        assert part in line
    listed = [line.split()[0] for line in irispole("people", "list", site).stdout.splitlines()[1:]]
    assert listed == ["007", "b", "c", "d", "good"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "1.png", "up", ""]], "line 2: eye must be left, right or empty, not 'up'"),
        ([["a", "1.png", "", ""], ["", "2.png", "", ""]], "line 3: its person is empty"),
        ([["a", "1.png", "", "1.23457E+10"]], "line 2: the card '1.23457E+10' must be"),
        ([["a", "1.png", "", "5"], ["b", "2.png", "", "05"]], "line 3: the card 5 is also given to a"),
        ([["a", "1.png", "", "5"], ["a", "2.png", "", "6"]], "line 3: a has the card '6' here, but '5'"),
        ([], "has no rows"),
    ],
)
def test_a_faulty_table_is_named_before_anything_is_made(tmp_path, rows, message):
    listing = table(tmp_path / "t.csv", "person,image,eye,card", rows)
    assert message in irispole("enrol", tmp_path / "site", "--list", listing, status=2).stderr
    assert not (tmp_path / "site").exists()


def test_a_face_gives_both_eyes_with_their_sides_and_two_faces_give_none():
    face = drawn_face("e")
    assert [(each.side, each.refusal) for each in examiner().picture("", face)] == [
        ("right", None),
        ("left", None),
    ]
    assert [each.side for each in examiner().picture("", face, "left")] == ["left"]
    couple = np.vstack([face, drawn_face("f")])
    assert [each.refusal for each in examiner().picture("", couple)] == ["several_people"]


@pytest.mark.parametrize("kind", ["lashes", "lids", "small"])
def test_hard_but_ordinary_eyes_are_fit_to_enrol(kind):
    eyes = [harden(np.random.default_rng(number), drawn_eye(number), [kind]) for number in range(6)]
    refusals = [found.refusal for eye in eyes for found in examiner().picture("", eye.image)]
    assert len(refusals) == len(eyes)
    assert refusals.count(None) >= len(eyes) - 1, refusals


def test_a_recording_enrols_one_walker_and_never_two(walkby, tmp_path):
    result = irispole("enrol", tmp_path / "site", "both", walkby.path, status=1)
    assert "more than one person" in result.stderr
    frames = sorted(walkby.path.glob("*.pgm"))
    (first := tmp_path / "first").mkdir()
    for frame in frames[: len(frames) // 2]:
        (first / frame.name).symlink_to(frame)
    assert irispole("enrol", tmp_path / "site", "w", first).stdout == "Enrolled w: both eyes, 4 samples\n"


def test_someone_who_is_removed_is_unknown_and_frees_their_card(site, tmp_path):
    assert "nobody has the ID 'x'" in irispole("people", "remove", site, "b", "x", status=2).stderr
    assert "belongs to b" in irispole("people", "edit", site, "c", "--card=77", status=2).stderr
    irispole("people", "remove", site, "b")
    irispole("people", "edit", site, "c", "--card=77", "--name=Cé")
    assert irispole("people", "list", site, "CE").stdout.splitlines()[1].split()[:3] == ["c", "Cé", "77"]
    assert identified(site, tmp_path / "out", photo(tmp_path, "b"))[0]["decision"] == "unknown"


def test_a_mistyped_site_is_not_made_by_looking_at_it(tmp_path):
    assert "there is no site" in irispole("people", "list", tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_real_people_from_an_unseen_sensor_are_told_apart(data, tmp_path):
    images = defaultdict(list)
    for row in csv.DictReader((data / "utiris/index.csv").read_text().splitlines()):
        if int(row["subject"]) % 4 == 2:  # the half that may be tuned on
            images[row["subject"], row["eye"]].append(data / "utiris" / row["image"])
    subjects = sorted({subject for subject, _ in images})
    staff = subjects[::2]
    rows = [[who, image] for (who, _), files in images.items() if who in staff for image in files[:2]]
    irispole("enrol", tmp_path / "site", "--list", table(tmp_path / "e.csv", "person,image", rows), UNCHECKED)
    probes = table(
        tmp_path / "p.csv", "probe,image", [[who, files[-1]] for (who, _), files in images.items()]
    )
    found = identified(tmp_path / "site", tmp_path / "out", "--list", probes)
    assert {line["probe"]: line["person"] for line in found} == {
        subject: subject if subject in staff else None for subject in subjects
    }
