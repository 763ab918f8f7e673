import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from support.command import COMMAND, irispole, lines
from support.waiting import wait_for


@pytest.fixture
def running(walkby, tmp_path):
    """A long replay that has written a result. Afterwards, nothing of it may be left."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*COMMAND, "replay", *[walkby.path] * 200, "--out", tmp_path]
        options = {"env": os.environ | {"TMPDIR": scratch}, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, start_new_session=True, **options) as process:
            try:
                wait_for(
                    lambda: (
                        (tmp_path / "results.jsonl").exists() and (tmp_path / "results.jsonl").stat().st_size
                    )
                )
                daemons = {child.name(): child for child in psutil.Process(process.pid).children()}
                assert next(Path(scratch).iterdir()).stat().st_mode & 0o077 == 0
                yield process, daemons
                wait_for(lambda: all(map(gone, daemons.values())))
            finally:
                process.kill()
        assert list(Path(scratch).iterdir()) == []
    assert all((tmp_path / line["pattern"]).is_file() for line in lines(tmp_path / "results.jsonl"))


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def ending(process):
    (message,) = process.communicate(timeout=20)[1].splitlines()
    return process.returncode, message


@pytest.mark.parametrize("name", ["detectd", "segmentd"])
def test_a_daemon_that_dies_is_named(running, name, tmp_path):
    process, daemons = running
    daemons[name].kill()
    status, message = ending(process)
    assert status == 1
    assert f"{name} died: it was killed by SIGKILL" in message
    assert name in json.loads((tmp_path / "summary.json").read_text())["error"]


def test_ctrl_c_keeps_the_results_and_counts_the_rest(running, tmp_path):
    process, _ = running
    os.killpg(process.pid, signal.SIGINT)
    status, message = ending(process)
    assert (status, "interrupted" in message) == (130, True)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["patterns"] == len(lines(tmp_path / "results.jsonl"))
    assert summary["candidates"] == summary["patterns"] + sum(summary["rejections"].values())


def test_a_frozen_daemon_cannot_hold_up_the_end(running):
    process, daemons = running
    daemons["segmentd"].suspend()
    process.terminate()
    assert "interrupted by SIGTERM" in ending(process)[1]


def test_the_daemons_do_not_outlive_a_killed_supervisor(running):
    process, _ = running
    process.kill()
    assert process.communicate(timeout=20)[1] == ""


def test_an_unreadable_frame_is_named_and_skipped(walkby, replayed, tmp_path):
    for frame in walkby.path.glob("*.pgm"):
        (tmp_path / frame.name).symlink_to(frame)
    (tmp_path / "frame_00000.pgm").unlink()
    (tmp_path / "frame_00000.pgm").write_bytes(b"P5\n2048 2048\n255\nshort")
    result = irispole("replay", tmp_path, "--out", tmp_path / "out", status=1)
    assert "frame_00000.pgm" in result.stderr
    assert [x["iris"] for x in lines(tmp_path / "out/results.jsonl")] == [x["iris"] for x in replayed.results]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no recording at nowhere"),
        (["--set", "ring.slot=1"], "unknown key ring.slot"),
        (["--config", "none.yaml"], "cannot read none.yaml"),
        (["--set", "models.segmenter=none"], "cannot read the model none"),
    ],
)
def test_bad_usage_ends_with_one_message_before_any_output(walkby, tmp_path, arguments, message):
    (line,) = irispole(
        "replay", walkby.path, *arguments, "--out", "out", status=2, cwd=tmp_path
    ).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["replay", "detect", "segment"])
def test_earlier_output_is_never_overwritten(walkby, replayed, command):
    assert "already exists" in irispole(command, walkby.path, "--out", replayed.out, status=2).stderr
    assert lines(replayed.out / "results.jsonl") == replayed.results
