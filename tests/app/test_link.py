import contextlib
import tempfile
import threading
import tracemalloc
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.config import Config, load_config
from irispole.core.values import MOST_CROP_PX, SURROUND_PX
from irispole.runtime.health import Health
from irispole.runtime.link import RingFeeder, Sender
from irispole.runtime.messages import MOST_BYTES, End, MalformedError, SharpEye, Tick, decode, encode
from irispole.runtime.ring import Ring
from support.shapes import crop_of, plain_eye, sighting
from support.waiting import wait_for

CROP = crop_of(plain_eye())
anything = st.recursive(
    st.none() | st.integers(-(2**63), 2**63) | st.floats() | st.text() | st.binary(),
    lambda x: st.lists(x, max_size=8),
)


def eye(frame):
    return SharpEye(sighting(frame), CROP)


@pytest.fixture
def address():
    with tempfile.TemporaryDirectory() as folder:
        yield f"ipc://{folder}/eyes"


def drained(ring):
    taken = []
    while not isinstance(message := ring.get(10), End):
        assert message is not None
        taken += [message.sighting.frame] if isinstance(message, SharpEye) else []
    return taken


def test_messages_survive_the_wire():
    back, sequence = decode(encode(eye(3), 9))
    assert (back.sighting, back.crop.iris, back.crop.placement, sequence) == (
        sighting(3),
        CROP.iris,
        CROP.placement,
        9,
    )
    assert np.array_equal(back.crop.pixels, CROP.pixels)
    assert [decode(encode(message, 0))[0] for message in (Tick("a", 5), End("a"))] == [Tick("a", 5), End("a")]


def test_the_largest_eye_with_its_surround_fits_a_message_and_a_full_ring_is_no_larger():
    surround = crop_of(np.ones(SURROUND_PX[::-1], np.uint8))
    crop = replace(crop_of(np.zeros((MOST_CROP_PX, MOST_CROP_PX), np.uint8)), surround=surround)
    message = encode(SharpEye(sighting(), crop), 0)
    assert np.array_equal(decode(message)[0].crop.surround.pixels, surround.pixels)
    assert len(message) <= MOST_BYTES
    with_iso = load_config({}, None, ["delivery.iso_record=true"])
    assert with_iso.ring_eyes * len(message) <= Config().ring_eyes * MOST_CROP_PX**2


@given(st.binary())
def test_noise_is_refused(data):
    with pytest.raises(MalformedError):
        decode(data)


@given(st.integers(0, 7), anything)
def test_a_changed_field_is_refused_or_still_a_whole_eye(place, value):
    fields = msgpack.unpackb(encode(eye(3), 0))
    fields[place] = value
    with contextlib.suppress(MalformedError):
        message = decode(msgpack.packb(fields))[0]
        assert (message.sighting, message.crop.pixels.shape) == (sighting(3), CROP.pixels.shape)


def test_another_version_is_named():
    with pytest.raises(MalformedError, match="version 1"):
        decode(msgpack.packb([1, "end", "", 0]))


def test_with_no_worker_the_ring_keeps_the_newest_2000_in_under_500_mb(address):
    ring, health = Ring(2000), Health()
    tracemalloc.start()
    with contextlib.closing(RingFeeder(address, ring, lossless=False, health=health)):
        sender = Sender(
            address, lossless=True, stop=threading.Event()
        )  # it would hang if the ring pushed back
        for frame in range(2500):
            assert sender.send(eye(frame))
            assert sender.send(Tick("stream", frame))
        sender.send(End("stream"))
        sender.close(drain=True)
        wait_for(lambda: health.snapshot().get("eyes") == {"ring_overflow": 500})
        held_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert drained(ring) == list(range(500, 2500))
    assert 350e6 < held_bytes < 500e6


def test_a_lossless_link_waits_instead(address):
    ring, health, sender = Ring(2), Health(), Sender(address, True, threading.Event())
    with contextlib.closing(RingFeeder(address, ring, True, health)):
        thread = threading.Thread(target=lambda: [sender.send(m) for m in [*map(eye, range(300)), End("")]])
        thread.start()
        thread.join(0.3)
        assert thread.is_alive()
        assert drained(ring) == list(range(300))
    thread.join()
    sender.close(drain=False)


def test_with_no_segmentd_a_live_sender_drops_and_says_so(address):
    sender = Sender(address, False, threading.Event())
    assert sum(sender.send(eye(frame)) for frame in range(200)) < 100
    sender.close(drain=False)


def test_gaps_and_junk_are_counted(address):
    ring, health = Ring(10), Health()
    with (
        contextlib.closing(RingFeeder(address, ring, False, health)),
        zmq.Context() as context,
        context.socket(zmq.PUSH) as socket,
    ):
        socket.connect(address)
        for data in (
            encode(eye(0), 0),
            b"junk",
            encode(eye(1), 3),
            encode(Tick("stream", 1), 5),
            encode(End(""), 0),
        ):
            socket.send(data)
        assert drained(ring) == [0, 1]
    assert (health.snapshot()["link"], health.snapshot()["eyes"]) == (
        {"malformed": 1},
        {"lost_in_transit": 3},
    )
