"""Whether walkers are recognised among a site's people, and what fusing their frames and eyes gains."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irispole.core.values import LEFT, RIGHT, UNKNOWN, Pattern
from irispole.matching.code import Encoder
from irispole.matching.decision import MATCH, decide
from irispole.matching.fusion import fused
from irispole.matching.gallery import Gallery, Sample
from irispole_sim.evaluate.eyes import MeasuredEye
from irispole_sim.evaluate.text import percent

_IMAGES_AN_EYE = 2
_SIDES = {"L": LEFT, "R": RIGHT}


@dataclass(frozen=True)
class Walker:
    sources: set[str]  # the images that their eyes were made from
    frames: list[tuple[str, Pattern]]  # what was delivered, with its side, the best first


def identify_walkers(
    walkers: Sequence[Walker],
    stills: Sequence[MeasuredEye],
    crowd: Mapping[str, Sequence[Sample]],
    encoder: Encoder,
    false_accept_rate: float,
) -> dict[str, str]:
    """Each is enrolled from other images than those they walk with, beside the rest and the `crowd`."""
    subject_of = {str(still.entry.image.absolute()): still.entry.subject for still in stills}
    images: defaultdict[str, list[tuple[str, Sample]]] = defaultdict(list)
    for still in stills:
        if still.template:
            sample = Sample(_SIDES.get(still.entry.eye, UNKNOWN), still.template)
            images[still.entry.subject].append((str(still.entry.image.absolute()), sample))

    def enrolment(subject: str, left_out: set[str]) -> list[Sample]:
        by_side = defaultdict(list)
        for source, sample in images[subject]:
            if source not in left_out:
                by_side[sample.side].append(sample)
        return fused([sample for samples in by_side.values() for sample in samples[:_IMAGES_AN_EYE]])

    gallery = Gallery({**crowd, **{subject: enrolment(subject, set()) for subject in images}})
    counts, scores = Counter[str](), defaultdict[str, list[float]](list)
    for walker in walkers:
        subject = subject_of.get(min(walker.sources), "")
        if not (enrolled := enrolment(subject, walker.sources)):
            continue
        gallery.put(subject, enrolled)
        counts["walkers"] += 1
        samples = [Sample(side, encoder.encode(pattern)) for side, pattern in walker.frames]
        for way, shown in {"fused": samples, "single": samples[:1]}.items():
            found = decide(gallery, shown, false_accept_rate)
            counts[way] += found.person == subject
            counts["wrong"] += found.decision == MATCH and found.person != subject
            scores[way].append(found.score or 0)
    return {
        "People enrolled": f"{len(gallery):,}",
        "Walkers identified": percent(counts["fused"], counts["walkers"]),
        "... from their best frame alone": percent(counts["single"], counts["walkers"]),
        "... as someone else, either way": str(counts["wrong"]),
        "Median score, fused": _median(scores["fused"]),
        "... of the best frame alone": _median(scores["single"]),
    }


def _median(scores: list[float]) -> str:
    return f"{sorted(scores)[len(scores) // 2]:.0f}" if scores else "-"
