"""A gallery made from a suite's own walkers, so that a run has both matches and strangers to decide on."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from irispole.matching.code import Encoder
from irispole.matching.fusion import fused
from irispole.matching.gallery import Sample
from irispole.protocol.gallery import Whole
from irispole.results.reader import Results
from irispole_site.galleries import entry_of
from irispole_site.people import Enrolled, pattern_from_png


def every_other_passage(replay: Path, encoder: Encoder) -> Whole:
    samples: defaultdict[int, list[Sample]] = defaultdict(list)
    for eye in Results(replay).eyes():
        files = [(replay / name).read_bytes() for name in (eye.pattern, eye.pattern_mask) if name]
        if files and (pattern := pattern_from_png(*files)):
            samples[eye.passage].append(Sample(eye.side, encoder.encode(pattern)))
    entries = [entry_of(f"walker {passage}", Enrolled(None, fused(samples[passage]))) for passage in samples]
    return Whole(encoder.name, entries[::2])
