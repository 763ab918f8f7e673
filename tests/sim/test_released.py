"""What release 0.1.0 stored, in each format, opens whole. tests/released/README.md says how it was made."""

import itertools
import json
import shutil
import sys
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone
from http.client import HTTPConnection
from pathlib import Path

import msgpack
import pytest
import yaml
import zmq
import zmq.auth

from irispole.core.files import replace_file
from irispole.hardware.description import load_description
from support.command import COMMAND, irispole, lines
from support.rig import Unit, free_port
from support.waiting import wait_for

RELEASED = Path(__file__).parents[1] / "released/0.1.0"
DOOR = Path(__file__).parents[2] / "docs/examples/door.py"


@pytest.fixture
def stored(tmp_path_factory):
    """A copy, with the permissions that git does not keep."""
    copy = shutil.copytree(RELEASED, tmp_path_factory.mktemp("r"), dirs_exist_ok=True)
    for secret in copy.rglob("*.key_secret"):
        secret.chmod(0o600)
    return copy


def running(stored, name, *arguments):
    return closing(Unit([*COMMAND, name, *arguments], stored, name))


def segmentd(stored, port):
    settings = "pole.data_folder=pole", "pole.run_folder=run", f"delivery.matcher=tcp://127.0.0.1:{port}"
    return running(stored, "segmentd", *(f"--set={setting}" for setting in settings))


def handed_over(stored, count):
    files = wait_for(lambda: len(found := list(stored.glob("site/**/gate-*.json"))) == count and found)
    return {path.name: json.loads(path.read_bytes()) for path in files}


def message(name):
    return (RELEASED / f"wire/{name}.msgpack").read_bytes()


