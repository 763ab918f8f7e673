"""What `irispole record` writes: each frame's thumbnail, and the native pixels round every possible eye.

A file is a magic line and then records, each with its length and checksum, so a cut-off file loses only
its last. docs/formats.md describes a record.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from irispole.core.errors import UsageError
from irispole.core.geometry import Box, Gray, Window
from irispole.core.interfaces import Frame, LostFrame
from irispole.core.values import Rejected
from irispole.vision.detect import EYE_PER_IRIS, Candidate

_NAME = b"irispole recording "
MAGIC = _NAME + b"1\n"
_HEADER = struct.Struct("<II")
_MOST_RECORD_BYTES = 2**28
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


def decode(data: bytes) -> RecordedFrame:
    fields = msgpack.unpackb(data)
    moment = int(fields["frame"]), float(fields["time_s"])
    if "lost" in fields:
        return RecordedFrame(fields["stream"], LostFrame(*moment, fields["lost"]), [])
    rows, columns, small = fields["thumbnail"]
    patches = [
        (
            Window(left, top, right, bottom),
            np.frombuffer(pixels, np.uint8).reshape(bottom - top, right - left),
        )
        for left, top, right, bottom, pixels in fields["patches"]
    ]
    thumbnail = np.frombuffer(small, np.uint8).reshape(rows, columns)
    candidates = [
        Candidate(**found | {name: found[name] and Box(*found[name]) for name in ("eye_box", "iris_box")})
        for found in fields["candidates"]
    ]
    return RecordedFrame(
        fields["stream"], CompactFrame(*moment, tuple(fields["shape"]), thumbnail, patches), candidates
    )


def framed(record: bytes) -> bytes:
    return _HEADER.pack(len(record), zlib.crc32(record)) + record


def is_compact(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.readline(len(MAGIC) + 8)
    if start.startswith(_NAME) and start != MAGIC:
        raise UsageError(f"{path} was recorded by a newer irispole; upgrade to replay it")
    return start == MAGIC


def read(path: Path) -> Iterator[CompactFrame | LostFrame]:
    """Numbered from 0 with no gaps: a frame that the recorder missed, or that is damaged, is a lost one."""
    stream, index, time_s, offset, shift_s = None, 0, 0.0, 0, 0.0
    for data in _records(path):
        try:
            record = decode(data)
        except (ValueError, KeyError, TypeError, msgpack.UnpackException):
            yield LostFrame(index, time_s, "unreadable", f"{path}: the record of frame {index} is damaged")
            index += 1
            continue
        frame = record.frame
        if record.stream != stream:  # detectd, or its camera, started again
            shift_s = 0.0 if stream is None else time_s + _BETWEEN_STREAMS_S - frame.time_s
            stream, offset = record.stream, index - frame.index
        for missed in range(index, frame.index + offset):
            yield LostFrame(missed, time_s, "not_recorded")
        index, time_s = frame.index + offset + 1, frame.time_s + shift_s
        yield replace(frame, index=index - 1, time_s=time_s)


def _records(path: Path) -> Iterator[bytes]:
    """A damaged one is empty. One that the end of the file cuts short was never finished."""
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, checksum = _HEADER.unpack(header)
            if not length:  # zeros that a power cut left
                return
            if length > _MOST_RECORD_BYTES:
                yield b""
                return
            if len(data := file.read(length)) == length:
                yield data if zlib.crc32(data) == checksum else b""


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
