"""Writes compact recordings, under a quota."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from irispole.core import clock
from irispole.core.config import DetectSettings
from irispole.core.errors import IrispoleError
from irispole.core.files import open_private
from irispole.core.interfaces import Engine, LostFrame
from irispole.operate.status import require_detectd
from irispole.runtime.tap import Listener
from irispole.sources import compact
from irispole.sources.recording import Recording
from irispole.vision.following import find_candidates
from irispole.vision.stages import Stages

_SILENCE_S = 10.0
_SPARE_BYTES = 200 * 10**6  # of the disk, left for the spool


def tapped(run_folder: Path, whole_every_s: float | None) -> Iterator[bytes]:
    """From the running detectd, which never waits for us."""
    require_detectd(run_folder)

    def records() -> Iterator[bytes]:
        asked_s = -math.inf
        with closing(Listener(run_folder)) as listener:
            while record := listener.receive(_SILENCE_S):
                yield record
                if whole_every_s and clock.now_s() - asked_s >= whole_every_s:
                    listener.ask_for_whole_frame()
                    asked_s = clock.now_s()
        raise IrispoleError(f"detectd sent no frame for {_SILENCE_S:g} s; what was recorded is intact")

    return records()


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
        yield compact.encode("", frame, candidates, stages.cut, whole)


def write(
    path: Path, records: Iterator[bytes], quota_bytes: int, seconds: float | None
) -> tuple[int, int, str]:
    """Returns how many frames were written, how many were missed, and why it stopped."""
    room_bytes = shutil.disk_usage(path.parent).free - _SPARE_BYTES
    frames = missed = 0
    elapsed_s, last = 0.0, None
    with open_private(path) as file:
        file.write(compact.MAGIC)
        try:
            for data in records:
                record = compact.decode(data)
                if last and last.stream == record.stream:
                    missed += record.frame.index - last.frame.index - 1
                    elapsed_s += record.frame.time_s - last.frame.time_s
                last, block = record, compact.framed(data)
                if seconds is not None and elapsed_s >= seconds:
                    return frames, missed, "the time is up"
                if file.tell() + len(block) > min(quota_bytes, room_bytes):
                    return (
                        frames,
                        missed,
                        "the quota is used" if quota_bytes < room_bytes else "the disk is nearly full",
                    )
                file.write(block)
                frames += not isinstance(record.frame, LostFrame)
                missed += isinstance(record.frame, LostFrame)
        except KeyboardInterrupt:
            return frames, missed, "stopped"
    return frames, missed, "that is all of it"