def includes(new, old):
    """A later release may add fields."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def test_a_recording_replays_with_the_bundles_and_the_lens_model(stored):
    models = [f"--set=models.{task}={task}-default.irismodel" for task in ("detector", "segmenter")]
    irispole("replay", "walk.irisrec", "--out=now", *models, "--lens-model=lens-default.json", cwd=stored)
    then, now = (lines(stored / folder / "results.jsonl") for folder in ("results", "now"))
    assert len(then) == 4
    for old, new in zip(then, now, strict=True):
        assert (new["frame"], new["side"], new["status"]) == (old["frame"], old["side"], "ok")
        assert new["iris"] == pytest.approx(old["iris"], abs=1)
        assert new["lens"]["verdict"] == old["lens"]["verdict"] == "clear"


def test_results_can_be_compared_and_matched(stored):
    said = irispole("compare", "results", "results", "--out=same.html", cwd=stored).stdout
    assert "The same: 2 frames and 4 eyes" in said
    assert (stored / "same.html").exists()
    said = irispole("match", "results/eyes/000000_pattern.png", "--gallery=results", cwd=stored).stdout
    assert "walk.irisrec frame 0" in said


def test_the_configuration_keeps_every_value():
    printed = irispole("config", "--config", RELEASED / "irispole.yaml").stdout
    assert includes(yaml.safe_load(printed), yaml.safe_load((RELEASED / "irispole.yaml").read_text()))


def test_the_sensor_description_still_fits_the_bitstream_built_from_it():
    assert load_description(RELEASED / "sensor.yaml").link.checksum == 2582908431


def test_the_spool_and_the_receivers_database_are_emptied_with_their_keys(stored):
    port = free_port()
    with running(stored, "receive", "site", f"--listen=tcp://127.0.0.1:{port}"):
        waiting = handed_over(stored, 2)
        with segmentd(stored, port):
            spooled = [eye for name, eye in handed_over(stored, 4).items() if name not in waiting]
    for path in (RELEASED / "received").iterdir():
        then = json.loads(path.read_bytes())
        kept = {name: then[name] for name in ("id", "pole", "passage", "side", "replayed", "lens", "frames")}
        assert includes(waiting[path.name], kept)
        assert then.keys() <= waiting[path.name].keys()
    assert sorted((eye["side"], len(eye["frames"])) for eye in spooled) == [("left", 2), ("right", 2)]


def test_a_released_pole_is_understood_by_the_receiver(stored):
    port = free_port()
    with (
        running(stored, "receive", "site", f"--listen=tcp://127.0.0.1:{port}"),
        zmq.Context() as context,
        context.socket(zmq.DEALER) as pole,
    ):
        pole.curve_publickey, pole.curve_secretkey = zmq.auth.load_certificate(
            stored / "pole/keys/pole.key_secret"
        )
        pole.curve_serverkey = zmq.auth.load_certificate(stored / "pole/keys/matcher.key")[0]
        pole.linger, pole.rcvtimeo = 0, 60_000
        pole.connect(f"tcp://127.0.0.1:{port}")
        pole.send(message("heartbeat"))
        assert includes(msgpack.unpackb(pole.recv()), {"version": 1, "type": "clock"})
        pole.send(message("delivery"))
        assert includes(msgpack.unpackb(pole.recv()), msgpack.unpackb(message("ack")))
        assert f"gate-{msgpack.unpackb(message('ack'))['id']}.json" in handed_over(stored, 3)


def test_a_released_receiver_is_understood_by_the_pole(stored):
    expected = msgpack.unpackb(message("delivery"))
    del expected["after_clock_s"]  # it depends on whether the machine has rebooted
    with zmq.Context() as context, context.socket(zmq.ROUTER) as receiver:
        receiver.curve_server, receiver.linger, receiver.rcvtimeo = True, 0, 60_000
        receiver.curve_secretkey = zmq.auth.load_certificate(stored / "site/matcher.key_secret")[1]

        def delivered():
            sender, data = receiver.recv_multipart()
            heard = msgpack.unpackb(data)
            receiver.send_multipart([sender, message("clock" if heard["type"] == "heartbeat" else "ack")])
            return includes(heard, expected)

        def acknowledged():
            status = stored / "run/segmentd.json"
            return status.exists() and json.loads(status.read_bytes()).get("matcher", {}).get("acknowledged")

        with segmentd(stored, receiver.bind_to_random_port("tcp://127.0.0.1")):
            wait_for(delivered)
            assert wait_for(acknowledged) == 1


@pytest.mark.parametrize("posted", [False, True])
def test_received_eyes_open_the_example_door_once_and_only_for_a_present_person(stored, posted):
    eyes = [json.loads(path.read_bytes()) for path in (stored / "received").iterdir()]
    accepted, port, numbers = stored / "office/accepted", free_port(), itertools.count()

    def post(content):
        with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as door:
            door.request("POST", "/", content, {"Content-Type": "application/json"})
            return door.getresponse().status == 200

    def hand_over(eye, passage, seconds_left=3600):
        expires = (datetime.now(timezone.utc) + timedelta(seconds=seconds_left)).isoformat()
        content = json.dumps(eye | {"passage": passage, "expires": expires}).encode()
        if posted:
            wait_for(lambda: post(content))
        else:
            replace_file(path := accepted / f"{next(numbers)}.json", content)
            wait_for(lambda: not path.exists())

    irispole("enrol", "office", "walker", "walk.irisrec", cwd=stored)
    accepted.mkdir()
    with closing(Unit([sys.executable, DOOR, "office", *["--port", port] * posted], stored, "door")) as door:
        for eye in eyes:
            hand_over(eye, "both eyes")
        hand_over(eyes[0], "gone", seconds_left=-1)
        hand_over(eyes[0] | {"frames": [{"images": {"iso_vga": ""}}]}, "no pattern")
        irispole("people", "remove", "office", "walker", cwd=stored)
        hand_over(eyes[0], "leaver")
    said = [line.split()[0] for line in door.log.read_text().splitlines()]
    assert said == ["open", "too", "refused", "unknown"]
