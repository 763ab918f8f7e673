"""Joins the passages of one person, so that a dataset never tests on someone whom it trained on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from irispole.matching.decision import MATCH, UNKNOWN, decide
from irispole.matching.fusion import fused
from irispole.matching.gallery import Gallery, Sample

# Looser than a door's: a wrong join only moves a stranger to the same split, but a missed one leaks.
_FALSE_JOIN_RATE = 1e-4
_MOST_SAMPLES = 6  # of a subject: both eyes, and looks too poor to be fused with either


def subjects_of(passages: Mapping[str, Sequence[Sample]]) -> dict[str, str]:
    """For each passage, the first passage of the same person."""
    gallery, samples_of = Gallery(), dict[str, list[Sample]]()
    subjects: dict[str, str] = {}
    for passage, looks in passages.items():
        samples = fused(looks)
        known = _matches(gallery, samples_of, samples)
        subject = subjects[passage] = known[0] if known else passage
        if known[1:]:  # this passage links subjects that were too unlike, such as one eye each
            subjects = {each: subject if old in known else old for each, old in subjects.items()}
        for old in known:
            samples += samples_of[old]
            gallery.remove(old)
        for old in known[1:]:
            del samples_of[old]
        samples_of[subject] = fused(samples)[:_MOST_SAMPLES]
        gallery.put(subject, samples_of[subject])
    return subjects


def _matches(
    gallery: Gallery, samples_of: Mapping[str, list[Sample]], samples: Sequence[Sample]
) -> list[str]:
    """Oldest first."""
    decision = decide(gallery, samples, _FALSE_JOIN_RATE)
    if decision.person is not None:
        return [decision.person]
    if decision.decision == UNKNOWN or not samples:
        return []
    # A door refuses when several people match, and does not say which.
    likely, rate = gallery.search([sample.template for sample in samples]), _FALSE_JOIN_RATE / len(gallery)
    alone = (
        (subject, Gallery({subject: samples_of[subject]})) for subject in samples_of if subject in likely
    )
    return [subject for subject, one in alone if decide(one, samples, rate).decision == MATCH]
