import itertools
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from irispole.core.bundle import Bundle
from irispole.vision.detect import EYE, IRIS
from irispole.vision.resample import thumbnail
from irispole_models.card import Card
from irispole_models.catalogue import shipped
from irispole_models.data.faces import load_faces
from irispole_models.quant import dpu
from irispole_models.train import gradcam, loop
from irispole_models.train.examples import prepare
from irispole_models.train.floating import float_network
from irispole_models.train.network import Network
from irispole_models.train.recipes import RECIPES
from support import dpu_oracle
from support.command import irispole

torch.set_num_threads(1)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    path = tmp_path_factory.mktemp("drawn")
    irispole("synth", "--stills", "--out", path, "--people=12", "--seed=78")
    return path


@pytest.mark.parametrize("kind", RECIPES)
def test_folding_changes_nothing_and_training_rounds_exactly_as_the_dpu(kind):
    torch.manual_seed(0)
    network = Network(RECIPES[kind].graph())
    given = network.graph.input
    pixels = torch.randint(-128, 128, (1, given.channels, given.size_px, given.columns))
    with torch.no_grad():
        network(pixels / 32)  # gives the normalisation something to fold
        before = network.eval()(pixels / 32)
        network.fold()
        torch.testing.assert_close(network(pixels / 32), before, atol=1e-4, rtol=1e-3)
        network.calibrate([pixels / 32])
        model, simulated = network.integer_graph(), network.double()(pixels.double() / 32)
    assert dpu.problems(model) == []
    for name, values in dpu_oracle.run(model, pixels.permute(0, 2, 3, 1).numpy()).items():
        assert np.array_equal(simulated[name].permute(0, 2, 3, 1) * 2 ** model.fix_point(name), values)


def test_the_papers_unet_has_table_3s_size():
    graph = RECIPES["segmenter", "paper"].graph()
    weights = sum(np.prod(graph.weight_shape(x)) for x in graph if x.op in ("conv", "deconv"))
    assert weights == pytest.approx(4.37e6, rel=0.002)


def test_the_published_schedule_warms_up_for_five_epochs_and_ends_at_a_twentieth():
    shares = [loop.Phase("int8", 300, 1, 256, 5e-3, published=True).rate_share(epoch) for epoch in range(300)]
    assert shares[:5] + shares[-1:] == pytest.approx([0.2, 0.4, 0.6, 0.8, 1, 0.05])


@pytest.mark.parametrize("task", ["detector", "segmenter", "encoder"])
def test_training_learns_and_an_interrupted_run_resumes_exactly(task, drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_S", 0)
    recipe, lessons = (
        RECIPES[task, "default"],
        prepare(task, "default", [drawn / "faces", drawn / "eyes"], ()),
    )
    batches = loop.Batches(lessons.example, replace(recipe.floating, steps=16, batch=4, rate=0.01), seed=0)

    def run(name, last_call=None):
        calls, losses = itertools.count(), []

        def loss(*arguments):
            if next(calls) == last_call:
                raise KeyboardInterrupt
            losses.append(lessons.loss(*arguments))
            return losses[-1]

        torch.manual_seed(0)
        network = Network(recipe.graph())
        loop.optimise(network, batches, loss, tmp_path / name, workers=0)
        return network.state_dict(), losses

    whole, losses = run("whole.pt")
    assert losses[-1] < 0.8 * losses[0]
    with pytest.raises(KeyboardInterrupt):
        run("cut.pt", last_call=9)
    resumed, rest = run("cut.pt")
    assert len(rest) == 7
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_fine_tuning_writes_a_bundle_that_works_and_inherits_the_terms(drawn, tmp_path):
    out = tmp_path / "site.irismodel"
    irispole(
        "train",
        "segmenter",
        drawn / "eyes",
        "--from=shipped",
        "--steps=3",
        "--int8-steps=2",
        "--terms=Ours.",
        "--out",
        out,
    )
    card, parent = Card.of(Bundle.read(out)), Card.of(Bundle.read(shipped("segmenter", "default")))
    assert (card.terms, card.research_only) == ([*parent.terms, "Ours."], True)
    assert [float(value) > 0.96 for value in card.figures.values()] == [True]
    assert "Ours." in irispole("model", "card", out).stdout
    assert (
        "2 patterns"
        in irispole(
            "segment", *drawn.glob("eyes/images/0000*"), "--out", tmp_path, f"--set=models.segmenter={out}"
        ).stdout
    )


def test_faults_in_the_data_or_the_parent_are_named_before_training(drawn, tmp_path):
    shutil.copytree(drawn, tmp_path / "data")
    (tmp_path / "data/eyes/masks/0003_L.png").unlink()
    (tmp_path / "data/faces/data.yaml").write_text("names: [eye, nose]")
    (tmp_path / "cut").write_bytes(shipped("segmenter", "default").read_bytes()[:9999])
    for arguments, message in [
        (("segmenter", tmp_path / "data/eyes"), "0003_L.png is missing"),
        (("detector", tmp_path / "data/faces"), "class 'nose'"),
        (("segmenter", drawn / "eyes", "--from", tmp_path / "cut"), "damaged"),
    ]:
        assert message in irispole("train", *arguments, "--out", tmp_path / "new.irismodel", status=2).stderr
    assert list(tmp_path.glob("new*")) == []


def test_grad_cam_is_hottest_on_an_eye(drawn, tmp_path):
    entry = load_faces(drawn / "faces")[0]
    face = entry.read()
    maps = gradcam.heat_maps(
        float_network(Bundle.read(shipped("detector", "default"))), thumbnail(face.image)
    )
    for kind in (EYE, IRIS):
        x, y = 3 * np.array(cv2.minMaxLoc(maps[kind])[3])
        assert min(np.hypot(box.x - x, box.y - y) for box in face.eyes) < face.eyes[0].width
    irispole("model", "explain", entry.image, "--out", tmp_path)
    assert cv2.imread(str(next(tmp_path.glob("*_gradcam.png")))).shape == (480, 4 * 186, 3)
