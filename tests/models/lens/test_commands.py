import json
import re

import pytest

from support.command import irispole, lines


@pytest.fixture(scope="module")
def simulated(data, tmp_path_factory):
    """From training subjects only, so that the test split stays unseen."""
    path = tmp_path_factory.mktemp("lenses")
    irispole("lens", "simulate", data / "iitd", "--split=train", "--count=500", "--seed=5", "--out", path)
    return path


def test_a_site_trains_a_model_and_segments_with_it(simulated, tmp_path):
    printed = irispole("lens", "train", simulated, "--out", tmp_path / "site.json").stdout
    assert float(re.search(r"held-out subjects \| ([\d.]+)%", printed)[1]) > 85
    assert json.loads((tmp_path / "site.json").read_text())["format_version"] == 1
    images = (
        sorted(simulated.glob("*/Colored/*.png"))[:10] + sorted(simulated.glob("*/Transparent/*.png"))[:10]
    )
    irispole("segment", *images, "--out", tmp_path / "out", "--lens-model", tmp_path / "site.json")
    textured = [line["lens"]["verdict"] == "textured" for line in lines(tmp_path / "out/results.jsonl")]
    assert sum(textured[:10]) >= 9 > 1 >= sum(textured[10:])
    tested = irispole("lens", "evaluate", simulated, "--lens-model", tmp_path / "site.json").stdout
    assert tested.splitlines()[-1] in printed


def test_the_papers_experiment_gives_its_tables(simulated, tmp_path):
    rows = (simulated / "index.csv").read_text().splitlines()
    (simulated / "few.csv").write_text("\n".join(row.rsplit(",", 2)[0] for row in rows[:151]))
    printed = irispole("lens", "evaluate", simulated / "few.csv").stdout
    assert re.findall(r"^Table \d", printed, re.MULTILINE) == ["Table 4", "Table 5", "Table 6"]
    assert all(word in printed for word in ("APCER", "BPCER", "Ant colony", "Random", "L1"))
    matrices = re.findall(r"\| ([\d.]+)% .*\| (\d+) (\d+) / (\d+) (\d+) ", printed)
    assert len(matrices) == 9
    for accuracy, *counts in matrices:
        tp, fn, fp, tn = map(int, counts)
        assert float(accuracy) == pytest.approx(100 * (tp + tn) / (tp + fn + fp + tn), abs=0.01)
