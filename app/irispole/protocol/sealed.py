"""What a delivery holds, in the one form that the pole seals and the site opens."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from irispole.core.schema import between
from irispole.protocol import wire
from irispole.protocol.wire import Id, Message, Side, Text

_LAST_TIME_S = 1e10
Score = Annotated[float, between(0, 1)]


class SealedLensVerdict(Struct, frozen=True):
    verdict: Literal["textured", "clear", "not_assessed"]
    score: Score | None = None
    simulated: bool = False  # the model has seen only simulated fakes


class PrintCheck(Struct, frozen=True):
    verdict: Literal["printed", "clear", "not_assessed"]
    score: Score | None = None
    simulated: bool = False


class DeliveredFrame(Struct, frozen=True):
    frame: int
    iris: dict[Text, float]
    pupil: dict[Text, float]
    quality: dict[Text, float | None]
    images: dict[Text, bytes]  # PNG, by kind
    unfit: Text | None = None  # in an eye sent for enrolment, why this frame is too poor for it


class DeliveredEye(Message, frozen=True, tag="eye"):
    """The best frames of one eye in one passage."""

    id: Id
    passage: Text  # both eyes of a person share it
    side: Side
    replayed: bool
    lens: SealedLensVerdict
    frames: Annotated[list[DeliveredFrame], Meta(max_length=64)]  # best first
    print: PrintCheck = PrintCheck("not_assessed")
    unchecked: bool = False  # the pole checks for fakes, and could not assess this eye
    for_enrolment: bool = False  # sent because the site asked, and never handed to a matcher

    @property
    def doubts(self) -> list[str]:
        """Why it must not open a door, however fresh it is. The gravest comes first."""
        found = {
            "textured": self.lens.verdict == "textured",
            "printed": self.print.verdict == "printed",
            "unchecked": self.unchecked,
            "replayed": self.replayed,
        }
        return [doubt for doubt, present in found.items() if present]


class DoorEvent(Message, frozen=True, tag="event"):
    """What doord decided about one person. It holds no iris."""

    id: Id
    passage: Text
    time_s: Annotated[float, between(0, _LAST_TIME_S)]  # Unix time, for when the site cannot date it itself
    replayed: bool
    decision: Literal["match", "unknown", "refused"]
    person: Text | None
    score: float | None
    reason: Text | None  # why it was refused
    withheld: Text | None  # why a match gave no card read


Content = DeliveredEye | DoorEvent
_read = wire.Reader(Content)


def seal(content: Content, public_key: bytes) -> bytes:
    """Only the matching secret key opens it, and a pole has none that does."""
    return SealedBox(PublicKey(public_key)).encrypt(wire.encode(content))


def unseal(sealed: bytes, secret_key: PrivateKey) -> Content:
    try:
        return _read(SealedBox(secret_key).decrypt(sealed))
    except CryptoError as error:
        raise wire.WireError(str(error)) from None
