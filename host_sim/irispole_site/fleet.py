"""What heartbeats say of each pole: whether it has gone silent, and whether its yield is falling."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from irispole.core.files import replace_file

SILENT_S = 15.0
_RECENT_PEOPLE, _USUAL_PEOPLE = 20, 1000  # how far back each average reaches
_FALLEN_TO = 0.7
log = logging.getLogger(__name__)


@dataclass
class _Pole:
    counts: dict[str, int] = field(default_factory=dict)
    # People delivered and people seen, with the older ones fading.
    recent: tuple[float, float] = (0, 0)
    usual: tuple[float, float] = (0, 0)
    flags: list[str] = field(default_factory=list)

    def update(self, counts: dict[str, int]) -> None:
        if "people_seen" in self.counts:  # counts begin again when the pole reboots
            delivered, seen = (
                max(counts.get(k, 0) - self.counts.get(k, 0), 0) for k in ("people_delivered", "people_seen")
            )
            self.recent, self.usual = (
                (sums[0] * (kept := (1 - 1 / reach) ** seen) + delivered, sums[1] * kept + seen)
                for sums, reach in ((self.recent, _RECENT_PEOPLE), (self.usual, _USUAL_PEOPLE))
            )
        self.counts = counts

    @property
    def falling(self) -> bool:
        if self.usual[1] < 2 * _RECENT_PEOPLE:
            return False
        return self.recent[0] / self.recent[1] < _FALLEN_TO * self.usual[0] / self.usual[1]


class Fleet:
    def __init__(self, path: Path, now_s: float) -> None:
        self._path, self._started_s = path, now_s
        self._heard_s: dict[str, float] = {}
        self._poles: dict[str, _Pole] = {}
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # it is only a summary
            self._poles = {
                name: _Pole(**pole) for name, pole in json.loads(path.read_bytes())["poles"].items()
            }

    def heard(self, name: str, counts: Mapping[Any, Any], now_s: float) -> None:
        numbers = {
            key: value for key, value in counts.items() if isinstance(key, str) and isinstance(value, int)
        }
        if numbers:  # a doctor's probe has none, and says nothing of the daemons
            self._heard_s[name] = now_s
            self._poles.setdefault(name, _Pole()).update(numbers)

    def review(self, names: Iterable[str], refused: Mapping[str, int], now_s: float) -> None:
        """Logs each change, and writes the state of every trusted pole."""
        self._poles = {name: self._poles.get(name, _Pole()) for name in sorted(names)}
        for name, pole in self._poles.items():
            silent = now_s - self._heard_s.get(name, self._started_s) > SILENT_S
            flags = ["silent"] * silent + ["falling_yield"] * pole.falling
            if flags != pole.flags:
                log.warning("pole %s: %s", name, ", ".join(flags) or "well again")
            pole.flags = flags
        state = {
            "format_version": 1,
            "refused": refused,
            "poles": {n: asdict(p) for n, p in self._poles.items()},
        }
        with suppress(OSError):
            replace_file(self._path, json.dumps(state, indent=1).encode())
