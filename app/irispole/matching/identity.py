"""Says whose eye each sighting is. The tracker goes by where faces are, and the irises have the last word.

Someone who steps into another's place continues that track, and someone hidden for a moment may start a
new one. So an eye that surely matches one seen just before is that eye, whatever its track. One that does
not is taken on trust only while its track has been in sight without a break, and no iris contradicts it.
Two eyes are one person's only if they have been seen in one frame, as one face.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from irispole.core.values import LEFT, RIGHT, UNKNOWN, Sighting
from irispole.matching.comparison import different_eyes, same_eye
from irispole.matching.template import Template

_LONGEST_STEP_FRAMES = 2  # between sightings; a longer one is a break
_REJOINING_S = 0.25  # after this, the same iris on another track is another passage
_REMEMBERED_PEOPLE, _REMEMBERED_TRACKS = 64, 1024


@dataclass(frozen=True)
class Witness:
    """A frame that is good enough to tell people apart by."""

    template: Template
    quality: float


Testimony = tuple[Sighting, Witness | None]


@dataclass(eq=False)
class KnownEye:
    passage: int
    side: str  # an unknown one is filled in if the same iris is later seen beside its fellow
    witness: Witness | None = None  # the best so far


@dataclass(eq=False)
class _Person:
    passage: int
    last: Sighting
    eyes: dict[str, KnownEye] = field(default_factory=dict)  # by side
    vouched: bool = True  # there has been no break since an iris last showed that it is still them

    @property
    def templates(self) -> dict[str, Template]:
        return {side: eye.witness.template for side, eye in self.eyes.items() if eye.witness}

    def recognise(self, side: str, template: Template) -> KnownEye | None:
        for known_side, known in self.templates.items():
            if (known_side == side or UNKNOWN in (known_side, side)) and same_eye(template, known):
                return self.eyes[known_side]
        return None

    def could_own(self, templates: dict[str, Template], beside_own_eye: bool) -> bool:
        """Whether these eyes, which matched none of theirs, may be taken on trust."""
        own = self.templates
        if not (templates and own):
            return True
        linked = beside_own_eye or any(side in own for side in templates)
        return (
            linked and self.vouched and not _contradicts(templates, own) and not _contradicts(own, templates)
        )

    def take(self, look: Testimony, recognised: KnownEye | None) -> KnownEye:
        self.last, witness = look
        side = self.last.side
        if recognised and recognised.side == UNKNOWN and side not in self.eyes:
            recognised.side, self.eyes[side] = side, self.eyes.pop(UNKNOWN)
        eye = recognised or self.eyes.setdefault(side, KnownEye(self.passage, side))
        if witness and not eye.witness and not self.templates:
            self.vouched = True  # there was nobody yet to be mistaken for
        if witness and (not eye.witness or witness.quality > eye.witness.quality):
            eye.witness = witness
        return eye


class _Match(NamedTuple):
    person: _Person
    eye: KnownEye


class Identifier:
    """Passages keep their tracks' numbers. Those that are split off a track count down from -1."""

    def __init__(self) -> None:
        self._people: deque[_Person] = deque(maxlen=_REMEMBERED_PEOPLE)  # the last seen first
        self._used_tracks: deque[tuple[str, int]] = deque(maxlen=_REMEMBERED_TRACKS)
        self._split_passages = itertools.count(-1, -1)

    def identify(self, face: Sequence[Testimony]) -> list[KnownEye]:
        """Given the eyes of one track in one frame, with frames in order."""
        now = face[0][0]
        current = next((person for person in self._people if _same_track(person.last, now)), None)
        if current and now.frame - current.last.frame > _LONGEST_STEP_FRAMES:
            current.vouched = False
        matches = [self._recognise(look) for look in face]
        if len(face) == 2 and matches[0] and matches[1]:
            matches[0], matches[1] = self._joined(face, matches[0], matches[1])
        for person, _ in filter(None, matches):
            person.vouched, current = True, person
        unmatched = [look for look, match in zip(face, matches, strict=True) if not match]
        templates = {sighting.side: witness.template for sighting, witness in unmatched if witness}
        if current is None or not current.could_own(templates, beside_own_eye=any(matches)):
            current = _Person(self._new_passage(now), now)
        eyes = []
        for look, match in zip(face, matches, strict=True):
            person, recognised = match or (current, None)
            eyes.append(person.take(look, recognised))
            self._remember(person)
        return eyes

    def _joined(self, face: Sequence[Testimony], first: _Match, second: _Match) -> tuple[_Match, _Match]:
        """Two eyes that were each seen alone, and are now one face, become one person."""
        if first.person is second.person or len(first.person.eyes) > 1 or len(second.person.eyes) > 1:
            return first, second
        track = face[0][0].passage
        kept, gone = sorted((first.person, second.person), key=lambda person: person.passage != track)
        kept.eyes = {}
        for (sighting, _), (_, eye) in zip(face, (first, second), strict=True):
            eye.passage, eye.side, kept.eyes[sighting.side] = kept.passage, sighting.side, eye
        self._people.remove(gone)
        return _Match(kept, first.eye), _Match(kept, second.eye)

    def _recognise(self, look: Testimony) -> _Match | None:
        sighting, witness = look
        for person in self._candidates(sighting):
            if witness and (eye := person.recognise(sighting.side, witness.template)):
                return _Match(person, eye)
        return None

    def _candidates(self, now: Sighting) -> Iterator[_Person]:
        """The likeliest first."""
        yield from (person for person in self._people if _same_track(person.last, now))
        for person in self._people:
            just_now = person.last.stream == now.stream and now.time_s - person.last.time_s <= _REJOINING_S
            if just_now and not _same_track(person.last, now):
                yield person

    def _new_passage(self, now: Sighting) -> int:
        track = now.stream, now.passage
        if track in self._used_tracks:
            return next(self._split_passages)
        self._used_tracks.append(track)
        return now.passage

    def _remember(self, person: _Person) -> None:
        if person in self._people:
            self._people.remove(person)
        self._people.appendleft(person)


def _same_track(a: Sighting, b: Sighting) -> bool:
    return (a.stream, a.passage) == (b.stream, b.passage)


def _contradicts(eyes: dict[str, Template], face: dict[str, Template]) -> bool:
    """Whether one of these eyes would have to be in that face, and surely is not. Both are by side."""
    for side, template in eyes.items():
        sides = (LEFT, RIGHT) if side == UNKNOWN and UNKNOWN not in face else (side,)
        if all(each in face and different_eyes(template, face[each]) for each in sides):
            return True
    return False
