"""What heartbeats say of each pole: whether it has gone silent, and whether its yield is falling."""

from __future__ import annotations

import logging
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from irispole.core.files import replace_file
from irispole.protocol.wire import DOORD, SEGMENTD

FILE = "poles.json"
SILENT_S = 15.0
_RECENT_PEOPLE, _USUAL_PEOPLE = 20, 1000  # how far back each average reaches
_LEAST_PEOPLE_TO_JUDGE = 2 * _RECENT_PEOPLE
_FALLEN_TO = 0.7
log = logging.getLogger(__name__)


class Yield(NamedTuple):
    """Counts of people, in which the earlier ones fade."""

    delivered: float = 0
    seen: float = 0

    def adding(self, delivered: int, seen: int, reach: int) -> Yield:
        kept = (1 - 1 / reach) ** seen
        return Yield(kept * self.delivered + delivered, kept * self.seen + seen)

    @property
    def share(self) -> float:
        return self.delivered / self.seen


class PoleHealth(Struct):
    counts: dict[str, int] = field(default_factory=dict)
    recent: Yield = Yield()
    usual: Yield = Yield()
    flags: list[str] = field(default_factory=list)
    granted: bool = False  # the gallery
    door: dict[str, int] = field(default_factory=dict)  # doord's counts

    def update(self, counts: dict[str, int]) -> None:
        if "people_seen" in self.counts:
            delivered, seen = self._rise(counts, "people_delivered"), self._rise(counts, "people_seen")
            self.recent = self.recent.adding(delivered, seen, _RECENT_PEOPLE)
            self.usual = self.usual.adding(delivered, seen, _USUAL_PEOPLE)
        self.counts = counts

    @property
    def falling(self) -> bool:
        return self.usual.seen >= _LEAST_PEOPLE_TO_JUDGE and self.recent.share < _FALLEN_TO * self.usual.share

    def _rise(self, counts: Mapping[str, int], name: str) -> int:
        """Counts begin again when the pole reboots."""
        return max(counts.get(name, 0) - self.counts.get(name, 0), 0)


class FleetSummary(Struct):
    """The file's content."""

    format_version: int
    refused: dict[str, int]
    poles: dict[str, PoleHealth]


def read_summary(path: Path) -> FleetSummary:
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):  # it is only a summary
        return msgspec.json.decode(path.read_bytes(), type=FleetSummary)
    return FleetSummary(format_version=1, refused={}, poles={})


class Fleet:
    def __init__(self, path: Path, now_s: float) -> None:
        self._path, self._started_s = path, now_s
        self._heard_s: dict[tuple[str, str], float] = {}  # by pole and daemon
        self._poles = read_summary(path).poles

    def heard(self, name: str, counts: dict[str, int], now_s: float, daemon: str = SEGMENTD) -> None:
        if not counts or daemon not in (SEGMENTD, DOORD):  # a doctor's probe says nothing of the daemons
            return
        self._heard_s[name, daemon] = now_s
        pole = self._poles.setdefault(name, PoleHealth())
        if daemon == DOORD:
            pole.door = counts
        else:
            pole.update(counts)

    def review(
        self, names: Iterable[str], refused: Mapping[str, int], now_s: float, granted: Container[str] = ()
    ) -> None:
        """Logs each change, and writes the state of every trusted pole."""
        self._poles = {name: self._poles.get(name, PoleHealth()) for name in sorted(names)}
        for name, pole in self._poles.items():
            pole.granted = name in granted
            door_silent = self._is_silent(name, DOORD, now_s)
            troubles = {
                "silent": self._is_silent(name, SEGMENTD, now_s),
                "falling_yield": pole.falling,
                "door_silent": pole.granted and door_silent,
                "no_panel": not door_silent and pole.door.get("panel_connected") == 0,
                "no_gallery": not door_silent and pole.door.get("gallery_usable") == 0,
            }
            flags = [flag for flag, present in troubles.items() if present]
            if flags != pole.flags:
                log.warning("pole %s: %s", name, ", ".join(flags) or "well again")
            pole.flags = flags
        summary = FleetSummary(format_version=1, refused=dict(refused), poles=self._poles)
        with suppress(OSError):
            replace_file(self._path, msgspec.json.format(msgspec.json.encode(summary), indent=1))

    def _is_silent(self, name: str, daemon: str, now_s: float) -> bool:
        return now_s - self._heard_s.get((name, daemon), self._started_s) > SILENT_S
