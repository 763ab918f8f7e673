"""What a pole and a receiver say to each other, as MessagePack maps. docs/delivery.md is the reference."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from irispole.core.schema import between
from irispole.core.values import SIDES

MOST_BYTES = 4 * 2**20
MOST_REPLY_BYTES = 1024
SEGMENTD, DOORD = "segmentd", "doord"  # each has a courier
MALFORMED, UNKNOWN_KEY = "malformed", "unknown_key"  # why a delivery is refused

Id = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]  # it becomes part of a file's name
Text = Annotated[str, Meta(max_length=256)]
Side = Annotated[str, Meta(pattern=rf"\A({'|'.join(SIDES)})\Z")]
Seconds = Annotated[float, between(-1e12, 1e12)]


class WireError(ValueError):
    pass


class Message(Struct, frozen=True, kw_only=True, tag_field="type"):
    """A reader ignores fields that it does not know, so a new one needs a default and no new version."""

    version: Literal[1] = 1


class Heartbeat(Message, frozen=True, tag="heartbeat"):
    counts: Annotated[dict[Text, int], Meta(max_length=64)]
    beat: int | None = None  # numbers the heartbeats, and asks for a `Clock` even while none gets through
    daemon: Text = SEGMENTD


class Delivery(Message, frozen=True, tag="delivery"):
    id: Id
    clock: Text  # the receiver's last reading
    after_clock_s: Seconds | None  # from that reading's arrival to the capture; None after a reboot
    key: bytes  # the public key that it is sealed to
    sealed: bytes


class Clock(Message, frozen=True, tag="clock"):
    clock: Text
    beat: int | None = None  # the last that was heard
    enrolling: bool = False  # an officer is waiting for someone to walk past this pole


class Ack(Message, frozen=True, tag="ack"):
    id: Id


class Refused(Message, frozen=True, tag="refused"):
    id: Id
    reason: Text


def encode(message: Message) -> bytes:
    return msgspec.msgpack.encode(message)


class Reader:
    """Decodes and checks messages of some kinds, and refuses all else."""

    def __init__(self, kinds: Any) -> None:
        self._decoder = msgspec.msgpack.Decoder(kinds)

    def __call__(self, data: bytes) -> Any:
        try:
            return self._decoder.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise WireError(str(error)) from None


read_reply = Reader(Clock | Ack | Refused)
