"""What `irispole record` writes: each frame's thumbnail, and the native pixels round every possible eye.

A file is a magic line and then a block for each frame. docs/formats.md describes the fields.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgpack
import msgspec
import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Gray, Window
from irispole.core.interfaces import Frame, LostFrame
from irispole.core.schema import checked
from irispole.core.values import Rejected
from irispole.sources.blocks import Damage, read_blocks
from irispole.vision.detect import EYE_PER_IRIS, Candidate

SUFFIX = ".irisrec"
MAGIC = b"irispole recording 1\n"
CONVERTED = ""  # the stream of a file that was made from another recording. It begins at frame 0
_MARK = msgpack.packb("stream")  # the first key of every block
_MOST_MISSED = 10**6  # frames in a row, or six hours; past that, the recording is taken to start again
_LOST_BEFORE = "a frame that was already lost when it was recorded"
_GRID_PX = 16
_BETWEEN_STREAMS_S = 10.0  # longer than any track lasts


@dataclass(frozen=True)
class CompactFrame:
    index: int
    time_s: float
    shape: tuple[int, int]
    thumbnail: Gray
    patches: list[tuple[Window, Gray]]

    def crop(self, window: Window) -> Gray:
        for (left, top, right, bottom), pixels in self.patches:
            if (
                left <= window.left
                and top <= window.top
                and window.right <= right
                and window.bottom <= bottom
            ):
                return pixels[
                    window.top - top : window.bottom - top, window.left - left : window.right - left
                ].copy()
        raise Rejected("not_recorded")

    def release(self) -> None:
        """Its memory goes when nothing refers to it."""


@dataclass(frozen=True)
class RecordedFrame:
    stream: str
    frame: CompactFrame | LostFrame
    candidates: list[Candidate]  # as the pole judged them


@dataclass
class _Asked:
    """A frame that only notes which window a stage wants of it."""

    shape: tuple[int, int]
    windows: list[Window] = field(default_factory=list)

    def crop(self, window: Window) -> Gray:
        self.windows.append(window)
        raise Rejected


def encode(
    stream: str,
    frame: Frame | LostFrame,
    candidates: list[Candidate],
    cut: Callable[..., object],
    whole: bool = False,
) -> bytes:
    """`cut` is the profile's crop stage."""
    fields: dict[str, Any] = {"stream": stream, "frame": frame.index, "time_s": frame.time_s}
    if isinstance(frame, LostFrame):
        return bytes(msgpack.packb(fields | {"lost": frame.reason}))
    asked = _Asked(frame.shape)
    for candidate in candidates:
        seen = candidate.iris_box or candidate.eye_box
        assert seen is not None
        side = seen.width if candidate.iris_box else seen.width / EYE_PER_IRIS
        eye = candidate.eye_box or Box.around(seen.x, seen.y, EYE_PER_IRIS * side, side)
        with suppress(Rejected):
            cut(asked, eye, candidate.iris_box or Box.around(seen.x, seen.y, side, side))
    windows = [Window(0, 0, *frame.shape[::-1])] if whole else asked.windows
    fields |= {
        "shape": frame.shape,
        "thumbnail": [*frame.thumbnail.shape, frame.thumbnail.tobytes()],
        "patches": [patch for window in windows if (patch := _patch(frame, window))],
        "candidates": [vars(candidate) for candidate in candidates],
    }
    return bytes(msgpack.packb(fields))


class _Packed(msgspec.Struct):
    stream: str
    frame: int
    time_s: float
    lost: str | None = None
    shape: tuple[int, int] = (0, 0)
    thumbnail: tuple[int, int, bytes] | None = None
    patches: tuple[tuple[int, int, int, int, bytes], ...] = ()
    candidates: tuple[Candidate, ...] = ()


