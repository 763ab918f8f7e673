"""One decision for each person who passes, made as soon as it is sure. It goes by frames, and does no I/O."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from irispole.core.values import LEFT, RIGHT
from irispole.door.looks import Look, Progress
from irispole.matching.decision import MATCH, REFUSED, UNKNOWN, Decision
from irispole.matching.gallery import Sample
from irispole.matching.template import Template

Search = Callable[[Sequence[Sample], float], Decision]  # at a false-accept rate

_MOST_SEARCHES = 4
_MOST_SAMPLES = 32
_REMEMBERED_PASSAGES = 256


@dataclass(frozen=True)
class Decided:
    stream: str
    look: Look  # the person's latest
    decision: Decision
    checked: bool  # every eye that was searched with was found clear of fakes


@dataclass
class _Passer:
    latest: Look
    samples: list[Sample] = field(default_factory=list)
    unsearched_sides: set[str] = field(default_factory=set)
    searches: int = 0
    checked: bool = True
    decided: bool = False
    decision: Decision = Decision(REFUSED, reason="no_usable_eye")  # noqa: RUF009 (a tuple)


class Passers:
    """A match or a refusal is final at once. Someone unknown may yet give a better look, until they leave.

    Each search for one person has half of the false-accept rate that is left, so lingering buys no odds.
    Whoever was neither matched nor a fake may step out of the focus and try again.
    """

    def __init__(self, search: Search, false_accept_rate: float, patience_frames: int) -> None:
        self._search, self._false_accept_rate = search, false_accept_rate
        self._patience_frames = patience_frames
        self._stream = ""
        self._present: dict[int, _Passer] = {}  # by passage
        self._closed: deque[int] = deque(maxlen=_REMEMBERED_PASSAGES)

    def advance(self, progress: Progress) -> Iterator[Decided]:
        if progress.stream != self._stream:
            yield from self.finish()
            self._stream = progress.stream
            self._closed.clear()
        for look in progress.looks:
            if look.passage not in self._closed:
                passer = self._present.setdefault(look.passage, _Passer(look))
                passer.latest = max(passer.latest, look, key=lambda each: each.frame)
                if not passer.decided and self._take(passer, look):
                    yield self._decide(passer)
        for passage, passer in list(self._present.items()):
            if passage in progress.pending:  # the other eye may be a fake, or the better of the two
                continue
            if not passer.decided and passer.unsearched_sides and self._search_for(passer):
                yield self._decide(passer)
            if progress.frame - passer.latest.frame > self._patience_frames:
                yield from self._leave(passage)

    def finish(self) -> Iterator[Decided]:
        """Whoever is left has gone."""
        for passage in list(self._present):
            yield from self._leave(passage)

    def _take(self, passer: _Passer, look: Look) -> bool:
        """True if that settles it."""
        if look.fake:
            passer.decision = Decision(REFUSED, reason=look.fake)
            self._closed.append(look.passage)
            return True
        if look.templates:
            passer.samples += [Sample(look.side, Template.from_bytes(packed)) for packed in look.templates]
            del passer.samples[:-_MOST_SAMPLES]
            passer.unsearched_sides.add(look.side)
            passer.checked &= look.checked
        elif look.unfit and not passer.searches:
            passer.decision = Decision(REFUSED, reason=look.unfit)
        return passer.unsearched_sides >= {LEFT, RIGHT} and self._search_for(passer)

    def _search_for(self, passer: _Passer) -> bool:
        """True if that settles it."""
        passer.searches += 1
        passer.unsearched_sides.clear()
        passer.decision = self._search(passer.samples, self._false_accept_rate / 2**passer.searches)
        if passer.decision.decision == MATCH:
            self._closed.append(passer.latest.passage)
        return passer.decision.decision != UNKNOWN or passer.searches == _MOST_SEARCHES

    def _decide(self, passer: _Passer) -> Decided:
        passer.decided, passer.samples = True, []
        return Decided(self._stream, passer.latest, passer.decision, passer.checked)

    def _leave(self, passage: int) -> Iterator[Decided]:
        passer = self._present.pop(passage)
        if not passer.decided:
            yield self._decide(passer)
