"""`replay --site`, and the newcomer's path to a door event."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import irispole, lines
from support.rig import free_port

PAGE = Path(__file__).parents[2] / "docs/door.md"


@pytest.fixture(scope="module")
def site(walkby, tmp_path_factory):
    """It knows the first walker."""
    folder, frames = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("first")
    for frame, path in zip(walkby.truth["frames"], sorted(walkby.path.glob("*.pgm")), strict=True):
        if any(eye["person"] == 0 for eye in frame["eyes"]):
            (frames / path.name).symlink_to(path)
    irispole("enrol", folder, "Zoë", frames)
    return folder


def test_the_newcomers_page_leads_to_door_events(tmp_path):
    steps = re.search(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    steps = steps.replace("7447", str(free_port())).replace("--console", f"--console 127.0.0.1:{free_port()}")
    steps = re.sub(r"^irispole", f"{sys.executable} -m irispole_sim", steps, flags=re.MULTILINE)
    script = f"trap 'kill $!; wait; rm -r first-walk later' EXIT\n{steps}"
    result = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for logged in (
        r"gate +ada +Ada L\. +match .*replayed",
        r"gate +unknown .*replayed",
        "refused +textured, replayed",
    ):
        assert len(re.findall(logged, result.stdout)) == 1, result.stdout


def test_each_person_who_passes_gets_one_line(walkby, site, tmp_path):
    port = "--set=door.port=/dev/null"  # which a replay leaves alone
    printed = irispole("replay", walkby.path, walkby.path, "--site", site, "--out", tmp_path, port).stdout
    decisions = sorted(lines(tmp_path / "decisions.jsonl"), key=lambda line: line["passage"])
    assert [(line["decision"], line["person"], line["reason"]) for line in decisions] == 2 * [
        ("match", "Zoë", None),
        ("unknown", None, None),
    ]
    assert [line["passage"] for line in decisions] == sorted(
        {line["passage"] for line in lines(tmp_path / "passages.jsonl")}
    )
    assert decisions[0]["score"] == decisions[2]["score"] > 5 > decisions[1]["score"]
    assert printed.count("Zoë would be admitted") == 2


def test_so_does_someone_who_is_never_in_focus(walkby, site, tmp_path):
    irispole("replay", walkby.path, "--site", site, "--out", tmp_path, "--set=filter.least_focus=1000")
    found = [(line["decision"], line["reason"]) for line in lines(tmp_path / "decisions.jsonl")]
    assert found == 2 * [("refused", "out_of_focus")]


def test_what_is_not_a_site_is_refused_before_anything_is_written(walkby, tmp_path):
    (tmp_path / "notes.txt").write_text("no site")
    for path, cause in ((tmp_path / "none", "there is no site"), (tmp_path / "notes.txt", "neither a site")):
        assert (
            cause
            in irispole("replay", walkby.path, "--site", path, "--out", tmp_path / "out", status=2).stderr
        )
    assert not (tmp_path / "out").exists()
