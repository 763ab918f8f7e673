"""How the console words what the site stores."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from irispole.operate.page import data_uri
from irispole.sources.images import jpeg
from irispole_site.examiner import Capture
from irispole_site.fleet import PoleHealth
from irispole_site.log import DECISION, Event, now
from irispole_site.reasons import explain

_RECENT_S = 60
_JPEG_QUALITY = 88
_DECISIONS = {"match": "Recognised", "unknown": "Stranger", "refused": "Refused"}
_TONES = {"match": "good", "enrolled": "good", "unknown": "warn", "refused": "bad"}
_REASONS = {
    "card_shared": "Someone else has the same card",
    "card_too_large": "Their card does not fit this pole's format",
    "gallery_too_old": "The pole's list of people is too old",
    "no_card": "They have no card",
    "no_gallery": "The pole has no list of people",
    "no_panel": "The panel was not connected",
    "occluded": "Eyes too covered",
    "other_encoder": "The pole and the site have different encoders",
    "printed": "A print or a screen",
    "repeat": "It had just been sent",
    "replayed": "From a recording",
    "several_people": "The eyes of more than one person",
    "stale": "Too late for the door",
    "textured": "Textured contact lens",
    "unchecked": "Not checked for a fake",
}
_FLAGS = {
    "door_silent": "It is not deciding, so nobody gets in: check its doord",
    "falling_yield": "It captures fewer people than usual: check its window, light and aim",
    "no_gallery": "It has no usable list of people, so nobody gets in: check its grant",
    "no_panel": "The door's panel does not answer: check its wiring and its key",
    "silent": "It is silent: check its power and its network",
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
    card_withheld = event.kind == DECISION and event.outcome == "match" and event.reason
    return "warn" if card_withheld else _TONES.get(event.outcome or "", "weak")


def reason(event: Event) -> str:
    if event.kind != DECISION or not event.reason:
        return event.reason or ""
    causes = [_REASONS.get(word, label(word)) for word in event.reason.split(", ")]
    return ". ".join(["No card sent", *causes] if event.outcome == "match" else causes)


def flag(name: str) -> str:
    return _FLAGS.get(name, label(name))


def pole_facts(pole: PoleHealth) -> dict[str, str]:
    """Its counts are since it last started."""

    def total(name: str) -> str:
        return f"{pole.counts.get(name, 0) + pole.door.get(name, 0):,}"

    facts = {"Job": "Decides" if pole.granted else "Delivers eyes"}
    if pole.granted and pole.door and "door_silent" not in pole.flags:
        facts["Panel"] = "Connected" if pole.door.get("panel_connected") else "Not connected"
        facts["People it knows"] = total("gallery_people")
    if pole.counts:
        facts["People captured"] = f"{total('people_delivered')} of {total('people_seen')}"
        facts["Waiting to be sent"] = total("spool_depth")
        facts["Lost"] = total("deliveries_lost")
    return facts


def moment(time: datetime) -> str:
    """In the site's own time zone."""
    local, today = time.astimezone(), now().astimezone().date()
    return local.strftime("%H:%M:%S" if local.date() == today else "%Y-%m-%d %H:%M")


def is_recent(time: datetime) -> bool:
    return (now() - time).total_seconds() < _RECENT_S