def decode(data: bytes) -> RecordedFrame:
    """Raises ValueError for anything else."""
    packed = checked(msgpack.unpackb(data), _Packed)
    if packed.thumbnail is None:
        lost = LostFrame(packed.frame, packed.time_s, packed.lost or "unreadable", _LOST_BEFORE)
        return RecordedFrame(packed.stream, lost, [])
    patches = [
        (Window(left, top, right, bottom), _pixels(bottom - top, right - left, content))
        for left, top, right, bottom, content in packed.patches
    ]
    frame = CompactFrame(packed.frame, packed.time_s, packed.shape, _pixels(*packed.thumbnail), patches)
    return RecordedFrame(packed.stream, frame, list(packed.candidates))


def _pixels(rows: int, columns: int, content: bytes) -> Gray:
    return np.frombuffer(content, np.uint8).reshape(rows, columns)


def is_compact(path: Path) -> bool:
    """By its first line or, should that be damaged, by its name."""
    with path.open("rb") as file:
        first_line = file.readline(len(MAGIC) + 8)
    if first_line != MAGIC and re.fullmatch(rb"irispole recording [1-9]\d*\n", first_line):
        raise UsageError(f"{path} was recorded by a newer irispole; upgrade to replay it")
    return first_line == MAGIC or path.suffix.lower() == SUFFIX


def read(path: Path) -> Iterator[CompactFrame | LostFrame]:
    """Numbered from 0 with no gaps: a frame that the recorder missed, or that is damaged, is a lost one."""
    index, time_s, shift_s = 0, 0.0, 0.0
    last: RecordedFrame | None = None
    damage: Damage | None = None  # since the last good frame
    for found in _recorded_frames(path):
        if isinstance(found, Damage):
            damage = found if damage is None else damage.joined(found)
            continue
        missed = _missed_between(last, found)
        if missed is None:  # detectd, or its camera, started again
            shift_s = 0.0 if last is None else time_s + _BETWEEN_STREAMS_S - found.frame.time_s
        if missed is None or (damage and not missed):
            missed = damage.least_blocks if damage else 0
        yield from _lost_frames(path, range(index, index + missed), time_s, damage)
        index, time_s = index + missed, found.frame.time_s + shift_s
        yield replace(found.frame, index=index, time_s=time_s)
        index, last, damage = index + 1, found, None
    if damage:
        yield from _lost_frames(path, range(index, index + damage.least_blocks), time_s, damage)


def _recorded_frames(path: Path) -> Iterator[RecordedFrame | Damage]:
    with path.open("rb") as file:
        for found in read_blocks(file, len(MAGIC), _MARK):
            yield found if isinstance(found, Damage) else _decoded(found)


def _decoded(content: bytes) -> RecordedFrame | Damage:
    try:
        return decode(content)
    except (ValueError, msgpack.UnpackException):
        return Damage(len(content), least_blocks=1)


def _missed_between(last: RecordedFrame | None, found: RecordedFrame) -> int | None:
    """None where the frames' own numbers cannot tell."""
    stream, index = (last.stream, last.frame.index) if last else (CONVERTED, -1)
    missed = found.frame.index - index - 1
    return missed if found.stream == stream and 0 <= missed <= _MOST_MISSED else None


def _lost_frames(path: Path, indices: range, time_s: float, damage: Damage | None) -> Iterator[LostFrame]:
    for index in indices:
        if damage:
            detail = f"{path}: frame {index} is in {damage.size_bytes:,} bytes that are damaged or cut off"
            yield LostFrame(index, time_s, "unreadable", detail)
        else:
            yield LostFrame(index, time_s, "not_recorded")


def _patch(frame: Frame, window: Window) -> list[Any] | None:
    """A frame that is itself compact may have only the bare window, or not even that."""
    for tried in (_on_grid(window).within(frame.shape), window):
        with suppress(Rejected):
            return [*tried, frame.crop(tried).tobytes()]
    return None


def _on_grid(window: Window) -> Window:
    """With a cell to spare each way, so that another detector's crop usually fits too."""
    left, top = ((edge // _GRID_PX - 1) * _GRID_PX for edge in window[:2])
    right, bottom = ((-(-edge // _GRID_PX) + 1) * _GRID_PX for edge in window[2:])
    return Window(left, top, right, bottom)
