"""From an eye's best frames to a parcel for the spool."""

from __future__ import annotations

import hashlib
import secrets

from irispole.core import clock
from irispole.core.config import DeliverySettings
from irispole.core.values import Sighting
from irispole.delivery.spool import Parcel
from irispole.matching.passages import Selection
from irispole.protocol.sealed import DeliveredEye, DeliveredFrame, LensCheck, PrintCheck, seal
from irispole.results.fields import describe, iso_files, pattern_files
from irispole.vision.stages import Analysis


def parcel_of(selection: Selection, settings: DeliverySettings, matcher_key: bytes) -> Parcel:
    first = selection.best[0].sighting
    eye = DeliveredEye(
        id=secrets.token_hex(16),
        passage=passage_id(first.stream, first.passage),
        side=first.side,
        replayed=not first.live,
        lens=LensCheck(**vars(selection.verdicts.lens)),
        print=PrintCheck(**vars(selection.verdicts.print)),
        unchecked=selection.verdicts.unchecked,
        frames=[_frame(seen.sighting, seen.analysis, settings) for seen in selection.best],
    )
    captured_s = min(seen.sighting.captured_s for seen in selection.best)
    return Parcel(eye.id, clock.boot_id(), captured_s, matcher_key, seal(eye, matcher_key))


def passage_id(stream: str, passage: int) -> str:
    """Unique across poles, restarts and replays."""
    return hashlib.blake2b(f"{stream} {passage}".encode(), digest_size=16).hexdigest()


def _frame(sighting: Sighting, analysis: Analysis, settings: DeliverySettings) -> DeliveredFrame:
    fields = describe(analysis)
    patterns = pattern_files(analysis) if settings.patterns else {}
    return DeliveredFrame(
        frame=sighting.frame,
        iris=fields["iris"],
        pupil=fields["pupil"],
        quality=fields["quality"],
        images=iso_files(analysis, sighting.side, settings) | patterns,
    )
