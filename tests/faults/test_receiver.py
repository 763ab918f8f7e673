import contextlib
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import msgpack
import psutil
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from nacl.public import PublicKey, SealedBox

from irispole.delivery.courier import Courier
from irispole.delivery.spool import Spool
from irispole.protocol import keys, wire
from irispole_site.fleet import Fleet
from support.command import irispole
from support.eyes import parcel
from support.rig import Unit, free_port, wait_for

DOOR = Path(__file__).parents[2] / "docs/examples/door.py"


@contextlib.contextmanager
def link(route):
    with zmq.Context() as context, route.connect(context) as socket:
        socket.sndtimeo = socket.rcvtimeo = 20_000
        yield socket


def ask(socket, data):
    socket.send(data)
    return msgpack.unpackb(socket.recv())


def reading(socket):
    return ask(socket, wire.encode("heartbeat", counts={}))["clock"]


def delivery(sent, clock, after_clock_s=0.0):
    return wire.encode(
        "delivery", id=sent.id, clock=clock, after_clock_s=after_clock_s, key=sent.key, sealed=sent.sealed
    )


@contextlib.contextmanager
def carrying(route, path, *parcels):
    with contextlib.closing(Spool(path, 10**8, print)) as spool:
        for each in parcels:
            spool.add(each)
        with contextlib.closing(Courier(route, spool, dict, print)):
            yield spool


def test_only_a_fresh_live_eye_with_no_textured_lens_is_accepted(rig):
    rig.start("receive")
    key = rig.route.matcher_key
    with link(rig.route) as socket:
        reading(socket)
    expected = {
        parcel(key): "accepted",
        parcel(key, lens_logit=-3, patterns=False, iso_vga=True): "accepted",
        parcel(key, lens_logit=3): "textured",
        parcel(key, source="a recording"): "replayed",
        parcel(key, age_s=4): "stale",
        parcel(key)._replace(boot="the one before"): "stale",
    }
    with carrying(rig.route, rig.data / "spool", *expected):
        wait_for(lambda: len(rig.received()) == len(expected))
    found = {path.stem[-32:]: path for path in rig.received()}
    assert [found[sent.id].parent.name for sent in expected] == list(expected.values())
    first, second, *_, old, unknown = (json.loads(found[sent.id].read_text()) for sent in expected)
    assert [sorted(eye["frames"][1]["images"]) for eye in (first, second)] == [
        ["pattern", "pattern_mask"],
        ["iso_vga"],
    ]
    assert (first["pole"], old["age_s"] >= 4, unknown["age_s"]) == ("gate", True, None)


def test_time_on_the_way_counts_and_a_duplicate_is_acknowledged_but_stored_once(rig):
    unit, sent = rig.start("receive", "--most-age=0.5"), parcel(rig.route.matcher_key)
    with link(rig.route) as socket:
        message = delivery(sent, reading(socket))
        time.sleep(0.6)
        assert ask(socket, message)["type"] == "ack"
    unit.kill()  # what was acknowledged must survive this
    wait_for(lambda: rig.received("held/stale"))
    time.sleep(0.5)
    rig.received()[0].unlink()
    with link(rig.route) as socket:
        assert ask(socket, delivery(sent, reading(socket)))["type"] == "ack"
    time.sleep(0.5)
    assert rig.received() == []


def test_a_wrong_key_gets_nothing_either_way_and_neither_does_a_revoked_pole(rig):
    rig.start("receive")
    stranger = keys.read_pair(keys.generate(rig.folder, "stranger").with_suffix(keys.SECRET))
    with link(rig.route) as socket:
        clock = reading(socket)
        for route in (replace(rig.route, own=stranger), replace(rig.route, matcher_key=stranger.public)):
            with carrying(
                route, rig.folder / route.own.public.hex()[:8], parcel(rig.route.matcher_key)
            ) as spool:
                time.sleep(1.5)
                assert len(spool) == 1
        irispole("revoke", rig.site, "gate")
        time.sleep(1.5)
        socket.send(delivery(parcel(rig.route.matcher_key), clock))
        assert not socket.poll(1000)
    assert rig.received() == []


def test_an_impostor_at_the_matchers_address_hears_nothing(rig):
    with zmq.Context() as context, context.socket(zmq.ROUTER) as impostor:
        impostor.curve_server, impostor.curve_secretkey = True, zmq.curve_keypair()[1]
        impostor.bind(rig.route.address)
        with carrying(rig.route, rig.data / "spool", parcel(rig.route.matcher_key)):
            assert not impostor.poll(1500)


