"""Ant colony feature selection (the lens paper's Algorithm 3).

The paper gives the parameters and the deposit Q/E, but not how an ant chooses, the heuristic or the
cost E. Those follow the Max-Min Ant System: an ant takes features with odds
pheromone**alpha * heuristic**beta, and only the best subset so far deposits. Costs differ too little
between ants for a deposit from each to steer the colony.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import sklearn
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from irispole.core.errors import UsageError
from irispole.core.geometry import Floats, Ints

Subset = tuple[int, ...]  # columns, ascending

_FLOOR = 0.3  # all abandoned features together keep this share of a chosen one's pheromone


@dataclass(frozen=True)
class Colony:
    ants: int = 20  # the paper tries 10 and 20
    iterations: int = 50  # 50 and 100
    alpha: float = 1.0  # 1 and 2
    beta: float = 2.0  # 2, 3 and 5
    deposit: float = 1.0  # Q
    evaporation: float = 0.5  # it says only "between 0 and 1"
    # Ours:
    folds: int = 5
    size_penalty: float = 0.02  # the error that keeping every feature is worth; it also keeps E above 0


@dataclass(frozen=True)
class FeatureChoice:
    columns: Subset
    costs: tuple[float, ...]  # the best after each iteration. FeatureChoice flatters it: report a test set's.


def select_features(
    features: Floats,
    textured: Ints,
    subjects: Ints,
    classifier: sklearn.base.BaseEstimator,
    rng: np.random.Generator,
    colony: Colony = Colony(),
) -> FeatureChoice:
    """The columns of `features` that serve `classifier` best. Pass the training part only, a row an image."""
    error = cross_validator(features, textured, subjects, classifier, colony.folds)
    # Between 0.5 and 1, so a feature that helps only in company still gets tried.
    heuristic = 0.5 + np.abs([roc_auc_score(textured, column) - 0.5 for column in features.T])
    price = colony.size_penalty / features.shape[1]
    return search(cache(lambda subset: error(subset) + price * len(subset)), heuristic, rng, colony)


def search(
    cost: Callable[[Subset], float], heuristic: Floats, rng: np.random.Generator, colony: Colony
) -> FeatureChoice:
    """The cheapest subset that the colony finds. Costs and heuristics are positive."""
    count = len(heuristic)
    best: Subset = ()
    best_cost = math.inf
    # Where it would settle if all features were the best subset.
    pheromone = np.full(count, colony.deposit / cost(tuple(range(count))) / colony.evaporation)
    costs = []
    for _ in range(colony.iterations):
        odds = pheromone**colony.alpha * heuristic**colony.beta
        # Sizes straddle the best subset's, so that the size is searched too.
        usual = len(best) or count // 2
        spread = usual // 4 + 1
        for size in np.clip(usual + rng.integers(-spread, spread + 1, colony.ants), 1, count):
            subset = tuple(sorted(rng.choice(count, size, replace=False, p=odds / odds.sum()).tolist()))
            if (subset_cost := cost(subset)) < best_cost:
                best, best_cost = subset, subset_cost
        pheromone *= 1 - colony.evaporation
        pheromone[list(best)] += colony.deposit / best_cost
        # Without a floor, a feature that was unlucky early is never tried again.
        pheromone = np.maximum(pheromone, _FLOOR * pheromone.max() / count)
        costs.append(best_cost)
    return FeatureChoice(best, tuple(costs))


def cross_validator(
    features: Floats, textured: Ints, subjects: Ints, classifier: sklearn.base.BaseEstimator, folds: int
) -> Callable[[Subset], float]:
    """A function from columns to the mean of both classes' error rates on subjects that were held out."""
    textured, subjects = np.asarray(textured, bool), np.asarray(subjects)
    if not np.isfinite(features).all():
        raise UsageError("some features are not finite; leave out the eyes that have no usable iris")
    for name, members in (("textured", textured), ("genuine", ~textured)):
        if (found := len(np.unique(subjects[members]))) < folds:
            raise UsageError(f"{folds} folds need {name} eyes from at least {folds} subjects, not {found}")
    # Scaling is by column, so one fit a fold serves every subset.
    splits = [
        (StandardScaler().fit(features[train]).transform(features), train, held_out)
        for train, held_out in StratifiedGroupKFold(folds).split(features, textured, subjects)
    ]
    model = sklearn.clone(classifier)

    def error(subset: Subset) -> float:
        wrong = np.empty_like(textured)
        # Checking the same input and parameters thousands of times costs as much as a small fit.
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for scaled, train, held_out in splits:
                chosen = scaled[:, subset]
                model.fit(chosen[train], textured[train])
                wrong[held_out] = model.predict(chosen[held_out]) != textured[held_out]
        return float(wrong[textured].mean() + wrong[~textured].mean()) / 2

    return error
