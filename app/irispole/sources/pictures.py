"""Numbered pictures, however they are stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from irispole.core.geometry import Ints


class Picture(NamedTuple):
    index: int  # type: ignore[assignment]
    name: str  # for messages
    decode: Callable[[], Ints]
    time_s: float | None = None  # if the file says


@dataclass(frozen=True)
class Reel:
    length: int  # for a video, as it states; 0 if it does not
    pictures: Callable[[slice], Iterator[Picture]]
    fps: float | None = None
