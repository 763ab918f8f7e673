"""Enrols a person from examined eyes, unless that would give an eye two owners or a person three eyes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from irispole.matching.decision import REFUSED, decide
from irispole.matching.gallery import Gallery
from irispole_site.agreement import Eye, reconcile, surely_alike
from irispole_site.examiner import Capture
from irispole_site.log import ENROLMENT, Event, Log
from irispole_site.people import Iris, People
from irispole_site.roster import Details, name_eyes


@dataclass(frozen=True)
class Outcome:
    accepted: list[Capture]  # if there is none, nothing was changed
    refused: list[Capture]
    eyes: list[list[Iris]]  # all that the person now has

    @property
    def summary(self) -> str:
        """Such as "both eyes, 4 samples"."""
        samples = sum(map(len, self.eyes))
        return f"{name_eyes([eye[0].side for eye in self.eyes])}, {samples} sample{'s' * (samples != 1)}"


class Enroller:
    """Keeps the gallery in memory from one person to the next. Use it from one thread at a time."""

    def __init__(self, people: People, log: Log, false_accept_rate: float) -> None:
        self._people, self._log, self._false_accept_rate = people, log, false_accept_rate
        self._gallery, self._revision = Gallery(), 0

    def enrol(self, details: Details, captures: Sequence[Capture], by: str, afresh: bool = False) -> Outcome:
        """Adds to the irises that the person has or, `afresh`, replaces them."""
        while True:  # until nobody else has changed the store between the checks and the write
            self._revision = self._people.update(self._gallery, self._revision)
            outcome = self._sort_out(details.person, captures, afresh)
            reasons = sorted({f"{each.refusal} {each.detail}".strip() for each in outcome.refused})
            refusals = f"refused: {', '.join(reasons)}" if reasons else ""
            if not outcome.accepted:
                self._log.add([_event(details, "refused", ", ".join(reasons), by)])
                return outcome
            event = _event(details, "enrolled", "; ".join(filter(None, [outcome.summary, refusals])), by)
            if self._people.put(details, outcome.eyes, event, self._revision):
                return outcome

    def _sort_out(self, person: str, captures: Sequence[Capture], afresh: bool) -> Outcome:
        usable = [capture for capture in captures if capture.iris]
        refused = [capture for capture in captures if not capture.iris]
        owners = self._other_owners(person, usable)
        taken = [capture for capture in usable if capture.source in owners]
        refused += [capture.refused("already_enrolled", owners[capture.source]) for capture in taken]
        unclaimed = [capture for capture in usable if capture.source not in owners]
        enrolled = [] if afresh else self._people.irises(person)
        eyes, outvoted = reconcile(surely_alike(enrolled, unclaimed))
        refused += [capture.refused("disagrees") for eye in outvoted for capture in eye.offered]
        return Outcome([each for eye in eyes for each in eye.offered], refused, [eye.kept() for eye in eyes])

    def _other_owners(self, person: str, usable: Sequence[Capture]) -> dict[str, str]:
        """By source: if one eye of a face is someone else's, so is the other."""
        owners: dict[str, str] = {}
        for eye in surely_alike([], usable):
            if (owner := self._owner(eye)) and owner != person:
                owners |= {capture.source: owner for capture in eye.offered}
        return owners

    def _owner(self, eye: Eye) -> str | None:
        found = decide(self._gallery, [iris.sample for iris in eye.kept()], self._false_accept_rate)
        return "more than one person" if found.decision == REFUSED else found.person


def _event(details: Details, outcome: str, reason: str, by: str) -> Event:
    return Event(ENROLMENT, person=details.person, outcome=outcome, reason=reason, by=by)
