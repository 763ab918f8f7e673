"""Reads a results folder as typed values. docs/formats.md describes the fields.

Fields that are not known here are ignored, and those that an older release did not write have defaults.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from irispole.core.errors import UsageError
from irispole.core.geometry import Circle, Placement
from irispole.core.schema import checked
from irispole.core.text import read_bytes
from irispole.results.folder import DECISIONS, FORMAT_VERSION, FRAMES, PASSAGES, RESULTS, SUMMARY, trace_file
from irispole.vision.detect import Candidate

T = TypeVar("T")
_MOST_LINE_BYTES = 2**20
_MOST_SUMMARY_BYTES = 2**24


class _Stored(msgspec.Struct, frozen=True, kw_only=True):
    pass


class StoredCircle(_Stored, frozen=True):
    x: float
    y: float
    r: float

    @property
    def circle(self) -> Circle:
        return Circle(self.x, self.y, self.r)


class StoredVerdict(_Stored, frozen=True):
    verdict: str = "not_assessed"
    score: float | None = None
    simulated: bool = False


class ResultLine(_Stored, frozen=True, kw_only=True):
    """An image of `segment`, or an eye of `replay`. Images are named relative to the folder."""

    source: str = ""
    frame: int | None = None
    side: str | None = None
    status: str = "rejected"
    reason: str | None = None
    focus: float | None = None
    iris: StoredCircle | None = None
    pupil: StoredCircle | None = None
    quality: dict[str, float | None] | None = None
    lens: StoredVerdict = StoredVerdict()
    print: StoredVerdict = StoredVerdict()
    crop_placement: Placement | None = None
    crop: str | None = None
    crop_mask: str | None = None
    mask: str | None = None
    pattern: str | None = None
    pattern_mask: str | None = None

    @property
    def quality_score(self) -> float | None:
        return self.quality["score"] if self.quality else None


class EyeLine(ResultLine, frozen=True, kw_only=True):
    """One eye in one frame of a replay."""

    frame: int
    time_s: float
    passage: int
    side: str
    score: float
    track: int | None = None  # its candidate's `passage` in the frames, which its iris may have overruled

    @property
    def tracked_as(self) -> int:
        return self.passage if self.track is None else self.track


class FrameLine(_Stored, frozen=True, kw_only=True):
    source: str
    frame: int
    time_s: float
    lost: str | None
    candidates: tuple[Candidate, ...]
    detail: str = ""  # why it was lost, for people
    shape: tuple[int, int] = (0, 0)
    thumbnail: tuple[int, int] = (0, 0)  # the offset and length of its JPEG
    thumbnail_crc32: int | None = None  # of its pixels, by which two replays' inputs are compared


class DeliveryLine(_Stored, frozen=True, kw_only=True):
    """The frames of one eye that were chosen for the matcher."""

    source: str
    passage: int
    side: str
    patterns: int
    best_frames: tuple[int, ...]
    lens: StoredVerdict = StoredVerdict()
    print: StoredVerdict = StoredVerdict()


class DecisionLine(_Stored, frozen=True, kw_only=True):
    passage: int
    decision: str
    person: str | None = None
    score: float | None = None
    reason: str | None = None


class TraceLine(_Stored, frozen=True):
    input: str
    outputs: str


class StageTime(_Stored, frozen=True):
    count: int
    mean_ms: float
    p99_ms: float


class Summary(_Stored, frozen=True, kw_only=True):
    profile: str
    recordings: tuple[str, ...]
    frames: int
    frames_dropped: int
    frames_unreadable: int
    frames_lost: dict[str, int]
    fps: float
    candidates: int
    eyes_sent: int
    patterns: int
    undelivered: int
    deliveries: dict[str, int]  # by verdict
    rejections: dict[str, int]
    stages: dict[str, StageTime]
    error: str | None
    events_undelivered: int = 0
    settings: dict[str, Any] | None = None  # the whole configuration
    models: dict[str, str] = {}  # each one's SHA-256, by task
    realtime: bool = False
    focus_limit: float | None = None  # where one number decides
    delivered_to: str | None = None  # the receiver's address, with --deliver

    @property
    def wanted_frames(self) -> int:
        """How many patterns an eye needs for a full delivery."""
        return self.settings["passage"]["best_frames"] if self.settings else 1


@dataclass(frozen=True)
class Results:
    """Each call reads its file anew, a line at a time, so a long replay need not fit in memory."""

    folder: Path

    def summary(self) -> Summary:
        path = self.folder / SUMMARY
        if not path.exists():
            raise UsageError(f"{self.folder} is not what a replay wrote: it has no {SUMMARY}")
        return _parsed(read_bytes(path, _MOST_SUMMARY_BYTES), Summary, str(path))

    def results(self) -> Iterator[ResultLine]:
        return self._lines(RESULTS, ResultLine)

    def eyes(self) -> Iterator[EyeLine]:
        return self._lines(RESULTS, EyeLine)

    def frames(self) -> Iterator[FrameLine]:
        return self._lines(FRAMES, FrameLine)

    def deliveries(self) -> Iterator[DeliveryLine]:
        return self._lines(PASSAGES, DeliveryLine)

    def decisions(self) -> Iterator[DecisionLine] | None:
        """None unless the replay had `--site`."""
        return self._lines(DECISIONS, DecisionLine) if (self.folder / DECISIONS).exists() else None

    def trace(self, task: str) -> list[TraceLine] | None:
        """None unless the replay had `--trace`."""
        name = trace_file(task)
        return list(self._lines(name, TraceLine)) if (self.folder / name).exists() else None

    def _lines(self, name: str, kind: type[T]) -> Iterator[T]:
        """A last line that a full disk cut short is left out."""
        path = self.folder / name
        try:
            with path.open("rb") as file:
                for number, line in enumerate(iter(partial(file.readline, _MOST_LINE_BYTES), b""), 1):
                    if line.endswith(b"\n") or len(line) == _MOST_LINE_BYTES:
                        yield _parsed(line, kind, f"{path}, line {number},")
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None


class _Versioned(_Stored, frozen=True):
    format_version: int


def _parsed(text: bytes, kind: type[T], where: str) -> T:
    try:
        fields: Any = json.loads(text)  # unlike msgspec's, it takes file names that are not Unicode
        if checked(fields, _Versioned).format_version > FORMAT_VERSION:
            raise UsageError(f"{where} is from a newer irispole; upgrade to read it")
        return checked(fields, kind)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where} is damaged: {error}") from None
