"""Recordings as frame sources, as fast as they can be read or at the sensor's pace."""

from __future__ import annotations

import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from irispole.core.errors import UnreadableError, UsageError
from irispole.core.interfaces import Frame, LostFrame
from irispole.core.sensor_settings import SENSOR_FPS
from irispole.sources import compact
from irispole.sources.images import ASK_FOR_DEPTH, Encoding, depth_in_doubt, to_gray
from irispole.sources.pictures import Picture, Reel
from irispole.sources.reels import open_reel
from irispole.vision.stored_frame import StoredFrame

_SPARE_BUFFERS = 2  # exposures that the grabber can hold while software is late
_READERS = min(os.cpu_count() or 1, 8)
_DEPTH_SAMPLES = 12

Planned = tuple[int, float, Callable[[], Frame | LostFrame]]  # known before the frame is loaded


@dataclass(frozen=True)
class Playback:
    frames: slice = field(default_factory=lambda: slice(None))
    fps: float | None = None  # by default a video's own, or else the sensor's
    encoding: Encoding = Encoding()
    realtime: bool = False


class Recording:
    """Checked when made, and read only when iterated."""

    live = False

    def __init__(self, path: Path, playback: Playback) -> None:
        self.path, self._playback = path, playback
        if not (path.is_dir() or path.is_file()):
            raise UsageError(f"there is no recording at {path}")
        self._reel = reel = (
            None if path.is_file() and compact.is_compact(path) else open_reel(path, playback.encoding)
        )
        self.fps = playback.fps or (reel and reel.fps) or SENSOR_FPS
        self.length = len(range(reel.length if reel else 0)[playback.frames])  # 0 if it is not known
        if not self.length:
            self._require_a_frame()
        self._bit_depth = playback.encoding.bit_depth or (self._evident_depth(reel) if reel else None)

    def __iter__(self) -> Iterator[Frame | LostFrame]:
        planned = self._pictures(self._reel) if self._reel else self._compact_frames()
        if self._playback.realtime:
            return _paced(planned, self.fps)
        if self._reel:
            return _read_ahead(planned)
        return (load() for _, _, load in planned)

    def close(self) -> None:
        """Nothing stays open between frames of a folder, and a video closes with its iterator."""

    def _require_a_frame(self) -> None:
        """A compact recording, and some videos, do not state their length, so they are counted."""
        wanted, reel = self._playback.frames, self._reel
        first = wanted.start or 0
        if reel and reel.length:
            length = reel.length
        else:
            frames = reel.pictures(slice(None)) if reel else compact.read(self.path)
            length = sum(1 for _ in itertools.islice(frames, first + 1))
        if not length:
            raise UsageError(f"{self.path} holds no frames")
        if length <= first:
            raise UsageError(f"--frames selects nothing: {self.path} has {length} frames, counted from 0")
        if wanted.stop is not None and wanted.stop <= first:
            raise UsageError(f"--frames selects nothing: it ends before frame {wanted.stop}")

    def _evident_depth(self, reel: Reel) -> int | None:
        """One dark frame cannot tell 16 bits from fewer, but a brighter one of the same recording can."""
        doubted = False
        for picture in reel.pictures(slice(None, None, reel.length // _DEPTH_SAMPLES + 1)):
            with suppress(UnreadableError):
                pixels = picture.decode()
                if not depth_in_doubt(pixels):
                    return 16 if pixels.itemsize == 2 else None
                doubted = doubted or bool(pixels.any())
        if doubted:
            raise UsageError(
                f"{self.path} has 16-bit frames that never use the top four bits; {ASK_FOR_DEPTH}"
            )
        return None

    def _pictures(self, reel: Reel) -> Iterator[Planned]:
        def load(picture: Picture, time_s: float) -> Frame | LostFrame:
            try:
                return StoredFrame.of(
                    to_gray(picture.decode(), self._bit_depth, picture.name), picture.index, time_s
                )
            except UnreadableError as error:
                return LostFrame(picture.index, time_s, "unreadable", str(error))

        for picture in reel.pictures(self._playback.frames):
            time_s = picture.time_s
            if time_s is None or self._playback.fps:
                time_s = picture.index / self.fps
            yield picture.index, time_s, partial(load, picture, time_s)

    def _compact_frames(self) -> Iterator[Planned]:
        wanted = self._playback.frames
        for frame in itertools.islice(compact.read(self.path), wanted.start, wanted.stop):
            time_s = frame.index / self.fps if self._playback.fps else frame.time_s
            yield frame.index, time_s, partial(replace, frame, time_s=time_s)


def _paced(planned: Iterator[Planned], fps: float) -> Iterator[Frame | LostFrame]:
    start_s = None
    for index, time_s, load in planned:
        start_s = time.monotonic() - time_s if start_s is None else start_s
        late_s = time.monotonic() - start_s - time_s
        time.sleep(max(-late_s, 0))
        yield LostFrame(index, time_s, "dropped") if late_s > (1 + _SPARE_BUFFERS) / fps else load()


def _read_ahead(planned: Iterator[Planned]) -> Iterator[Frame | LostFrame]:
    """Decoding is most of a replay's work, and it lets go of the interpreter."""
    pending: deque[Future[Frame | LostFrame]] = deque()
    with ThreadPoolExecutor(_READERS, "read") as pool:
        for _, _, load in planned:
            pending.append(pool.submit(load))
            if len(pending) > _READERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
