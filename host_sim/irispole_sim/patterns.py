"""Patterns on disk, with names."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.values import PATTERN_SHAPE, Pattern
from irispole.results.folder import RESULTS
from irispole.results.reader import Results
from irispole.sources.images import read_image

_SUFFIX = "_pattern.png"


def read_pattern(path: Path) -> Pattern:
    """Its mask lies beside it, with `_mask` added to its name."""
    pattern = Pattern(read_image(path), read_image(path.with_stem(f"{path.stem}_mask")))
    if not pattern.pixels.shape == pattern.mask.shape == PATTERN_SHAPE:
        raise UsageError(f"{path}: a pattern and its mask are {PATTERN_SHAPE[1]}x{PATTERN_SHAPE[0]} pixels")
    return pattern


def named_patterns(path: Path) -> Iterator[tuple[str, Pattern]]:
    """One file, or all below a folder. Those in a results folder are named after where they came from."""
    files = sorted(path.rglob(f"*{_SUFFIX}")) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path} holds no *{_SUFFIX}; 'irispole segment' and 'irispole replay' write them")
    names = {}
    for results in path.rglob(RESULTS):
        for line in Results(results.parent).results():
            if line.pattern:
                moment = "" if line.frame is None else f" frame {line.frame} {line.side}"
                names[results.parent / line.pattern] = line.source + moment
    for file in files:
        yield names.get(file, str(file)), read_pattern(file)
