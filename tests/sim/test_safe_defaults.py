"""Through the real commands: no loss passes for success, no eye is open to others, and no input crashes."""

import os
import resource
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from irispole.sources import compact
from irispole_models.catalogue import shipped
from support.command import COMMAND, irispole, lines

RELEASED = Path(__file__).parents[1] / "released/0.1.0"
WALK, CROP = RELEASED / "walk.irisrec", RELEASED / "results/eyes/000000_crop.png"


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 0x40]) + content[place + 1 :]


@pytest.mark.parametrize(
    ("hurt", "lost"),
    [
        (lambda content: flipped(content, len(compact.MAGIC) + 2), [None, None]),
        (lambda content: bytes(4096) + content[4096:], ["unreadable", None]),
        (lambda content: content[:-1000], [None, "unreadable"]),
    ],
    ids=["length", "first sector", "cut off"],
)
def test_a_damaged_recording_plays_its_good_frames_and_counts_the_others(tmp_path, hurt, lost):
    (tmp_path / "hurt.irisrec").write_bytes(hurt(WALK.read_bytes()))
    result = irispole("replay", "hurt.irisrec", "--out=out", status=any(lost), cwd=tmp_path)
    assert [line["lost"] for line in lines(tmp_path / "out/frames.jsonl")] == lost
    assert ("damaged or cut off" in result.stderr) == any(lost)
    if any(lost):
        copied = irispole("record", "hurt.irisrec", "--out=copy.irisrec", status=1, cwd=tmp_path)
        assert "1 frame of hurt.irisrec could not be read" in copied.stderr


@pytest.mark.parametrize(("frames", "message"), [("2:", "has 2 frames"), ("1:1", "ends before frame 1")])
def test_frames_that_a_recording_does_not_have_are_refused(tmp_path, frames, message):
    assert message in irispole("replay", WALK, "--out", tmp_path, "--frames", frames, status=2).stderr


@pytest.mark.parametrize(("room_bytes", "message"), [(0, "nothing was recorded"), (300_000, "ends early")])
def test_recording_onto_a_full_disk_fails(tmp_path, room_bytes, message):
    on_a_small_disk = f"""
import pathlib, shutil, types
from irispole_sim.cli import main
used = lambda folder: sum(path.stat().st_size for path in pathlib.Path(folder).iterdir())
shutil.disk_usage = lambda folder: types.SimpleNamespace(free=200_000_000 + {room_bytes} - used(folder))
main()
"""
    command = [sys.executable, "-c", on_a_small_disk, "record", WALK, "--out", tmp_path / "copy.irisrec"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "disk is nearly full" in result.stderr) == (1, True)
    assert message in result.stderr
    assert [len(list(compact.read(path))) for path in tmp_path.iterdir()] == [1] * bool(room_bytes)


def test_a_stray_image_hides_no_subfolder(tmp_path):
    wanted = ["cover.png", "one/left.png", "two/deep/right.png"]
    for name in [*wanted, ".thumbnails/left.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CROP, tmp_path / name)
    for out in (tmp_path / "first", tmp_path / "second"):  # the second must not take the first's images
        irispole("segment", tmp_path, "--out", out)
        assert [line["source"] for line in lines(out / "results.jsonl")] == [
            str(tmp_path / n) for n in wanted
        ]
    assert "2 in subfolders" in irispole("replay", tmp_path, "--out", tmp_path / "third", status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "replay {walk}",
        "segment {crop}",
        "detect {crop}",
        "dataset export {walk}",
        "lens simulate {drawn}/eyes --count=2",
        "synth --people=0 --frame-px=1024 --eyes={drawn}/eyes",
        "synth --stills --people=1",
    ],
)
def test_eyes_are_closed_to_other_users_in_a_folder_that_already_exists(drawn, tmp_path, command):
    tmp_path.chmod(0o755)
    words = (word.format(walk=WALK, crop=CROP, drawn=drawn) for word in command.split())
    irispole(*words, "--out", tmp_path, umask=0o022)
    written = list(tmp_path.rglob("*"))
    assert written
    assert [path for path in written if path.stat().st_mode & 0o077] == []


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))


@pytest.mark.parametrize(
    "option", ["--config=", "--lens-model=", "--set=models.segmenter=", "--set=models.detector="]
)
def test_an_endless_file_is_refused(tmp_path, option):
    arguments = "replay", WALK, "--out", tmp_path, f"{option}/dev/zero"
    assert "/dev/zero is too large" in irispole(*arguments, status=2, preexec_fn=with_little_memory).stderr


def test_a_lens_model_that_is_nested_without_end_is_refused(tmp_path):
    (tmp_path / "lens.json").write_text("[" * 200_000)
    said = irispole("replay", WALK, "--out=out", "--lens-model=lens.json", status=2, cwd=tmp_path).stderr
    assert "lens.json is damaged" in said


@pytest.mark.parametrize(
    ("model", "old", "new", "setting"),
    [
        (("segmenter", "default"), b'"segmenter"', b'"detector"', "detector"),
        (("detector", "default"), b'"detector"', b'"segmenter"', "segmenter"),
        (("detector", "default"), b'"detector"', b"[]", "detector"),
        (("segmenter", "paper"), b'"paper"', b'"default"', "segmenter"),
    ],
)
def test_a_bundle_whose_manifest_is_wrong_is_refused(tmp_path, model, old, new, setting):
    with zipfile.ZipFile(shipped(*model)) as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(old, new) if "manifest" in name else good.read(name))
    said = irispole("segment", CROP, "--out=out", f"--set=models.{setting}=bad", status=2, cwd=tmp_path)
    assert "bad is damaged" in said.stderr


def test_a_name_that_is_not_unicode_is_printed_as_it_is(tmp_path):
    name = os.fsdecode("José".encode("latin-1"))
    shutil.copy(CROP, tmp_path / f"{name}.png")
    shutil.copy(WALK, tmp_path / f"{name}.irisrec")
    for arguments in (
        ["segment", f"{name}.png", "--out", name],
        ["match", name, "--gallery", name],
        ["replay", f"{name}.irisrec", "--out", f"{name}2"],
        ["compare", f"{name}2", f"{name}2", "--out", f"{name}.html"],
    ):
        strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}  # as under en_US.UTF-8
        result = subprocess.run([*COMMAND, *arguments], capture_output=True, cwd=tmp_path, env=strict)
        assert (result.returncode, result.stderr) == (0, b"")
        assert b"Jos\xe9" in result.stdout
