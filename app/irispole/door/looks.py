"""What segmentd tells doord. It is never stored, and no pixel is in it."""

from __future__ import annotations

from msgspec import Struct


class Look(Struct, frozen=True):
    """One eye's sharp frames, once they are final."""

    source: str
    passage: int
    side: str
    frame: int  # the last
    captured_s: float  # of that frame, on `core.clock`
    live: bool
    templates: list[bytes]  # of the frames that are fit to search with
    unfit: str | None = None  # why there are none
    fake: str | None = None  # "textured" or "printed"
    checked: bool = False  # both checks for fakes are on, and found it clear


class Progress(Struct, frozen=True):
    """Every look that was final by `frame` has now been sent."""

    stream: str
    frame: int
    looks: list[Look]
    pending: list[int]  # passages with an eye that is still in focus
    encoder: str
    last: bool = False  # a replay is over
