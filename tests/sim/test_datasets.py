import contextlib
import re
import shutil
from collections import defaultdict

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.config import Config
from irispole.core.errors import UsageError
from irispole.core.geometry import Box
from irispole.core.values import PATTERN_SHAPE, Pattern
from irispole.matching.gallery import Sample
from irispole.wiring.profiles import DEFAULT
from irispole_models.data.eyes import LabelledEye, load_eyes, read_labelled, subject_named
from irispole_models.data.faces import Face, load_faces
from irispole_models.data.writers import FaceWriter
from irispole_sim.pc import Pc
from irispole_sim.subjects import subjects_of
from support.command import irispole

INDEX = "image,mask,subject,eye,split\ni/a.png,m/a.png,007,L,train\ni/b.png,m/b.png,8,R,val\n"
FACE = Face(np.zeros((50, 100), np.uint8), (Box(9.5, 4.5, 49.5, 24.5),), (Box(19.5, 9.5, 29.5, 19.5),))


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture
def indexed(tmp_path):
    touch(tmp_path, "i/a.png", "i/b.png", "m/a.png", "m/b.png")

    def load(text):
        (tmp_path / "index.csv").write_bytes(text.encode())
        return [(e.image.name, e.subject, e.eye, e.split) for e in load_eyes(tmp_path, need_masks=True)]

    return load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + INDEX.replace("\n", "\r\n").replace("/", "\\"),
        "My eyes\n\n" + INDEX.replace(",", ";").replace("image", "Image") + ";;;;\n",
        INDEX.replace(",", "\t").replace("007", "7").replace("val", "Validation").replace("L", "left"),
    ],
)
def test_an_index_reads_the_same_as_spreadsheets_save_it(indexed, text):
    assert indexed(text) == indexed(INDEX) == [("a.png", "7", "L", "train"), ("b.png", "8", "R", "val")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("m/b.png", "m/c.png", "mask .*c.png is missing"),
        ("m/b.png", "", "b.png has no mask"),
        ("i/b.png", "", "line 3: the row names no image"),
        (",8,", ",7,", "subject 7 is in both"),
        ("val", "dev", "split 'dev'"),
        ("image", "file", "no header line"),
    ],
)
def test_a_bad_index_is_named(indexed, old, new, message):
    with pytest.raises(UsageError, match=message):
        indexed(INDEX.replace(old, new))


def test_masks_are_found_under_irissegs_names(tmp_path):
    pairs = {
        "images/001/01_L.bmp": ("masks/OperatorA_001-A_01.tiff", "1", "L"),
        "images/002/06_R.bmp": ("masks/OperatorA_002-B_06.tiff", "2", "R"),
        "images/S1003L01.jpg": ("masks/OperatorA_S1003L01.tiff", "1003", "L"),
    }
    touch(tmp_path, *pairs, *(mask for mask, _, _ in pairs.values()))
    found = {
        str(e.image.relative_to(tmp_path)): (str(e.mask.relative_to(tmp_path)), e.subject, e.eye)
        for e in load_eyes(tmp_path)
    }
    assert found == pairs


def test_the_pupil_is_recovered_from_a_mask_even_when_a_lid_cuts_it():
    mask = cv2.circle(
        cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 80, 255, -1), (100, 100), 30, 0, -1
    )
    pupil = cv2.circle(np.zeros_like(mask), (100, 100), 30, 255, -1)
    mask[:85] = pupil[:85] = 0
    assert np.count_nonzero(LabelledEye.from_mask(mask, mask).pupil != pupil) < 10


@pytest.mark.parametrize("coco", [False, True])
def test_boxes_survive_both_formats_and_a_wrong_class_is_named(tmp_path, coco):
    writer = FaceWriter(tmp_path / "set", coco)
    writer.add("a", FACE, "someone")
    writer.finish()
    face = load_faces(tmp_path / "set")[0].read()
    assert np.allclose([face.eyes, face.irises], [FACE.eyes, FACE.irises])
    if not coco:
        assert next(tmp_path.rglob("a.txt")).read_text().split()[:5] == [
            "0",
            "0.30000",
            "0.30000",
            "0.40000",
            "0.40000",
        ]
    names = next(tmp_path.rglob("*.json" if coco else "*.yaml"))
    names.write_text(names.read_text().replace("iris", "pupil"))
    with pytest.raises(UsageError, match="class 'pupil' is not one of eye, iris"):
        load_faces(tmp_path / "set")


