"""A daemon's counts and stage times, in memory that does not grow."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

_BINS_PER_OCTAVE = 16  # percentiles are right to about 2%


class Health:
    """Safe to use from any thread."""

    def __init__(self, previous: Mapping[str, Any] | None = None) -> None:
        """Counts and levels go on from a `previous` snapshot."""
        self.beats = 0
        self._lock = threading.Lock()
        groups = {name: value for name, value in (previous or {}).items() if isinstance(value, dict)}
        groups.pop("stages", None)
        self._levels: dict[str, float] = groups.pop("levels", {})
        self._watched: dict[str, Callable[[], float]] = {}
        self._counts = defaultdict(Counter[str], {group: Counter(counts) for group, counts in groups.items()})
        self._bins: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._total_ms: defaultdict[str, float] = defaultdict(float)

    def beat(self) -> None:
        """The main loop has come round again."""
        self.beats += 1

    def count(self, group: str, name: str, amount: int = 1) -> None:
        with self._lock:
            self._counts[group][name] += amount

    def total(self, group: str) -> int:
        with self._lock:
            return self._counts.get(group, Counter()).total()

    def level(self, name: str) -> float:
        return self._levels.get(name, 0)

    def set_level(self, name: str, value: float) -> None:
        with self._lock:
            self._levels[name] = value

    def watch(self, name: str, read: Callable[[], float]) -> None:
        """A level that is read for each snapshot."""
        with self._lock:
            self._watched[name] = read

    def watch_rate(self, name: str, group: str, counted: str) -> None:
        """A level that is a count's rate a second, over the last few snapshots."""
        history: deque[tuple[float, int]] = deque(maxlen=8)

        def rate() -> float:
            history.append((time.monotonic(), self._counts[group][counted]))
            (then_s, before), (now_s, after) = history[0], history[-1]
            return round((after - before) / max(now_s - then_s, 1e-3), 1)

        self.watch(name, rate)

    def stopwatch(self) -> Callable[[str], None]:
        """Each call of the result books the time since the last, or since now, to a stage."""
        last_s = time.perf_counter()

        def lap(stage: str) -> None:
            nonlocal last_s
            start_s, last_s = last_s, time.perf_counter()
            elapsed_ms = max(1000 * (last_s - start_s), 1e-4)
            with self._lock:
                self._bins[stage][round(_BINS_PER_OCTAVE * math.log2(elapsed_ms))] += 1
                self._total_ms[stage] += elapsed_ms

        return lap

    def snapshot(self) -> dict[str, Any]:
        """Each group of counts, `stages` and `levels`."""
        with self._lock:
            levels = self._levels | {name: read() for name, read in self._watched.items()}
            stages = {name: _summary(bins, self._total_ms[name]) for name, bins in self._bins.items()}
            return {group: dict(counts) for group, counts in self._counts.items()} | {
                "stages": stages,
                "levels": levels,
            }


def _summary(bins: Counter[int], total_ms: float) -> dict[str, float]:
    count, slower = bins.total(), 0
    for level in sorted(bins, reverse=True):
        slower += bins[level]
        if slower > count / 100:
            break
    return {
        "count": count,
        "mean_ms": round(total_ms / count, 3),
        "p99_ms": round(2 ** (level / _BINS_PER_OCTAVE), 3),
    }
