"""Writes compact recordings, under a quota."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import BinaryIO

from irispole.core import clock
from irispole.core.config import DetectSettings
from irispole.core.errors import IrispoleError
from irispole.core.files import open_private
from irispole.core.interfaces import Engine, LostFrame
from irispole.operate.status import require_detectd
from irispole.runtime.tap import TapListener
from irispole.sources import compact
from irispole.sources.blocks import block
from irispole.sources.recording import Recording
from irispole.vision.following import find_candidates
from irispole.vision.stages import Stages

_SILENCE_S = 10.0
_SPARE_BYTES = 200 * 10**6  # of the disk, left for the spool


def tapped(run_folder: Path, whole_every_s: float | None) -> Iterator[bytes]:
    """From the running detectd, which never waits for us."""
    require_detectd(run_folder)

    def frames() -> Iterator[bytes]:
        asked_s = -math.inf
        with closing(TapListener(run_folder)) as listener:
            while data := listener.receive(_SILENCE_S):
                yield data
                if whole_every_s and clock.now_s() - asked_s >= whole_every_s:
                    listener.ask_for_whole_frame()
                    asked_s = clock.now_s()
        raise IrispoleError(f"detectd sent no frame for {_SILENCE_S:g} s; what was recorded is intact")

    return frames()


def converted(
    recording: Recording,
    engine: Engine,
    stages: Stages,
    settings: DetectSettings,
    whole_every_s: float | None,
) -> Iterator[bytes]:
    whole_s = -math.inf
    for frame in recording:
        candidates = [] if isinstance(frame, LostFrame) else find_candidates(engine, frame, settings)
        if whole := bool(whole_every_s and frame.time_s - whole_s >= whole_every_s):
            whole_s = frame.time_s
        yield compact.encode(compact.CONVERTED, frame, candidates, stages.cut, whole)


class Stop(Enum):
    END = "that is all of it"
    TIME = "the time is up"
    ASKED = "stopped"
    QUOTA = "the quota is used"
    DISK = "the disk is nearly full"


@dataclass
class Written:
    frames: int = 0
    missed: int = 0
    unreadable: int = 0  # of those missed
    stop: Stop = Stop.END


def write(path: Path, encoded: Iterator[bytes], quota_bytes: int, seconds: float | None) -> Written:
    if not _has_room(path.parent):
        raise IrispoleError(
            f"{Stop.DISK.value}: {_SPARE_BYTES // 10**6} MB must stay free in {path.parent}; "
            "nothing was recorded"
        )
    written = Written()
    with open_private(path) as file:
        file.write(compact.MAGIC)
        try:
            written.stop = _copy(encoded, file, path.parent, written, quota_bytes, seconds)
        except KeyboardInterrupt:
            written.stop = Stop.ASKED
        file.flush()
        os.fsync(file.fileno())  # some file systems admit only now that they are full
    return written


def _copy(
    encoded: Iterator[bytes],
    file: BinaryIO,
    folder: Path,
    written: Written,
    quota_bytes: int,
    seconds: float | None,
) -> Stop:
    elapsed_s, last = 0.0, None
    for data in encoded:
        recorded = compact.decode(data)
        frame = recorded.frame
        if last and last.stream == recorded.stream:
            written.missed += frame.index - last.frame.index - 1
            elapsed_s += frame.time_s - last.frame.time_s
        last, content = recorded, block(data)
        if seconds is not None and elapsed_s >= seconds:
            return Stop.TIME
        if file.tell() + len(content) > quota_bytes:
            return Stop.QUOTA
        if not _has_room(folder, len(content)):  # asked each time, since the spool shares the disk
            return Stop.DISK
        file.write(content)
        if isinstance(frame, LostFrame):
            written.missed += 1
            written.unreadable += frame.reason == "unreadable"
        else:
            written.frames += 1
    return Stop.END


def _has_room(folder: Path, size_bytes: int = 0) -> bool:
    return shutil.disk_usage(folder).free - size_bytes > _SPARE_BYTES
