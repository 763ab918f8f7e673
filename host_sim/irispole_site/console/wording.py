"""How the console words what the site stores."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from irispole.operate.page import data_uri
from irispole.sources.images import jpeg
from irispole_site.examiner import Capture
from irispole_site.fleet import Pole
from irispole_site.log import DECISION, Event, now
from irispole_site.reasons import explain

_RECENT_S = 60
_JPEG_QUALITY = 88
_DECISIONS = {"match": "Recognised", "unknown": "Stranger", "refused": "Refused"}
_TONES = {"match": "good", "enrolled": "good", "unknown": "warn", "refused": "bad"}
_REASONS = {
    "textured": "Textured contact lens",
    "printed": "A print or a screen",
    "unchecked": "Could not be checked for a fake",
    "several_people": "The eyes of more than one person",
    "replayed": "From a recording",
    "stale": "Too late for the door",
}
_FLAGS = {
    "silent": "Silent: check its power and its network",
    "falling_yield": "Captures fewer people than usual: check its window, light and aim",
}
_COUNTS = {
    "people_delivered": "People captured",
    "deliveries_lost": "Messages lost",
    "spool_depth": "Messages waiting",
}


class EyeCard(NamedTuple):
    source: str
    side: str
    picture: str | None
    advice: str | None  # None if it is good


def eye_cards(captures: Sequence[Capture]) -> list[EyeCard]:
    """Each eye of a source once: its first frame is its best."""
    firsts: dict[tuple[str, str, str | None], Capture] = {}
    for capture in captures:
        firsts.setdefault((capture.source, capture.side, capture.refusal), capture)
    return [
        EyeCard(
            each.source,
            each.side,
            None if each.picture is None else data_uri(jpeg(each.picture, _JPEG_QUALITY)),
            each.refusal and sentence(explain(each.refusal, each.detail)),
        )
        for each in firsts.values()
    ]


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def label(word: str) -> str:
    return word[:1].upper() + word[1:].replace("_", " ")


def headline(event: Event) -> str:
    if event.kind == DECISION:
        return _DECISIONS.get(event.outcome or "", label(event.outcome or DECISION))
    if event.outcome in ("enrolled", "removed", "added", "changed") and event.person:
        return label(event.outcome)
    return label(f"{event.kind} {event.outcome or ''}".strip())


def tone(event: Event) -> str:
    return _TONES.get(event.outcome or "", "weak")


def reason(event: Event) -> str:
    text = event.reason or ""
    if event.kind != DECISION:
        return text
    text = _REASONS.get(text, label(text))
    return f"No card sent. {text}" if text and event.outcome == "match" else text


def flag(name: str) -> str:
    return _FLAGS.get(name, label(name))


def pole_facts(pole: Pole) -> list[tuple[str, str]]:
    """Its counts are since it last started."""
    return [(_COUNTS.get(name, label(name)), f"{value:,}") for name, value in pole.counts.items()]


def moment(time: datetime) -> str:
    """In the site's own time zone."""
    local, today = time.astimezone(), now().astimezone().date()
    return local.strftime("%H:%M:%S" if local.date() == today else "%Y-%m-%d %H:%M")


def is_recent(time: datetime) -> bool:
    return (now() - time).total_seconds() < _RECENT_S
