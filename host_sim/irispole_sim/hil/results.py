"""A replay's results folder, read so that each line can be found again in another replay's."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from irispole.core.errors import UsageError
from irispole.results.folder import FORMAT_VERSION, FRAMES, PASSAGES, RESULTS, SUMMARY, read_lines

Line = dict[str, Any]


class Place(NamedTuple):
    """Paths differ between machines, so a recording is known by its position on the command line."""

    recording: int
    frame: int  # of a delivery, the first in which that eye gave a pattern
    side: str = ""  # empty for a whole frame
    repeat: int = 0  # tells apart lines that agree in all else, such as two eyes of unknown side

    def __str__(self) -> str:
        return f"recording {self.recording}, frame {self.frame}" + f", {self.side} eye" * bool(self.side)


@dataclass(frozen=True)
class Results:
    """After `replay --trace`, each line that a network ran for has its hashes as `trace`.

    A delivery has `qualities`: the score of each frame that it could have chosen.
    """

    folder: Path
    summary: Line
    frames: dict[Place, Line]
    eyes: dict[Place, Line]
    deliveries: dict[Place, Line]
    traced: bool

    @classmethod
    def read(cls, folder: Path) -> Results:
        try:
            summary = json.loads((folder / SUMMARY).read_bytes())
            if summary["format_version"] > FORMAT_VERSION:
                raise UsageError(f"{folder} is from a newer irispole; upgrade to read it")
            frames, eyes, deliveries = (
                list(read_lines(folder / name)) for name in (FRAMES, RESULTS, PASSAGES)
            )
            inferred = {"detector": [line for line in frames if not line["lost"]], "segmenter": eyes}
            traces = {task: folder / f"trace-{task}.jsonl" for task in inferred}
            if traced := all(path.exists() for path in traces.values()):
                for task, lines in inferred.items():  # a run that was cut short traced more than it wrote
                    for line, trace in zip(lines, read_lines(traces[task]), strict=False):
                        line["trace"] = {name: trace[name] for name in ("input", "outputs")}
            _add_qualities(deliveries, eyes)
            placed = (dict(_placed(lines, summary["recordings"])) for lines in (frames, eyes, deliveries))
            return cls(folder, summary, next(placed), next(placed), next(placed), traced)
        except OSError as error:
            raise UsageError(
                f"{folder} is not what a replay wrote: {error.filename}: {error.strerror}"
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"the results in {folder} are damaged: {error!r}") from None


def _add_qualities(deliveries: list[Line], eyes: list[Line]) -> None:
    eye_of = itemgetter("source", "passage", "side")
    qualities = defaultdict[object, dict[int, float]](dict)
    for eye in eyes:
        if eye["status"] == "ok":
            qualities[eye_of(eye)][eye["frame"]] = eye["quality"]["score"]
    for delivery in deliveries:
        delivery["qualities"] = qualities[eye_of(delivery)]


def _placed(lines: Iterable[Line], recordings: list[str]) -> Iterator[tuple[Place, Line]]:
    seen = Counter[Place]()
    for line in lines:
        frame = line["frame"] if "frame" in line else min(line["qualities"] or line["best_frames"])
        place = Place(recordings.index(line["source"]), frame, line.get("side", ""))
        yield place._replace(repeat=seen[place]), line
        seen[place] += 1
