import base64
import json
import re
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from nacl.public import PublicKey, SealedBox

from irispole.protocol import keys, wire
from irispole.sources import iso_record
from irispole.vision.fakes import Evidence
from irispole_site.fleet import Fleet
from support.command import irispole
from support.eyes import parcel
from support.rig import let_pass
from support.waiting import wait_for
from support.wire import ask, carrying, delivery, link, message, padded, reading, refused_by_site


def test_only_a_fresh_live_eye_that_is_no_fake_is_accepted(rig):
    rig.start("receive")
    key = rig.route.matcher_key
    with link(rig.route) as socket:
        reading(socket)
    expected = {
        parcel(key): "accepted",
        parcel(key, evidence=Evidence(-3, -3), patterns=False, iso_vga=True, iso_record=True): "accepted",
        parcel(key, evidence=Evidence(3, -3)): "textured",
        parcel(key, evidence=Evidence(-3, 3)): "printed",
        parcel(key, evidence=Evidence(None, -3)): "unchecked",
        parcel(key, live=False): "replayed",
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
        ["iso_record", "iso_vga"],
    ]
    record = np.frombuffer(base64.b64decode(second["frames"][0]["images"]["iso_record"]), np.uint8)
    assert [(image.shape[1] > 400, side) for image, side in iso_record.decode(record, "")] == [(True, "left")]
    assert (first["pole"], old["age_s"] >= 4, unknown["age_s"]) == ("gate", True, None)


def test_time_on_the_way_counts_and_a_duplicate_is_acknowledged_but_stored_once(rig):
    unit, sent = rig.start("receive", "--most-age=0.5"), parcel(rig.route.matcher_key)
    with link(rig.route) as socket:
        late = delivery(sent, reading(socket))
        let_pass(0.6)
        assert ask(socket, late)["type"] == "ack"
    unit.kill()  # what was acknowledged must survive this
    (stored,) = wait_for(lambda: rig.received("held/stale"))

    def send_again_with_another(socket):
        another = parcel(rig.route.matcher_key)
        for each in (sent, another):
            assert ask(socket, delivery(each, reading(socket)))["type"] == "ack"
        wait_for(lambda: list(rig.site.glob(f"**/gate-{another.id}.json")))

    with link(rig.route) as socket:
        send_again_with_another(socket)
        send_again_with_another(socket)  # by now the first handover is over
        stored.unlink()
        send_again_with_another(socket)
    unit.close()
    assert list(rig.site.glob(f"**/gate-{sent.id}.json")) == []


def test_a_wrong_key_gets_nothing_either_way_and_neither_does_a_revoked_pole(rig):
    rig.start("receive")
    stranger = keys.read_pair(keys.generate(rig.folder, "stranger").with_suffix(keys.SECRET))
    with link(rig.route) as socket:
        clock = reading(socket)
        assert refused_by_site(replace(rig.route, own=stranger))
        assert refused_by_site(replace(rig.route, matcher_key=stranger.public))
        irispole("revoke", rig.site, "gate")
        wait_for(lambda: rig.fleet()["poles"] == {})
        socket.send(delivery(parcel(rig.route.matcher_key), clock))
        wait_for(lambda: rig.fleet()["refused"].get("revoked"))
        assert not socket.poll(0)
    assert rig.received() == []


def test_a_key_under_two_names_is_not_trusted_and_revoke_finds_every_copy(rig):
    key = (rig.site / "poles/gate.key").read_text()
    (rig.site / "poles/vault.key").write_text("# the vault's\n" + key.replace("format 1", "copied"))
    unit = rig.start("receive")
    assert refused_by_site(rig.route)
    assert re.search(r"gate.key and .*vault.key hold the same key", unit.log.read_text())
    assert "Revoked vault" in irispole("revoke", rig.site, "gate").stdout
    assert list((rig.site / "poles").iterdir()) == []


@pytest.mark.parametrize("fate", ["lost", "damaged"])
def test_a_site_without_its_secret_is_led_to_a_new_one(rig, fate):
    secret = rig.site / "matcher.key_secret"
    if fate == "lost":
        secret.unlink()
        advice = irispole("receive", rig.site, f"--listen=tcp://127.0.0.1:{rig.port}", status=2).stderr
        assert "backup" in advice
        irispole(*re.search("'irispole (.*)'", advice)[1].split())
    else:
        secret.write_text("nonsense")
        irispole("keygen", "matcher", "--out", rig.site, "--rotate")
    rig.start("receive")
    with link(replace(rig.route, matcher_key=keys.read_public(rig.site / "matcher.key"))) as socket:
        assert reading(socket)


def test_an_impostor_at_the_matchers_address_hears_nothing(rig):
    with zmq.Context() as context, context.socket(zmq.ROUTER) as impostor:
        impostor.curve_server, impostor.curve_secretkey = True, zmq.curve_keypair()[1]
        impostor.bind(rig.route.address)
        assert refused_by_site(rig.route)
        assert not impostor.poll(0)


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
            socket.send(message("heartbeat", counts=value))
            sealed = SealedBox(PublicKey(key)).encrypt(message("eye", **inside, lens=value))
            socket.send(msgpack.packb(good | {"sealed": sealed}))
            socket.send_multipart([msgpack.packb(good), noise])
            while socket.poll(5):
                assert msgpack.unpackb(socket.recv())["type"] != "ack"

        send_junk()
        socket.send(msgpack.packb(good | {"id": "../" * 8 + "x" * 8}))
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hung_up:
            socket.send(msgpack.packb(good | {"padding": bytes(wire.MOST_BYTES)}))
            assert hung_up.poll(60_000)
    with link(rig.route) as socket:
        reading(socket)
    assert (rig.received(), unit.statuses) == ([], [])


def test_a_multipart_flood_cannot_exhaust_memory(rig):
    unit, part = rig.start("receive"), bytes(2**20)
    with link(rig.route) as socket:
        reading(socket)
        socket.send_multipart([part] * 3000, copy=False)
        wait_for(lambda: "flooding" in unit.log.read_text())
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{unit.process.pid}/status").read_text())[1]
    assert int(peak_kb) < 10**6
    with carrying(rig.route, rig.data / "spool", parcel(rig.route.matcher_key)):
        wait_for(rig.received)


@pytest.mark.parametrize(("kilobytes", "bits_per_s"), [(395, 10**6), (48, 64_000)])
def test_a_delivery_that_is_seconds_on_the_way_arrives_at_the_first_try(rig, kilobytes, bits_per_s):
    rig.start("receive")
    with link(rig.route) as socket:
        reading(socket)
    rig.cable.bits_per_s = bits_per_s
    sent = padded(parcel(rig.route.matcher_key), rig.site, 1000 * kilobytes)
    route = replace(rig.route, address=f"tcp://127.0.0.1:{rig.cable.port}")
    with carrying(route, rig.data / "spool", sent) as spool:
        wait_for(lambda: len(spool) == 0 and rig.received())
    assert (rig.cable.connections, len(rig.cable.seen) // len(sent.sealed)) == (1, 1)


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
