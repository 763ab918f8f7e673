"""From an eye's best frames, or an event, to a parcel for the spool."""

from __future__ import annotations

import hashlib
import secrets

from irispole.core import clock
from irispole.core.config import DeliverySettings
from irispole.delivery.spool import Parcel
from irispole.matching.fitness import unfit
from irispole.matching.passages import Seen, Selection
from irispole.protocol.sealed import (
    Content,
    DeliveredEye,
    DeliveredFrame,
    PrintCheck,
    SealedLensVerdict,
    seal,
)
from irispole.results.fields import describe, iso_files, pattern_files

_FOR_ENROLMENT = DeliverySettings(patterns=True, iso_cropped=True)  # the officer is shown the eyes
_MOST_ENROLLED_FRAMES = 4


def parcel_of(selection: Selection, settings: DeliverySettings, matcher_key: bytes) -> Parcel:
    frames = [_frame(seen, settings) for seen in selection.best]
    captured_s = min(seen.sighting.captured_s for seen in selection.best)
    return packed(_eye(selection, frames), captured_s, matcher_key)


def parcel_for_enrolment(selection: Selection, matcher_key: bytes) -> Parcel:
    chosen = selection.seen[:_MOST_ENROLLED_FRAMES]
    frames = [
        _frame(seen, _FOR_ENROLMENT, unfit(seen.analysis, seen.sighting.focus, enrolling=True))
        for seen in chosen
    ]
    captured_s = min(seen.sighting.captured_s for seen in chosen)
    return packed(_eye(selection, frames, for_enrolment=True), captured_s, matcher_key)


def packed(content: Content, captured_s: float, matcher_key: bytes) -> Parcel:
    return Parcel(content.id, clock.boot_id(), captured_s, matcher_key, seal(content, matcher_key))


def passage_id(stream: str, passage: int) -> str:
    """Unique across poles, restarts and replays."""
    return hashlib.blake2b(f"{stream} {passage}".encode(), digest_size=16).hexdigest()


def _eye(selection: Selection, frames: list[DeliveredFrame], for_enrolment: bool = False) -> DeliveredEye:
    first = selection.best[0].sighting
    return DeliveredEye(
        id=secrets.token_hex(16),
        passage=passage_id(first.stream, first.passage),
        side=first.side,
        replayed=not first.live,
        lens=SealedLensVerdict(**vars(selection.verdicts.lens)),
        print=PrintCheck(**vars(selection.verdicts.print)),
        unchecked=selection.verdicts.unchecked,
        frames=frames,
        for_enrolment=for_enrolment,
    )


def _frame(seen: Seen, settings: DeliverySettings, why_unfit: str | None = None) -> DeliveredFrame:
    fields = describe(seen.analysis)
    patterns = pattern_files(seen.analysis) if settings.patterns else {}
    return DeliveredFrame(
        frame=seen.sighting.frame,
        iris=fields["iris"],
        pupil=fields["pupil"],
        quality=fields["quality"],
        images=iso_files(seen.analysis, seen.sighting.side, settings) | patterns,
        unfit=why_unfit,
    )