@given(st.text("01 .,-e\nx"))
def test_any_label_file_gives_real_boxes_or_a_message(tmp_path_factory, text):
    root = tmp_path_factory.mktemp("labels")
    touch(root, "images/a.png", "labels/a.txt")
    (root / "data.yaml").write_text("names: [iris, eye]")
    (root / "labels/a.txt").write_text("0 .5 .5 .1 .1\n" + text)
    with contextlib.suppress(UsageError):
        labels = load_faces(root)[0].labels
        assert labels[0][0] == 1
        assert all(box.width > 0 and box.height > 0 for _, box in labels)


def test_evaluate_breaks_its_figures_down_by_a_column(drawn, tmp_path):
    rows = irispole("evaluate", "eyes", drawn / "eyes", "--split=all", "--by=Eye").stdout.splitlines()[2:]
    cells = [[cell.strip() for cell in row.split("|")[1:4]] for row in rows]
    assert [row[:2] for row in cells] == [["all", "12"], ["Eye R", "6"], ["Eye L", "6"]]
    assert all(float(row[2]) > 0.96 for row in cells)
    shutil.copytree(drawn / "eyes", tmp_path / "eyes")
    (tmp_path / "eyes/masks/0005_L.png").unlink()
    assert "0005_L.png is missing" in irispole("evaluate", "eyes", tmp_path / "eyes", status=2).stderr


def test_an_export_is_a_dataset_with_the_doubtful_first(walkby, replayed, tmp_path):
    irispole("dataset", "export", walkby.path, "--out", tmp_path, "--format=coco")
    eyes = load_eyes(tmp_path / "eyes", need_masks=True)
    assert (len(eyes), len({eye.subject for eye in eyes})) == (len(replayed.results), 2)
    assert LabelledEye.from_mask(*read_labelled(eyes[0])).iris_circle.r == pytest.approx(66, abs=8)
    thumbnails = sorted(load_faces(tmp_path / "faces"), key=lambda entry: entry.image.name)
    assert len(thumbnails) == len(walkby.truth["frames"])
    assert (len(thumbnails[0].labels) > 0, len(thumbnails[-1].labels)) == (True, 0)
    for entry in thumbnails:
        truth = walkby.truth["frames"][int(entry.image.stem.split("frame")[-1])]["eyes"]
        for box in entry.read().irises:
            assert any(box.contains(eye["iris"]["x"] / 8, eye["iris"]["y"] / 8) for eye in truth)


def test_an_export_joins_the_passages_of_one_person(walkby, tmp_path):
    """Two recordings of one name share no frame, so only the irises say that the same two people passed."""
    recordings = [tmp_path / day / "gate" for day in ("monday", "tuesday")]
    for number, frame in enumerate(sorted(walkby.path.glob("*.pgm"))):
        recordings[number % 2].mkdir(parents=True, exist_ok=True)
        (recordings[number % 2] / frame.name).symlink_to(frame)
    irispole("dataset", "export", *recordings, "--out", tmp_path / "out")
    (tmp_path / "out/eyes/index.csv").unlink()
    people = defaultdict(set)
    for eye in load_eyes(tmp_path / "out/eyes"):
        title, index = re.search(r"_([^_]+)_frame(\d+)", eye.image.stem).groups()
        truth = walkby.truth["frames"][2 * int(index) + (title != "gate")]
        people[eye.subject].add((truth["eyes"][0]["person"], title))
    assert sorted(map(sorted, people.values())) == [[(n, "gate"), (n, "gate-copy2")] for n in (0, 1)]


def test_a_passage_that_shows_both_eyes_joins_those_that_showed_one_each():
    rng = np.random.default_rng(1)
    textures = (
        cv2.GaussianBlur(rng.integers(0, 256, PATTERN_SHAPE, np.uint8), (0, 0), 1.5) for _ in range(3)
    )
    patterns = (Pattern(pixels, np.full_like(pixels, 255)) for pixels in textures)
    encoder = Pc(DEFAULT, Config()).encoder()
    left, right, other = (Sample("unknown", encoder.encode(pattern)) for pattern in patterns)
    passages = {"a": [left], "b": [other], "c": [right], "d": [right, left], "e": [], "f": [right]}
    assert subjects_of(passages) == {"a": "a", "b": "b", "c": "a", "d": "a", "e": "e", "f": "a"}


def test_a_subject_is_the_same_however_a_spreadsheet_writes_its_number():
    assert [subject_named(name) for name in ("007", "7.0", "7,0", "0", "70", "S07")] == [
        "7",
        "7",
        "7",
        "0",
        "70",
        "s07",
    ]
