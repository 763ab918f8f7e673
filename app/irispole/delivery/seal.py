"""The pole's sink: seals each eye's best frames to the matcher, and spools them for the courier."""

from __future__ import annotations

import hashlib
import secrets

from nacl.public import PublicKey, SealedBox

from irispole.core import clock
from irispole.core.config import DeliverySettings
from irispole.core.values import LIVE
from irispole.delivery.spool import Parcel
from irispole.protocol import wire
from irispole.results.fields import describe
from irispole.sources.images import png
from irispole.vision.passages import Selection

_RUN = secrets.token_bytes(16)  # tells one replay of a recording from the next


def parcel_of(selection: Selection, settings: DeliverySettings, matcher_key: bytes) -> Parcel:
    """Only the matcher's secret key opens it, and the pole has none that does."""
    kinds = [kind for kind in ("iso_cropped", "iso_vga") if getattr(settings, kind)]
    frames = []
    for sighting, analysis in selection.best:
        fields, images = describe(analysis, kinds)
        wanted = kinds + ["pattern", "pattern_mask"] * settings.patterns
        frames.append(
            {"frame": sighting.frame, **fields, "images": {kind: png(images[kind]) for kind in wanted}}
        )
    sighting, id_ = selection.best[0][0], secrets.token_hex(16)
    live = sighting.source.startswith(LIVE)
    passage = f"{sighting.source} {sighting.passage}".encode(errors="replace")
    content = wire.encode(
        "eye",
        id=id_,
        passage=hashlib.blake2b(passage, digest_size=16, key=b"" if live else _RUN).hexdigest(),
        side=sighting.side,
        replayed=not live,
        lens=vars(selection.lens),
        frames=frames,
    )
    captured_s = min(sighting.captured_s for sighting, _ in selection.best)
    return Parcel(
        id_, clock.boot_id(), captured_s, matcher_key, SealedBox(PublicKey(matcher_key)).encrypt(content)
    )
