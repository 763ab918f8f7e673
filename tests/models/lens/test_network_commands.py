import re

import pytest

from support.command import irispole, lines


def figures(*arguments):
    """Of `evaluate fakes`, by row: the counts that were textured, printed and refused, and of how many."""
    rows = re.findall(
        r"^\| (\S.*?) *\| \d+ *\|(.*)", irispole("evaluate", "fakes", *arguments).stdout, re.MULTILINE
    )
    return {
        name: [*map(int, re.findall(r"\((\d+) of", cells)), int(re.search(r"of (\d+)", cells)[1])]
        for name, cells in rows
    }


@pytest.fixture(scope="module")
def hard(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("hard")
    options = "--hard", "--prints=0.3", "--split=val", "--count=150", "--seed=6"
    irispole("lens", "simulate", data / "iitd", *options, "--out", path)
    return path


def test_the_default_checks_tell_hard_live_eyes_from_lenses_and_prints(hard):
    found = figures(hard, "--split=val")
    assert min(found[row][-1] for row in ("live", "textured lens", "print")) > 30
    assert found["live"][2] <= 0.05 * found["live"][3]
    assert found["textured lens"][0] >= 0.88 * found["textured lens"][3]
    assert found["print"][1] >= 0.85 * found["print"][3]


def test_real_dark_eyes_are_not_accused_and_their_hard_variants_seldom(data):
    found = figures(data / "itmo", "--split=val", "--variants=1")
    (*accused, refused, live), (textured, printed, _, hardened) = found["live"], found["made hard"]
    assert min(live, hardened) > 100
    assert sum(accused) <= 0.01 * live
    assert refused <= 0.25 * live  # a fifth of these video frames are too smeared to vouch for
    assert textured <= 0.01 * hardened
    assert printed <= 0.06 * hardened  # haze with a dimmed glint has the range of paper


@pytest.mark.parametrize(("column", "simulated"), [("simulated", True), ("unrelated", False)])
def test_a_site_tunes_the_network_and_a_verdict_says_what_it_has_seen(hard, tmp_path, column, simulated):
    heading, *rows = (hard / "index.csv").read_text().replace(",val,", ",train,").splitlines()
    index, model = hard / f"{column}.csv", tmp_path / "site.irismodel"
    index.write_text("\n".join([heading.replace("simulated", column), *rows[:20]]))
    irispole(
        "train", "lens", index, "--from=shipped", "--steps=2", "--int8-steps=0", "--workers=0", "--out", model
    )
    irispole("segment", hard / "images/00000.png", "--lens-model", model, "--out", tmp_path / "out")
    (line,) = lines(tmp_path / "out/results.jsonl")
    assert (line["lens"]["simulated"], line["print"]["simulated"]) == (simulated, True)


def test_one_class_alone_is_refused(hard, tmp_path):
    heading, *rows = (hard / "index.csv").read_text().replace(",val,", ",train,").splitlines()
    (hard / "bare.csv").write_text("\n".join([heading, *(row for row in rows if "Colored" not in row)]))
    said = irispole("train", "lens", hard / "bare.csv", "--out", tmp_path / "x.irismodel", status=2).stderr
    assert "both textured and genuine" in said
