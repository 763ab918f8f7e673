"""An export, imported and exported again by the libraries of CVAT and Label Studio."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from irispole.sources.images import read_image
from irispole_models.data.eyes import load_eyes, read_labelled
from irispole_models.data.faces import is_face_dataset, load_faces
from irispole_models.data.names import plain_name
from support.command import irispole

# How far each format may move an edge, in pixels. CVAT rounds to hundredths, and this VOC to whole pixels.
FACES = dict.fromkeys(["cvat-yolo11", "cvat-ultralytics", "cvat-xml", "cvat-coco", "cvat-voc"], 0.02)
FACES |= {"ls-coco": 0.01, "ls-yolo": 0.01, "ls-json": 0.01, "ls-voc": 2}
EYES = ["cvat-coco", "cvat-masks", "compressed-coco", "ls-json"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("round-trip")
    walk = folder / "south gate"  # a name whose first three subjects fall in two splits
    irispole(
        "synth", "--out", walk, "--people=3", "--speed=2.5", "--no-mishaps", "--frame-px=2048", "--seed=77"
    )
    for layout in ("yolo", "coco"):
        irispole("dataset", "export", walk, "--out", folder / layout, f"--format={layout}")
    for frame in walk.glob("*.pgm"):
        frame.unlink()
    (folder / "back").mkdir()
    script = Path(__file__).with_name("convert.py")
    command = [os.environ["TOOLS_PYTHON"], script, folder / "yolo", folder / "coco", folder / "back"]
    subprocess.run(command, check=True)
    return folder


def by_name(entries):
    return {plain_name(entry.image.stem): entry for entry in entries}


@pytest.mark.parametrize("way", FACES)
def test_every_box_comes_back_in_its_split(folder, way):
    assert is_face_dataset(folder / f"back/faces-{way}")
    sent, back = by_name(load_faces(folder / "yolo/faces")), by_name(load_faces(folder / f"back/faces-{way}"))
    assert {bool(entry.labels) for entry in sent.values()} == {True, False}
    if way.endswith("voc"):  # which writes nothing for a picture with no box
        sent = {name: entry for name, entry in sent.items() if entry.labels}
    assert sent.keys() == back.keys()
    assert len({entry.split for entry in sent.values()}) > 1
    for name, entry in sent.items():
        before, after = entry.read(), back[name].read()
        assert back[name].split == entry.split
        assert np.array_equal(after.image, before.image)
        for boxes, others in ((before.eyes, after.eyes), (before.irises, after.irises)):
            np.testing.assert_allclose(others, boxes, atol=FACES[way])


@pytest.mark.parametrize("way", EYES)
def test_every_mask_comes_back_with_its_subject(folder, way):
    assert not is_face_dataset(folder / f"back/eyes-{way}")
    sent, back = by_name(load_eyes(folder / "yolo/eyes")), by_name(load_eyes(folder / f"back/eyes-{way}"))
    assert sent.keys() == back.keys()
    assert len({entry.subject for entry in sent.values()}) == 3
    for name, entry in sent.items():
        assert (back[name].subject, back[name].eye, back[name].split) == (
            entry.subject,
            entry.eye,
            entry.split,
        )
        assert np.array_equal(read_labelled(back[name])[1], read_image(entry.mask))
