"""The lens paper's experiment, and the radial features beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import binomtest

from irispole.core.errors import UsageError
from irispole.core.geometry import Floats, Ints
from irispole.vision.fakes import LensCheck
from irispole.vision.lens.model import DESCRIPTORS, Descriptor, LensModel
from irispole.vision.stages import Analysis
from irispole.vision.stills import StillSegmenter
from irispole_models.data.lens_sets import TRANSPARENT, LensEntry, analysed
from irispole_models.train.lens.fit import Examples, Method, fit
from irispole_sim.evaluate.text import table

_PAPER_METHODS = [Method(d, c) for c in ("svm", "logistic") for d in ("run-length", "zernike")]
_RESAMPLES = 1000
_LOGIT = "logit"

Measure = Callable[[Analysis], Floats]


def features_of(descriptors: Iterable[str]) -> dict[str, Measure]:
    def measure(descriptor: Descriptor) -> Measure:
        return lambda eye: descriptor.compute(eye, descriptor.names)

    return {name: measure(DESCRIPTORS[name]) for name in descriptors}


def logit_of(check: LensCheck) -> dict[str, Measure]:
    return {_LOGIT: lambda eye: np.array([check.logit(eye)], float)}


@dataclass(frozen=True)
class Measured:
    """The features of the eyes that could be judged."""

    entries: Sequence[LensEntry]
    features: dict[str, Floats]

    @classmethod
    def of(
        cls,
        segmenter: StillSegmenter,
        entries: Sequence[LensEntry],
        measures: Mapping[str, Measure],
        skipped: Callable[[str], None],
    ) -> Measured:
        kept, rows = [], {name: list[Floats]() for name in measures}
        for entry, eye in analysed(segmenter, entries, skipped):
            values = {name: measure(eye) for name, measure in measures.items()}
            if all(np.isfinite(row).all() for row in values.values()):
                kept.append(entry)
                for name, row in values.items():
                    rows[name].append(row)
        if not kept:
            raise UsageError("none of the images shows an iris that can be judged")
        return cls(kept, {name: np.array(rows[name]) for name in rows})

    def where(self, wanted: Callable[[LensEntry], object]) -> Measured:
        rows = [row for row, entry in enumerate(self.entries) if wanted(entry)]
        return Measured(
            [self.entries[row] for row in rows], {name: all_[rows] for name, all_ in self.features.items()}
        )

    def examples(self, descriptor: str) -> Examples:
        textured, subjects = (
            np.array([e.textured for e in self.entries], bool),
            np.array([e.subject for e in self.entries]),
        )
        return Examples(self.features[descriptor], textured, subjects)

    def fit(self, method: Method, profile: str, seed: int) -> LensModel:
        return fit(
            method, self.where(lambda entry: not entry.held_out).examples(method.descriptor), profile, seed
        )

    def confusion(self) -> Confusion:
        """Of the check that was measured with `logit_of`."""
        examples = self.examples(_LOGIT)
        return Confusion.of(examples.textured, examples.features[:, 0] > 0, examples.subjects)

    def test(self, model: LensModel) -> Confusion:
        examples = self.where(lambda entry: entry.held_out).examples(model.descriptor)
        columns = [DESCRIPTORS[model.descriptor].names.index(name) for name in model.names]
        return Confusion.of(
            examples.textured, model.logits(examples.features[:, columns]) > 0, examples.subjects
        )


@dataclass(frozen=True)
class Confusion:
    by_subject: Ints  # a row each: TN, FP, FN, TP, where textured is positive

    @classmethod
    def of(cls, textured: Ints, called: Ints, subjects: Ints) -> Confusion:
        names, rows = np.unique(subjects, return_inverse=True)
        counts = np.zeros((len(names), 4), int)
        np.add.at(counts, (rows, 2 * textured + called), 1)
        return cls(counts)

    def measures(self) -> dict[str, float]:
        tn, fp, fn, tp = self.by_subject.sum(0).tolist()
        ratios = {
            "Accuracy": (tp + tn, tp + tn + fp + fn),
            "False alarm": (fp, fp + tn),
            "Precision": (tp, tp + fp),
            "Recall": (tp, tp + fn),
            "F1": (2 * tp, 2 * tp + fp + fn),
        }
        return {name: part / whole if whole else np.nan for name, (part, whole) in ratios.items()}

    def figures(self) -> dict[str, str]:
        tn, fp, fn, tp = self.by_subject.T
        return (
            {name: _percent(value) for name, value in self.measures().items()}
            | {"APCER": _rate(fn, fn + tp), "BPCER": _rate(fp, fp + tn)}
            | {"TP FN / FP TN": f"{tp.sum()} {fn.sum()} / {fp.sum()} {tn.sum()}"}
        )


def experiment(measured: Measured, profile: str, seed: int) -> Iterator[tuple[str, str]]:
    """Titles and tables, as each is ready."""
    papers = measured.where(lambda entry: entry.kind != TRANSPARENT)  # the paper leaves these out

    def run(method: Method) -> tuple[int, Confusion]:
        model = papers.fit(method, profile, seed)
        return len(model.names), papers.test(model)

    def name(method: Method) -> str:
        return f"{method.classifier}, {method.descriptor}"

    plain = {method: run(method) for method in _PAPER_METHODS}
    yield "Table 4: all features", table("Method", {name(m): c.figures() for m, (_, c) in plain.items()})
    chosen = {method: run(replace(method, selection="colony")) for method in _PAPER_METHODS}
    yield (
        "Table 5: ant colony selection",
        table("Method", {name(m): c.figures() for m, (_, c) in chosen.items()}),
    )
    changes = {}
    for method, (_, after) in chosen.items():
        before = plain[method][1].measures()
        changes[name(method)] = {
            k: _percent(v / before[k] - 1 if before[k] else np.nan) for k, v in after.measures().items()
        }
    yield "Table 6: relative change from selection", table("Method", changes)
    rivals = {}
    for method, colony in chosen.items():
        others = (
            run(replace(method, selection="random", count=colony[0])),
            run(replace(method, selection="l1")),
        )
        runs = zip(("All", "Ant colony", "Random", "L1"), (plain[method], colony, *others), strict=True)
        rivals[name(method)] = {
            title: f"{_percent(c.measures()['Accuracy'])} ({n})" for title, (n, c) in runs
        }
    yield "Accuracy (features kept) by way of selecting", table("Method", rivals)
    yield (
        "Radial features, with clear lenses as genuine",
        table("Families", default_rows(measured, profile, seed)),
    )


def default_rows(measured: Measured, profile: str, seed: int) -> dict[str, dict[str, str]]:
    """Trained on every family; then tested on each family by a model that never saw it."""
    method = Method()
    rows = {"all": measured.test(measured.fit(method, profile, seed)).figures()}
    families = sorted({entry.family for entry in measured.entries if entry.textured and entry.family})
    for family in families if len(families) > 1 else []:
        part = measured.where(partial(_leaves_out, family))
        confusion = part.test(part.fit(method, profile, seed))
        # One family is a small share of the test eyes, so plain accuracy would flatter it.
        balanced = (confusion.measures()["Recall"] + 1 - confusion.measures()["False alarm"]) / 2
        rows[f"{family} left out (balanced accuracy)"] = confusion.figures() | {
            "Accuracy": _percent(balanced)
        }
    return rows


def _leaves_out(family: str, entry: LensEntry) -> bool:
    """Keeps this family for testing alone, and the others for training alone."""
    return not entry.textured or (entry.family == family) == entry.held_out


def _percent(share: float) -> str:
    return "-" if np.isnan(share) else f"{share:.2%}"


def _rate(errors: Ints, totals: Ints) -> str:
    """With a 95% interval: the wider of Wilson's, and of resampling subjects, whose images err together."""
    if not totals.sum():
        return "-"
    draws = np.random.default_rng(0).integers(len(totals), size=(_RESAMPLES, len(totals)))
    low, high = np.percentile(errors[draws].sum(1) / totals[draws].sum(1).clip(1, None), [2.5, 97.5])
    wilson = binomtest(int(errors.sum()), int(totals.sum())).proportion_ci(method="wilson")
    low, high = min(low, wilson.low), max(high, wilson.high)
    return f"{errors.sum() / totals.sum():.1%} ({100 * low:.1f}-{100 * high:.1f})"