def test_the_matchers_key_changes_without_losing_a_spool(rig):
    old = parcel(rig.route.matcher_key)
    lost_key = parcel(rig.route.own.public)
    irispole("keygen", "matcher", "--out", rig.site, "--rotate")
    rig.start("receive")
    route = replace(rig.route, matcher_key=keys.read_public(rig.site / "matcher.key"))
    with carrying(route, rig.data / "spool", old, lost_key, parcel(route.matcher_key)) as spool:
        wait_for(lambda: len(rig.received()) == 2 and len(spool) == 1)
        assert spool.newest(())[1] == lost_key  # kept, in case the site finds that key


def test_malformed_oversized_and_multipart_messages_are_refused(rig):
    unit, key = rig.start("receive"), rig.route.matcher_key
    values = st.recursive(
        st.none() | st.booleans() | st.floats() | st.integers(0, 99) | st.text() | st.binary(),
        lambda x: st.lists(x, max_size=3) | st.dictionaries(st.text() | st.binary(), x, max_size=3),
    )
    with link(rig.route) as socket:
        good = msgpack.unpackb(delivery(sent := parcel(key), reading(socket)))
        inside = {"id": sent.id, "passage": "", "side": "left", "replayed": False, "frames": []}

        @given(st.binary(), st.sampled_from(["version", "type", "id", "key", "sealed"]), values)
        def send_junk(noise, field, value):
            socket.send(noise)
            if good[field] != value:
                socket.send(msgpack.packb(good | {field: value}))
            socket.send(wire.encode("heartbeat", counts=value))
            sealed = SealedBox(PublicKey(key)).encrypt(wire.encode("eye", **inside, lens=value))
            socket.send(msgpack.packb(good | {"sealed": sealed}))
            socket.send_multipart([msgpack.packb(good), noise])
            while socket.poll(5):
                assert msgpack.unpackb(socket.recv())["type"] != "ack"

        send_junk()
        socket.send(msgpack.packb(good | {"id": "../" * 8 + "x" * 8}))
        socket.send(msgpack.packb(good | {"padding": bytes(wire.MOST_BYTES)}))
        time.sleep(1)
    with link(rig.route) as socket:
        reading(socket)
    assert (rig.received(), unit.statuses) == ([], [])


def test_a_multipart_flood_cannot_exhaust_memory(rig):
    unit, part, peak = rig.start("receive"), bytes(2**20), 0
    with link(rig.route) as socket:
        reading(socket)
        socket.send_multipart([part] * 3000, copy=False)
        while "flooding" not in unit.log.read_text():
            peak = max(peak, psutil.Process(unit.process.pid).memory_info().rss)
            assert peak < 1e9
            time.sleep(0.02)
    with carrying(rig.route, rig.data / "spool", parcel(rig.route.matcher_key)):
        wait_for(rig.received)


@pytest.mark.parametrize("how", ["folder", "post"])
def test_the_example_admits_whom_it_knows_from_a_replay_that_delivers(rig, walk, how):
    irispole("replay", walk, "--out", rig.folder / "enrolled")
    port = free_port()
    source = ["--folder", rig.site / "accepted"] if how == "folder" else ["--port", port]
    with contextlib.closing(
        Unit([sys.executable, DOOR, rig.folder / "enrolled", *source], rig.folder, "door")
    ) as door:
        rig.start(
            "receive",
            "--allow=replayed",
            "--most-age=30",
            *[f"--post=http://127.0.0.1:{port}"] * (how == "post"),
        )
        irispole("replay", walk, "--out", rig.folder / "out", "--deliver", *rig.config)
        with carrying(rig.route, rig.data / "spool", parcel(rig.route.matcher_key)):
            wait_for(lambda: len(door.log.read_text().splitlines()) == 3)
    decisions = sorted((line.split()[0], line.split()[-1]) for line in door.log.read_text().splitlines())
    assert decisions == [("open", "left"), ("open", "right"), ("unknown", "unknown")]


def test_irises_are_not_posted_in_the_clear_to_another_machine(rig):
    arguments = "receive", rig.site, f"--listen=tcp://127.0.0.1:{rig.port}", "--post=http://door.invalid/"
    assert "must be https" in irispole(*arguments, status=2).stderr


def test_a_silent_pole_and_a_falling_yield_are_flagged(tmp_path):
    def flags(now_s):
        fleet.review(["gate", "side"], {}, now_s)
        return {
            name: pole["flags"]
            for name, pole in json.loads((tmp_path / "poles.json").read_text())["poles"].items()
        }

    fleet = Fleet(tmp_path / "poles.json", 0)
    for seen in range(200):
        fleet.heard("gate", {"people_seen": seen, "people_delivered": seen * 9 // 10}, seen)
    assert flags(200) == {"gate": [], "side": ["silent"]}
    fleet = Fleet(tmp_path / "poles.json", 200)  # both ends restart
    for seen in range(40):
        fleet.heard("gate", {"people_seen": seen, "people_delivered": seen // 4}, 200 + seen)
    assert flags(240)["gate"] == ["falling_yield"]
