"""Who has just had a card read, so that someone who lingers gets no second one."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import msgspec

from irispole.core.config import LONGEST_REPEAT_S
from irispole.core.files import replace_file


class _Seen(msgspec.Struct):
    stream: str
    passage: int
    at_s: float


class RecentReads:
    """Kept in the run folder, which is memory, so that it outlasts a restart of doord but not of the pole.

    The time runs from when the person was last seen: looking away for a moment begins a new passage.
    """

    def __init__(self, path: Path, repeat_s: float) -> None:
        self._path, self._repeat_s = path, repeat_s
        self._people: dict[str, _Seen] = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._people = msgspec.json.decode(path.read_bytes(), type=dict[str, _Seen])

    def claim(self, person: str, stream: str, passage: int, at_s: float) -> bool:
        """Before the read, so that a crash can lose one but never repeat it. False if it is a repeat."""
        last = self._people.get(person)
        repeat = last is not None and (
            (last.stream, last.passage) == (stream, passage) or abs(at_s - last.at_s) < self._repeat_s
        )
        self._people = {
            name: seen for name, seen in self._people.items() if at_s - seen.at_s < LONGEST_REPEAT_S
        }
        self._people[person] = _Seen(stream, passage, at_s)
        self._save()
        return not repeat

    def release(self, person: str) -> None:
        """The read did not go out, so they may try again at once."""
        del self._people[person]
        self._save()

    def still_there(self, stream: str, passage: int, at_s: float) -> None:
        for seen in self._people.values():
            if (seen.stream, seen.passage) == (stream, passage) and at_s > seen.at_s:
                seen.at_s = at_s
                self._save()

    def _save(self) -> None:
        replace_file(self._path, msgspec.json.encode(self._people))
