"""How often the checks for fakes accuse each kind of live eye, and catch each kind of fake."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tqdm import tqdm

from irispole.core.errors import UsageError
from irispole.core.geometry import Gray
from irispole.core.values import PRINTED, TEXTURED
from irispole.sources.images import read_image
from irispole.vision.fakes import FakeCheck
from irispole.vision.stills import StillSegmenter
from irispole_models.data.eyes import EyeEntry
from irispole_models.data.lens_sets import COLORED, NORMAL, lens_of, medium_of
from irispole_sim.evaluate.text import percent
from irispole_sim.synth.hard_set import hard_variants

_LIVE = "live"


def fake_figures(
    segmenter: StillSegmenter, check: FakeCheck, entries: Sequence[EyeEntry], variants: int
) -> dict[str, dict[str, object]]:
    """A row for each kind of eye. Shares are of the images that gave a pattern."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    pictures = _pictures(segmenter, entries, variants)
    for rows, image in tqdm(pictures, unit="image", delay=1, leave=False, disable=None):
        eye = segmenter.analyse(image)
        found = ["images"]
        if eye and eye.pattern:
            verdicts = check.verdicts(eye)
            found += ["patterns", verdicts.lens.verdict, verdicts.print.verdict]
            found += ["refused"] if verdicts.refusal else []
        for row in rows:
            counts[row].update(found)
    return {
        row: {
            "No pattern": count["images"] - count["patterns"],
            "Textured": percent(count[TEXTURED], count["patterns"]),
            "Printed": percent(count[PRINTED], count["patterns"]),
            "Refused": percent(count["refused"], count["patterns"]),
        }
        for row, count in sorted(counts.items())
    }


def _pictures(
    segmenter: StillSegmenter, entries: Sequence[EyeEntry], variants: int
) -> Iterator[tuple[list[str], Gray]]:
    """Each with the rows that it counts in."""
    labelled = [(_rows(entry), entry) for entry in entries]
    for rows, entry in labelled:
        yield rows, read_image(entry.image)
    live = [entry for rows, entry in labelled if rows[0] == _LIVE]
    for variant in hard_variants(segmenter, live if variants else [], variants):
        yield ["made hard", *(f"made hard: {kind}" for kind in variant.kinds)], variant.image


def _rows(entry: EyeEntry) -> list[str]:
    if medium := medium_of(entry.columns):
        return ["print", f"print: {medium}"]
    lens, family = lens_of(entry.columns), entry.columns.get("family")
    if lens is None:
        raise UsageError(f"the lens of {entry.image} is not normal, transparent or colored")
    if lens == COLORED:
        return ["textured lens", f"textured lens: {family}"] if family else ["textured lens"]
    return [_LIVE] if lens == NORMAL else [_LIVE, f"{_LIVE}: clear lens"]
