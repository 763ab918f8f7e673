import json
import subprocess

from support.command import irispole, lines
from support.rig import POLE
from support.waiting import wait_for


def doctor(rig, *arguments):
    result = subprocess.run([*POLE, "doctor", *rig.config, *arguments], capture_output=True, text=True)
    failures = [
        line.split(None, 1)[1].split(":")[0] for line in result.stdout.splitlines() if line.startswith("FAIL")
    ]
    assert result.returncode == bool(failures), result.stderr
    return failures


def test_doctor_and_status_follow_the_pole(rig, walk):
    assert doctor(rig, "--local") == ["detectd", "segmentd", "frames"]
    rig.start_pole(walk)
    wait_for(rig.spooled)
    assert doctor(rig) == ["matcher"]
    rig.start("receive")
    wait_for(rig.received)
    assert doctor(rig) == []
    status = json.loads(irispole("status", "--format=json", *rig.config).stdout)
    assert status["levels"]["fps"] > 0
    wait_for(lambda: round(rig.status["levels"]["fps"]) == 47)
    assert status["counts"]["candidates"]["out_of_focus"] > status["counts"]["eyes"]["ok"] > 0
    assert 'irispole_up{daemon="segmentd"} 1' in irispole("status", "--format=prometheus", *rig.config).stdout
    assert "eye_total ms" in irispole("status", *rig.config).stdout
    assert "already running" in irispole("segmentd", *rig.config, status=2).stderr


def test_nothing_of_an_eye_is_open_to_other_users_or_left_readable_on_the_pole(rig, walk):
    rig.run.mkdir(0o777)
    rig.start("receive")
    rig.start_pole(walk)
    received = wait_for(rig.received)
    closed = [
        rig.run,
        rig.data,
        *rig.data.glob("spool*"),
        *rig.folder.rglob("*.key_secret"),
        *rig.site.glob("received*"),
    ]
    assert [path for path in [*closed, *received, received[0].parent] if path.stat().st_mode & 0o077] == []
    for path in [*rig.data.glob("spool*"), *rig.folder.glob("*.log"), *rig.run.glob("*.json")]:
        assert b"\x89PNG" not in path.read_bytes()


def test_a_pole_with_no_matcher_keeps_nothing_and_says_so(rig, walk):
    (rig.data / "keys/matcher.key").unlink()
    rig.start_pole(walk)
    wait_for(lambda: rig.status["counts"]["deliveries_lost"].get("no_matcher"))
    assert "matcher.key is missing" in rig.units["segmentd"].log.read_text()
    assert list(rig.data.glob("spool*")) == []


def test_recording_beside_live_delivery_replays_to_what_was_delivered(rig, walk):
    assert "not running" in irispole("record", "--out", rig.folder / "none", *rig.config, status=2).stderr
    rig.start("receive")
    rig.start_pole(walk)
    wait_for(rig.received)
    path = rig.folder / "live.irisrec"
    assert "the quota is used" in irispole("record", "--out", path, "--quota-mb=20", *rig.config).stdout
    assert 19e6 < path.stat().st_size <= 20e6
    irispole("replay", path, "--out", rig.folder / "out")
    delivered = [frame["iris"] for each in rig.received() for frame in json.loads(each.read_text())["frames"]]
    replayed = [line["iris"] for line in lines(rig.folder / "out/results.jsonl")]
    assert sum(iris in replayed for iris in delivered[:2]) == 2
