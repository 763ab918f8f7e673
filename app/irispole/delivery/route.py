"""A pole's connection to its site, on which each end knows the other by its key."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zmq

from irispole.core.errors import UsageError
from irispole.protocol import keys, wire

_QUEUE_MESSAGES = 16
_CONNECT_MS, _HANDSHAKE_MS = 2000, 5000


@dataclass(frozen=True)
class Route:
    address: str
    own: keys.KeyPair
    matcher_key: bytes

    @classmethod
    def of(cls, address: str, key_folder: Path) -> Route:
        if not address:
            raise UsageError("delivery.matcher is not set; give it as tcp://HOST:PORT")
        own = keys.read_pair(key_folder / f"pole{keys.SECRET}")
        return cls(address, own, keys.read_public(key_folder / f"matcher{keys.PUBLIC}"))

    def connect(
        self, context: zmq.Context[zmq.Socket[bytes]], most_reply_bytes: int = wire.MOST_REPLY_BYTES
    ) -> zmq.Socket[bytes]:
        """The caller connects again after a silence. ZeroMQ's own heartbeats would wait behind data."""
        link = context.socket(zmq.DEALER)
        link.curve_publickey, link.curve_secretkey = self.own
        link.curve_serverkey = self.matcher_key
        link.immediate, link.linger, link.ipv6 = 1, 0, int("[" in self.address)
        link.sndhwm = link.rcvhwm = _QUEUE_MESSAGES
        link.maxmsgsize = most_reply_bytes
        link.reconnect_ivl, link.reconnect_ivl_max = 100, 500
        link.connect_timeout, link.handshake_ivl = _CONNECT_MS, _HANDSHAKE_MS
        link.connect(self.address)
        return link


def offer(link: zmq.Socket[bytes], message: wire.Message) -> bool:
    """False if the link is down or its queue is full."""
    with suppress(zmq.Again):
        link.send(wire.encode(message), zmq.NOBLOCK)
        return True
    return False
