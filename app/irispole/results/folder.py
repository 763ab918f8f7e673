"""A results folder: JSON lines that are whole at every moment, and the images that they name."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from irispole.core.config import IsoSettings
from irispole.core.errors import UsageError
from irispole.core.geometry import Gray
from irispole.core.interfaces import Frame, LostFrame
from irispole.core.values import UNKNOWN, Sighting, Verdicts
from irispole.matching.passages import Selection
from irispole.results.fields import describe, iso_files, pattern_files, plain
from irispole.sources import iso_record
from irispole.sources.images import RESULTS_MARK, jpeg, png
from irispole.vision.detect import Candidate
from irispole.vision.stages import Analysis

FORMAT_VERSION = 1
RESULTS = RESULTS_MARK
FRAMES, PASSAGES, SUMMARY, REPORT = "frames.jsonl", "passages.jsonl", "summary.json", "report.html"
DECISIONS = "decisions.jsonl"
THUMBNAILS = "thumbnails.mjpeg"  # JPEGs end to end; a line of FRAMES gives its own offset and length
_IMAGES = "eyes"
_OF_THIS_RUN = "captured_s", "stream", "live"  # left out, so that two replays give the same lines


def trace_file(task: str) -> str:
    return f"trace-{task}.jsonl"


def claim(folder: Path, *outputs: str) -> None:
    """Makes a folder for biometric data. From here on, all that this process writes is for its owner alone.

    A folder that exists may be shared, such as /tmp, so its own permissions are left as they are.
    It is refused if anything in it matches one of the `outputs` patterns.
    """
    if taken := next((path for pattern in outputs for path in folder.glob(pattern)), None):
        raise UsageError(
            f"{taken} already exists, and is never overwritten; remove {folder} or choose another --out"
        )
    os.umask(0o077)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from None


class ResultsFolder:
    """detectd's frame log and segmentd's sink. Each file has one writer."""

    def __init__(self, path: Path, settings: IsoSettings) -> None:
        self.path, self._settings, self._eyes = path, settings, 0
        claim(path, RESULTS, FRAMES, PASSAGES, DECISIONS, SUMMARY, REPORT, THUMBNAILS, _IMAGES)
        try:
            (path / RESULTS).touch(0o600, exist_ok=False)
        except OSError as error:
            raise UsageError(f"cannot write in {path}: {error.strerror}") from None

    def touch(self, *names: str) -> None:
        for name in names:
            (self.path / name).touch(0o600)

    def append(self, name: str, fields: Mapping[str, Any]) -> None:
        line = json.dumps({"format_version": FORMAT_VERSION, **plain(fields)}) + "\n"
        with (self.path / name).open("ab") as file:
            file.write(line.encode())

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        (self.path / SUMMARY).write_text(
            json.dumps({"format_version": FORMAT_VERSION, **summary}, indent=2) + "\n"
        )

    def frame(self, source: str, frame: Frame, candidates: list[Candidate]) -> None:
        with (self.path / THUMBNAILS).open("ab") as file:
            place = file.tell(), file.write(jpeg(frame.thumbnail))
        checksum = zlib.crc32(frame.thumbnail.tobytes())
        self._frame(
            source, frame, None, candidates, shape=frame.shape, thumbnail=place, thumbnail_crc32=checksum
        )

    def lost(self, source: str, frame: LostFrame) -> None:
        self._frame(source, frame, frame.reason, [], detail=frame.detail)

    def _frame(
        self, source: str, frame: Frame | LostFrame, lost: str | None, found: list[Candidate], **more: Any
    ) -> None:
        fields = {"source": source, "frame": frame.index, "time_s": frame.time_s, "lost": lost, **more}
        self.append(FRAMES, fields | {"candidates": [vars(candidate) for candidate in found]})

    def eye(self, sighting: Sighting, analysis: Analysis, verdicts: Verdicts) -> None:
        fields = {name: value for name, value in vars(sighting).items() if name not in _OF_THIS_RUN}
        self.add(fields, analysis, verdicts, crop_mask=analysis.segmentation.mask(analysis.crop.pixels.shape))

    def add(
        self, fields: Mapping[str, Any], analysis: Analysis | None, verdicts: Verdicts, **images: Gray | None
    ) -> None:
        """A line of results. Its images are written first, so that no line names a missing file."""
        line: dict[str, Any] = {**fields, "status": "rejected", "iris": None, "pupil": None, "quality": None}
        files = {kind: None if pixels is None else png(pixels) for kind, pixels in images.items()}
        files |= {"pattern": None, "pattern_mask": None, "crop": None}
        files |= {kind: None for kind, wanted in msgspec.to_builtins(self._settings).items() if wanted}
        if analysis:
            line |= describe(analysis) | {
                "status": "ok" if analysis.pattern else "rejected",
                "reason": analysis.rejected,
                "crop_placement": asdict(analysis.crop.placement),
            }
            files |= pattern_files(analysis) | {"crop": png(analysis.crop.pixels)}
            files |= iso_files(analysis, fields.get("side", UNKNOWN), self._settings)
        line |= verdicts.fields()
        self.append(RESULTS, line | {kind: self._save(kind, content) for kind, content in files.items()})
        self._eyes += 1

    def deliver(self, selection: Selection) -> None:
        first = selection.best[0].sighting
        fields = {"source": first.source, "passage": first.passage, "side": first.side}
        frames = [seen.sighting.frame for seen in selection.best]
        self.append(
            PASSAGES,
            fields | {"patterns": len(selection.seen), "best_frames": frames, **selection.verdicts.fields()},
        )

    def _save(self, kind: str, content: bytes | None) -> str | None:
        if content is None:
            return None
        suffix = iso_record.SUFFIX if kind == "iso_record" else ".png"
        name = f"{_IMAGES}/{self._eyes:06}_{kind}{suffix}"
        (self.path / _IMAGES).mkdir(0o700, exist_ok=True)
        (self.path / name).write_bytes(content)
        return name
