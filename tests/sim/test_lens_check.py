import shutil

import pytest

from irispole.core.errors import UsageError
from irispole_models.data.lens_sets import check_trainable, load_lens_set
from support.command import irispole, lines


def test_each_eye_of_a_passage_gets_one_verdict_unless_the_checks_are_turned_off(tmp_path):
    frames, cast = tmp_path / "frames", ["--lenses=clear,marble,none", "--prints=none,none,laser"]
    walk = ["--people=3", "--speed=2", "--no-mishaps", "--seed=77", "--frame-px=2048"]
    irispole("synth", "--out", frames, *walk, *cast)
    irispole("record", frames, "--out", tmp_path / "walk")
    shutil.rmtree(frames)
    said = irispole("replay", tmp_path / "walk", "--out", tmp_path / "on").stdout
    assert all(f"2 {outcome}" in said for outcome in ("clear", "textured", "printed"))
    results = [*lines(tmp_path / "on/results.jsonl"), *lines(tmp_path / "on/passages.jsonl")]
    for check, expected in (("lens", ["clear", "textured"]), ("print", ["clear", "clear", "printed"])):
        found = sorted({(x["passage"], x["side"], *x[check].values()) for x in results})
        assert len(found) == 6
        assert [verdict for _, _, verdict, _, _ in found[: 2 * len(expected)]] == [
            verdict for verdict in expected for _ in "LR"
        ]
        assert all(
            (score > 0.5) == (verdict != "clear") and simulated for *_, verdict, score, simulated in found
        )

    irispole("replay", tmp_path / "walk", "--out", tmp_path / "off", "--lens-model=none")
    for line in lines(tmp_path / "off/results.jsonl"):
        assert line["lens"] == line["print"] == {"verdict": "not_assessed", "score": None, "simulated": False}


def lay_out(root, subjects, kinds=("Normal", "Transparent", "Colored")):
    for subject in range(subjects):
        for kind in kinds:
            (root / f"{subject}/{kind}").mkdir(parents=True)
            (root / f"{subject}/{kind}/L1.BMP").touch()
    return root


def test_a_fifth_of_the_subjects_are_held_out_whole(tmp_path):
    entries = load_lens_set(lay_out(tmp_path, 20))
    tested, trained = (
        {entry.subject for entry in entries if entry.held_out == side} for side in (True, False)
    )
    assert (len(tested), len(trained), tested & trained) == (4, 16, set())
    assert {entry.image.parent.name for entry in entries if entry.textured} == {"Colored"}


@pytest.mark.parametrize(
    ("subjects", "kinds", "message"),
    [(20, ["Normal", "Transparent"], "only one class"), (4, ["Normal", "Colored"], "too few subjects")],
)
def test_a_set_that_cannot_be_trained_on_is_refused(tmp_path, subjects, kinds, message):
    with pytest.raises(UsageError, match=message):
        check_trainable(load_lens_set(lay_out(tmp_path, subjects, kinds)), tmp_path)


def test_a_subject_on_both_sides_of_a_stated_split_is_refused(tmp_path):
    rows = "image,subject,lens,split", "0/Normal/L1.BMP,0,normal,train", "0/Colored/L1.BMP,0,colored,test"
    (lay_out(tmp_path, 1) / "index.csv").write_text("\n".join(rows))
    with pytest.raises(UsageError, match="subject 0 is both"):
        load_lens_set(tmp_path)
