"""Datasets as labelling tools lay them out. tests/tools goes through the tools' own libraries."""

import contextlib
import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.errors import UsageError
from irispole_models.data.eyes import load_eyes, read_labelled
from irispole_models.data.faces import is_face_dataset, load_faces
from irispole_models.data.names import export_name
from irispole_models.data.splits import split_of
from irispole_models.data.writers import EyeWriter

BLANK = np.zeros((100, 200), np.uint8)
DISC = cv2.circle(BLANK.copy(), (100, 50), 40, 255, -1)
PUPIL = cv2.circle(BLANK.copy(), (100, 50), 15, 255, -1)
RING = DISC - PUPIL
EYE_BOX = (0.1, 0.2, 0.5, 0.6)  # from 20, 20 to 100, 60
YOLO_LINE = "0 0.3 0.4 0.4 0.4"
RED, GREEN = (0, 0, 128), (0, 128, 0)


def save(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            cv2.imwrite(str(root / name), content)
        else:
            (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def painted(iris, pupil=0):
    return ((RING[..., None] > 0) * np.array(iris) + (PUPIL[..., None] > 0) * np.array(pupil)).astype(
        np.uint8
    )


def coco(name, *notes):
    return {
        "categories": [{"id": n, "name": label} for n, label in enumerate(["Eye", "iris", "pupil"])],
        "images": [{"id": 7, "file_name": name, "width": 200, "height": 100}],
        "annotations": [
            {"image_id": 7, "category_id": 0, "bbox": [20, 20, 80, 40], **n} for n in notes or [{}]
        ],
    }


def tasks(*results):
    size = {"original_width": 200, "original_height": 100}
    done = {"result": [{"type": kind, "value": value, **size} for kind, value in results]}
    return [
        {"data": {"image": "/data/upload/1/0badcafe-a.png"}, "annotations": [{"result": []}, done]},
        {"data": {"image": "skipped.png"}, "annotations": [{"result": [], "was_cancelled": True}]},
    ]


def cvat(shapes):
    return f'<annotations><image name="a.png" width="200" height="100">{shapes}</image></annotations>'


BOX_LAYOUTS = {
    "CVAT's COCO": {"images/default/a.png": BLANK, "annotations/instances_default.json": coco("a.png")},
    "CVAT's YOLO 1.1": {
        "obj_train_data/a.png": BLANK,
        "obj_train_data/a.txt": YOLO_LINE,
        "obj.names": "eye\niris\n",
        "train.txt": "data/obj_train_data/a.png",
    },
    "CVAT's Ultralytics, with a track": {
        "images/train/images/a.png": BLANK,
        "labels/train/images/a.txt": f"{YOLO_LINE} 12",
        "data.yaml": "names: {0: eye}",
    },
    "CVAT's XML, turned": {
        "images/a.png": BLANK,
        "annotations.xml": cvat('<box label="eye" xtl="40" ytl="0" xbr="80" ybr="80" rotation="90"/>'),
    },
    "Label Studio's COCO": {"images/a.png": BLANK, "result.json": coco("images\\c94648aa__a.png")},
    "Label Studio's YOLO, with the pictures copied in": {
        "images/a.png": BLANK,
        "labels/12345678-a.txt": YOLO_LINE,
        "classes.txt": "\ufeffeye\r\niris\r\n",
        "notes.json": {"categories": []},
    },
    "Label Studio's JSON, turned": {
        "images/a.png": BLANK,
        "project-1.json": tasks(
            (
                "rectanglelabels",
                {"x": 50, "y": 20, "width": 20, "height": 80, "rotation": 90, "rectanglelabels": ["eye"]},
            )
        ),
    },
    "Pascal VOC": {
        "JPEGImages/a.png": BLANK,
        "Annotations/a.xml": "<annotation><filename>a.jpg</filename>"
        "<size><width>200</width><height>100</height></size><object><name>eye</name>"
        "<bndbox><xmin>20</xmin><ymin>20</ymin><xmax>100</xmax><ymax>60</ymax></bndbox></object></annotation>",
    },
    "Roboflow's COCO": {"valid/a.png": BLANK, "valid/_annotations.coco.json": coco("a.png")},
    "Ultralytics' pose": {
        "train/images/a.png": BLANK,
        "train/labels/a.txt": f"{YOLO_LINE} 0.3 0.4",
        "data.yaml": "names: [Eye, Iris]\nkpt_shape: [1, 2]",
    },
    "Ultralytics' polygons": {
        "images/a.png": BLANK,
        "labels/a.txt": "0 0.1 0.4 0.3 0.2 0.5 0.4 0.3 0.6",
        "data.yaml": "names: [eye]",
    },
}


@pytest.mark.parametrize("layout", BOX_LAYOUTS)
def test_every_layout_of_boxes_gives_the_same_box(tmp_path, layout):
    assert is_face_dataset(save(tmp_path, BOX_LAYOUTS[layout]))
    (entry,) = load_faces(tmp_path)
    assert entry.image.name == "a.png"
    assert entry.labels == ((0, pytest.approx(EYE_BOX, abs=1e-6)),)


def circle_px(radius):
    angles = np.linspace(0, 2 * np.pi, 90)
    return np.column_stack([100.5 + radius * np.cos(angles), 50.5 + radius * np.sin(angles)])


def runs(pixels):
    edges = np.flatnonzero(np.diff(pixels.ravel() > 0, prepend=False))
    return np.diff([0, *edges, pixels.size]).tolist()


MASK_LAYOUTS = {
    "CVAT's masks": {
        "JPEGImages/a.png": BLANK,
        "SegmentationClass/a.png": painted(RED, GREEN),
        "SegmentationObject/a.png": painted(GREEN, RED),
        "labelmap.txt": "# label:color_rgb::\nbackground:0,0,0::\niris:128,0,0::\npupil:0,128,0::",
    },
    "Roboflow's masks": {
        "train/a_png.rf.5f.jpg": BLANK,
        "train/a_png.rf.5f_mask.png": painted(2, 1),
        "train/_classes.csv": "Pixel Value, Class\n0, background\n1, pupil\n2, Iris",
    },
    "an answered question": {"a.png": BLANK, "masks/a.png": painted(1, 2), "labelmap.txt": "iris:1\npupil:2"},
    "one colour": {"images/a.png": BLANK, "masks/a.png": painted((1, 0, 0))},
    "16 bits": {"test/images/a.png": BLANK, "test/masks/a.png": painted(1).astype(np.uint16)},
    "JPEG": {"images/a.png": BLANK, "masks/a.jpg": RING},
    "COCO's runs": {
        "images/a.png": BLANK,
        "result.json": coco(
            "a.png", {"category_id": 1, "segmentation": {"counts": runs(RING.T), "size": [100, 200]}}
        ),
    },
    "CVAT's runs": {
        "images/a.png": BLANK,
        "annotations.xml": cvat(
            f'<mask label="iris" left="60" top="10" width="81" height="81" '
            f'rle="{str(runs(RING[10:91, 60:141]))[1:-1]}"/>'
        ),
    },
}
OUTLINE_LAYOUTS = {
    "COCO": {
        "result.json": coco(
            "a.png",
            {"category_id": 2, "segmentation": [circle_px(15).ravel().tolist()]},
            {"category_id": 1, "segmentation": [circle_px(40).ravel().tolist()]},
        )
    },
    "CVAT": {
        "annotations.xml": cvat(
            '<ellipse label="iris" cx="100.5" cy="50.5" rx="40" ry="40"/>'
            f'<polygon label="pupil" points="{";".join(f"{x},{y}" for x, y in circle_px(15))}"/>'
        )
    },
    "Label Studio": {
        "export.json": tasks(
            (
                "ellipselabels",
                {"x": 50.25, "y": 50.5, "radiusX": 20, "radiusY": 40, "ellipselabels": ["iris"]},
            ),
            ("polygonlabels", {"points": (circle_px(15) / (2, 1)).tolist(), "polygonlabels": ["pupil"]}),
        )
    },
    "YOLO": {
        "classes.txt": "iris\npupil",
        "labels/a.txt": "\n".join(
            " ".join(map(str, [kind, *(circle_px(radius) / (200, 100)).ravel()]))
            for kind, radius in enumerate([40, 15])
        ),
    },
}


def only_mask(path):
    assert not is_face_dataset(path)
    (entry,) = load_eyes(path, need_masks=True)
    return read_labelled(entry)[1]


@pytest.mark.parametrize("layout", MASK_LAYOUTS)
def test_every_layout_of_masks_gives_the_same_mask(tmp_path, layout):
    assert np.array_equal(only_mask(save(tmp_path, MASK_LAYOUTS[layout])), RING)


@pytest.mark.parametrize("layout", OUTLINE_LAYOUTS)
def test_an_outlined_pupil_is_cut_out_of_an_outlined_iris(tmp_path, layout):
    mask = only_mask(save(tmp_path, {"images/a.png": BLANK, **OUTLINE_LAYOUTS[layout]}))
    assert not cv2.erode(mask ^ RING, np.ones((2, 2))).any()  # they differ by less than a pixel
    assert np.argwhere(mask).mean(axis=0) == pytest.approx((50, 100), abs=0.25)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"masks/a.png": painted(1, 2)},
            r"classes 1 \(\d+ pixels\) and 2 .*which is the iris\?.*labelmap.txt",
        ),
        ({"masks/a.png": painted(RED, GREEN)}, "classes 128,0,0 .* and 0,128,0 "),
        ({"masks/a.jpg": painted(128, 255)}, "several classes"),
        (
            {"masks/a.png": painted(1, 2), "labelmap.txt": "iris:1"},
            "holds 2, which .*labelmap.txt does not name",
        ),
        ({"masks/a.png": painted(1, 2), "labelmap.txt": "a:1\nb:2"}, r"none of its classes \(a, b\)"),
        ({"masks/a.png": DISC}, "the pupil, which must be a hole"),
        ({"masks/a.png": 255 - RING}, "marks all but the iris"),
        ({"task-1-annotation-1-by-1-label-iris-0.png": RING}, "export JSON"),
        ({"result.json": coco("a.png")}, "is a dataset of boxes"),
        ({"result.json": "{"}, "result.json cannot be read as JSON"),
        ({**MASK_LAYOUTS["COCO's runs"], "images/a.png": BLANK[:50]}, "is 200x50, but its mask is 200x100"),
    ],
)
def test_masks_that_would_teach_the_wrong_thing_are_refused(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        load_eyes(save(tmp_path, {"images/a.png": BLANK, **files}))


YOLO = {"data.yaml": "names: [eye, iris]", "train/images/a.png": BLANK}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (YOLO, "the folder .*train/labels is missing"),
        ({**YOLO, "train/labels/a.txt": "", "val/images/b.png": BLANK}, "the folder .*val/labels is missing"),
        ({**YOLO, "train/labels/b.txt": YOLO_LINE}, "train/labels holds none of them"),
        ({**YOLO, "train/labels/a.txt": "", "obj_train_data/a.txt": ""}, "has both .* for labels"),
        ({**YOLO, "classes.txt": "iris\neye"}, "number the classes differently"),
        ({**YOLO, "result.json": coco("a.png")}, "two sets of labels"),
        ({"result.json": coco("a.png")}, "a.png is missing; export with images"),
        ({"a.png": BLANK, "result.json": coco("a.png", {"bbox": [1, 1, 0, 5]})}, "is empty"),
        ({"annotations.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
    ],
)
def test_boxes_that_are_missing_or_in_doubt_are_refused(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        load_faces(save(tmp_path, files))


def test_corrections_unzipped_over_an_export_are_never_passed_over(tmp_path):
    writer = EyeWriter(tmp_path)
    writer.add("a", BLANK, np.roll(RING, 9), "1", "L")
    writer.finish()
    assert np.array_equal(only_mask(tmp_path), np.roll(RING, 9))
    corrected = tmp_path / "annotations/instances_default.json"
    corrected.write_text(json.dumps(MASK_LAYOUTS["COCO's runs"]["result.json"]))
    with pytest.raises(UsageError, match=r"two sets of labels.*instances_default.json or .*index.csv"):
        load_eyes(tmp_path)
    assert np.array_equal(only_mask(corrected), RING)


@pytest.mark.parametrize("rename", ["{}", "0badcafe-{}", "12345678__{}", "{}_png.rf.9c0f"])
@pytest.mark.parametrize("folders", [["train"], ["train", "valid", "test"]])
def test_a_name_carries_its_subject_through_a_tool_that_deals_pictures_out(tmp_path, rename, folders):
    subjects = [f"left-gate-{rank // 3}" for rank in range(60)]
    files = {"faces/classes.txt": "eye"}
    for rank, subject in enumerate(subjects):
        name = rename.format(export_name(rank, subject, f"left-gate_frame{rank}_right"))
        folder = folders[rank % len(folders)]
        files |= {f"{kind}/{folder}/images/{name}.png": "" for kind in ("eyes", "faces")}
        files[f"faces/{folder}/labels/{name}.txt"] = YOLO_LINE
    save(tmp_path, files)
    eyes, faces = (
        sorted(entries, key=lambda entry: entry.image.name)
        for entries in (load_eyes(tmp_path / "eyes"), load_faces(tmp_path / "faces"))
    )
    assert [(eye.subject, eye.eye) for eye in eyes] == [(subject, "R") for subject in subjects]
    assert [eye.split for eye in eyes] == [face.split for face in faces] == list(map(split_of, subjects))
    assert len({eye.split for eye in eyes}) > 1


def test_an_old_export_that_lost_its_index_holds_nobody_out(tmp_path):
    save(tmp_path, {f"images/{rank:05}_walk_frame{rank * 7}_left.png": "" for rank in range(40)})
    assert {entry.split for entry in load_eyes(tmp_path)} == {"train"}


def test_splits_that_keep_subjects_apart_are_kept_and_a_long_number_is_a_subject(tmp_path):
    save(tmp_path, {"test/10000001-1.png": "", "test/10000001-2.png": "", "val/10000002-1.png": ""})
    found = [(entry.subject, entry.split) for entry in load_eyes(tmp_path)]
    assert found == [("10000001", "test"), ("10000001", "test"), ("10000002", "val")]


JUNK = st.sampled_from(
    [None, -1, 0, 1e300, 2**70, "", "x", "0\x7f", [], [1], [[1]], {}, [255] * 12, float("nan")]
)


def with_junk(data, value):
    """A copy in which one member, at any depth, is something else."""
    if not isinstance(value, list | dict) or not value or data.draw(st.integers(0, 9)) == 9:
        return data.draw(JUNK)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = with_junk(data, value[key])
    return copy


@pytest.fixture(scope="module")
def tool_files(tmp_path_factory):
    root = tmp_path_factory.mktemp("tool")
    writer = EyeWriter(root / "eyes")
    writer.add("a", BLANK, RING, "1", "L")
    writer.write_tasks(root / "tasks.json")
    shutil.rmtree(root / "eyes/masks")
    layouts = [*OUTLINE_LAYOUTS.values(), *MASK_LAYOUTS.values(), *BOX_LAYOUTS.values()]
    contents = [content for files in layouts for name, content in files.items() if name.endswith(".json")]
    return root / "eyes/labels.json", [json.loads((root / "tasks.json").read_text()), *contents]


@given(st.data())
def test_any_damage_to_a_tools_file_gives_labels_or_a_message(tool_files, data):
    file, contents = tool_files
    file.write_text(json.dumps(with_junk(data, data.draw(st.sampled_from(contents)))))
    with contextlib.suppress(UsageError):
        if is_face_dataset(file):
            assert all(box.width > 0 for entry in load_faces(file) for _, box in entry.labels)
        else:
            assert all(read_labelled(entry)[1].shape == BLANK.shape for entry in load_eyes(file))
