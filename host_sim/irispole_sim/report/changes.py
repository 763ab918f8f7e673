"""A comparison summed up for people: what was changed, and what that did to each person's eyes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from irispole.commands.common import counted
from irispole.operate.page import eye_name, worded
from irispole.results.reader import Summary
from irispole_sim.hil.differences import Comparison, delivery_differences
from irispole_sim.report import words
from irispole_sim.report.episodes import FAKES
from irispole_sim.report.pairing import Pair, PassageEye

LOST, GAINED, JUDGED, CHANGED, SAME = OUTCOMES = "lost", "gained", "judged otherwise", "changed", "the same"
_DIGEST_CHARACTERS = 8
_OF_THE_PASSAGE = {"passage", *FAKES}  # fields of a frame's line that depend on its other frames


class Cause(NamedTuple):
    """A setting or a model that was not the same."""

    name: str
    a: str
    b: str


def causes(a: Summary, b: Summary) -> list[Cause]:
    """What a replay did not record is left out."""
    ours, theirs = _conditions(a), _conditions(b)
    return [
        Cause(name, ours[name], theirs[name]) for name in ours if theirs.get(name, ours[name]) != ours[name]
    ]


def _conditions(summary: Summary) -> dict[str, str]:
    conditions = {"profile": summary.profile}
    if summary.settings is not None:
        conditions["--realtime"] = _shown(summary.realtime)
        conditions |= {name: _shown(value) for name, value in _flat(summary.settings)}
    return conditions | {
        f"{name} model": digest[:_DIGEST_CHARACTERS] for name, digest in summary.models.items()
    }


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value) or "not set"


def input_differences(found: Comparison) -> list[str]:
    """Paths say nothing, since a recording may be moved or made compact."""
    a, b, notes = found.a.frames, found.b.frames, []
    for letter, own, other in (("A", a, b), ("B", b, a)):
        if only := len(own.keys() - other.keys()):
            notes.append(f"{counted(only, 'frame')} only in {letter}")
    both = [(a[place], b[place]) for place in a.keys() & b.keys()]
    known = [(x, y) for x, y in both if None not in (x.thumbnail_crc32, y.thumbnail_crc32)]
    if unlike := sum(x.thumbnail_crc32 != y.thumbnail_crc32 for x, y in known):
        notes.append(f"{counted(unlike, 'frame')} with other pixels")
    if unread := sum((x.lost == "unreadable") != (y.lost == "unreadable") for x, y in both):
        notes.append(f"{counted(unread, 'frame')} unreadable in only one")
    if late := sum(abs(x.time_s - y.time_s) > 0.001 for x, y in both if not (x.lost or y.lost)):
        notes.append(f"{counted(late, 'frame')} with another time")
    return notes


@dataclass(frozen=True)
class EyeChange:
    pair: Pair
    title: str
    outcome: str  # one of OUTCOMES
    notes: list[str]  # from A to B


def eye_changes(found: Comparison) -> list[EyeChange]:
    """One for each eye of each person, the weightiest outcomes first."""
    names = words.short_names(found.a.summary.recordings) | words.short_names(found.b.summary.recordings)
    named = len(found.a.summary.recordings) > 1
    remeasured: defaultdict[tuple[int, str], int] = defaultdict(int)
    for mismatch in found.eyes:
        fields = {difference.field.partition(".")[0] for difference in mismatch.differences}
        if mismatch.a and mismatch.b and fields - _OF_THE_PASSAGE:
            remeasured[mismatch.a.passage, mismatch.a.side] += 1
    changes = []
    for pair in found.pairs:
        episode = pair.either.episode
        title = f"Passage {episode.passage}{'' if pair.a else ' of B'}, {eye_name(pair.either.name).lower()}"
        title = f"{names[episode.reading.source]}: {title}" if named else title
        frames = remeasured[episode.passage or 0, pair.either.name] if pair.a else 0
        changes.append(EyeChange(pair, title, *_outcome(found, pair, frames)))
    return sorted(changes, key=lambda change: OUTCOMES.index(change.outcome))


def tally(changes: list[EyeChange]) -> Counter[str]:
    return Counter(change.outcome for change in changes)


def _outcome(found: Comparison, pair: Pair, remeasured_frames: int) -> tuple[str, list[str]]:
    a, b = pair.a, pair.b
    in_a, in_b = (bool(each and each.side.qualities) for each in (a, b))
    if in_a != in_b:
        letter, without, summary = ("B", b, found.b.summary) if in_a else ("A", a, found.a.summary)
        return LOST if in_a else GAINED, [f"No pattern in {letter}: {_why_not(without, summary)}"]
    if not (a and b):
        return CHANGED, [f"Followed only in {'A' if a else 'B'}, and gave no pattern"]
    verdicts = [
        f"{ours} → {theirs}"
        for ours, theirs in zip(_verdicts(a), _verdicts(b), strict=True)
        if ours != theirs
    ]
    notes = list(_measures(a, b, remeasured_frames))
    return JUDGED if verdicts else CHANGED if notes else SAME, verdicts + notes


def _why_not(followed: PassageEye | None, summary: Summary) -> str:
    if followed is None:
        return "the eye was never found there"
    side, limit = followed.side, summary.focus_limit
    cause = words.account(followed.episode, side, limit).cause
    peak = side.glimpses[side.sharpest_frame]
    if limit is not None and peak.rejected and cause == worded(peak.rejected):
        return f"its best focus, {peak.focus:.3g}, is under the limit of {limit:g}"
    return cause


def _verdicts(followed: PassageEye) -> list[str]:
    said = []
    for check, fake in FAKES.items():
        verdicts, noun = followed.side.verdicts(check), words.FAKE_WORDS[fake]
        said.append(
            noun if fake in verdicts else f"no {noun}" if "clear" in verdicts else f"{check} not checked"
        )
    decision = followed.episode.decision
    return [*said, words.decided(decision) if decision else "no decision"]


def _measures(a: PassageEye, b: PassageEye, remeasured_frames: int) -> Iterator[str]:
    if a.name != b.name:
        yield f"side {a.name} → {b.name}"
    if len(a.side.qualities) != len(b.side.qualities):
        yield f"{len(a.side.qualities)} → {counted(len(b.side.qualities), 'pattern')}"
    elif a.side.qualities.keys() != b.side.qualities.keys():
        yield "patterns from other frames"
    differing = {difference.field for difference in delivery_differences(a.side, b.side)}
    for check in FAKES:
        if f"delivery {check}.score" in differing:
            scores = (getattr(each.side.deliveries[-1], check).score for each in (a, b))
            yield f"{check} score " + " → ".join("none" if x is None else f"{x:.2f}" for x in scores)
    if "delivery best_frames" in differing:
        ours, theirs = (", ".join(map(str, each.side.best_frames)) for each in (a, b))
        yield f"best frames {ours} → {theirs}"
    if remeasured_frames:
        yield f"measured differently in {counted(remeasured_frames, 'frame')}"
