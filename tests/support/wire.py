"""A pole's end of the wire. Messages are written from docs/delivery.md, not with the product's types."""

import contextlib

import msgpack
import zmq
from nacl.public import PrivateKey, SealedBox

from irispole.delivery.courier import Courier
from irispole.delivery.spool import Spool
from irispole.protocol import keys

FAILED_HANDSHAKE = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


def message(kind, **fields):
    return msgpack.packb({"version": 1, "type": kind, **fields})


@contextlib.contextmanager
def link(route, **options):
    with zmq.Context() as context, route.connect(context, **options) as socket:
        socket.sndtimeo = socket.rcvtimeo = 60_000
        yield socket


def ask(socket, data):
    socket.send(data)
    return msgpack.unpackb(socket.recv())


def reading(socket):
    return ask(socket, message("heartbeat", counts={}))["clock"]


def delivery(sent, clock, after_clock_s=0.0):
    return message(
        "delivery", id=sent.id, clock=clock, after_clock_s=after_clock_s, key=sent.key, sealed=sent.sealed
    )


def refused_by_site(route):
    """Waits for a handshake to end, one way or the other."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.curve_publickey, socket.curve_secretkey = route.own
        socket.curve_serverkey, socket.linger = route.matcher_key, 0
        with socket.get_monitor_socket(FAILED_HANDSHAKE | zmq.EVENT_HANDSHAKE_SUCCEEDED) as events:
            events.rcvtimeo = 60_000
            socket.connect(route.address)
            event = int.from_bytes(events.recv_multipart()[0][:2], "little")
            socket.disable_monitor()
    return event != zmq.EVENT_HANDSHAKE_SUCCEEDED


def resealed(sent, site, **changes):
    box = SealedBox(PrivateKey(keys.read_pair(site / "matcher.key_secret").secret))
    return sent._replace(
        sealed=box.encrypt(msgpack.packb(msgpack.unpackb(box.decrypt(sent.sealed)) | changes))
    )


def padded(sent, site, size):
    return resealed(sent, site, padding=bytes(max(size - len(sent.sealed), 0)))


@contextlib.contextmanager
def carrying(route, path, *parcels):
    with contextlib.closing(Spool(path, 10**8, print)) as spool:
        for each in parcels:
            spool.add(each)
        with contextlib.closing(Courier(route, spool, dict, print)):
            yield spool
