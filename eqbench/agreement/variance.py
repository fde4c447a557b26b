"""Splits the variance of people's scores by its sources, with Henderson's moment estimators, which allow any gaps."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eqbench.agreement.arrays import Floats, Ints, compact, membership, tally
from eqbench.agreement.scores import Scores

# With fewer degrees of freedom left, leniency cannot be told from the rest.
MIN_FREEDOM = 10
# It only settles the level of the leniencies, which the scores leave open.
_RIDGE = 1e-8


@dataclass(frozen=True)
class Components:
    """Each is a variance. `items` is between the items of one model, and `rest` is what nothing else explains."""

    items: float
    models: float
    leniency: float
    rest: float

    @property
    def total(self) -> float:
        return self.items + self.models + self.leniency + self.rest


@dataclass(frozen=True)
class RaterFit:
    """`effects` has a row for each rater, by least squares. `leniency` and `rest` are variances."""

    effects: Floats
    leniency: float
    rest: float


def as_vectors(scores: Scores) -> Floats:
    """Returns a row for each score, so that squared distances between rows measure disagreement on any dimension."""
    if scores.are_sets:
        bits = np.arange(max(1, int(scores.value.max(initial=0)).bit_length()))
        return (scores.value.astype(np.int64)[:, None] >> bits & 1).astype(np.float64)
    return np.eye(len(scores.domain))[scores.codes] if scores.nominal else scores.value[:, None]


def group_means(group: Ints, values: Floats) -> Floats:
    """Returns, for each row, the mean of the rows in its group."""
    sizes = np.bincount(group)
    means: Floats = (membership(group, len(sizes)) @ values)[group] / sizes[group, None]
    return means


def fit_raters(group: Ints, rater: Ints, values: Floats) -> RaterFit | None:
    """Compares raters within groups of scores, such as items. Returns None where too few of them meet in a group."""
    (group, n_groups), (number, n_raters) = compact(group), compact(rater)
    meetings = tally(number, group, (n_raters, n_groups), np.bincount(group)[group].astype(float) ** -0.5)
    shared = meetings @ meetings.T
    contrasts = n_raters - sparse.csgraph.connected_components(shared, directed=False)[0]
    if (freedom := len(rater) - n_groups - contrasts) < MIN_FREEDOM:
        return None
    within, loads = values - group_means(group, values), np.bincount(number)
    totals = membership(number, n_raters) @ within
    effects = sparse.linalg.splu(sparse.csc_array(sparse.diags_array(loads + _RIDGE) - shared)).solve(totals)
    explained = float((effects * totals).sum())
    rest = max(0.0, float((within**2).sum()) - explained) / freedom
    leniency = (explained - contrasts * rest) / (loads.sum() - shared.trace()) if contrasts else 0.0
    by_rater = np.zeros((int(rater.max()) + 1, values.shape[1]))
    by_rater[rater] = effects[number]
    return RaterFit(by_rater, float(leniency), rest)


def components(scores: Scores, values: Floats, fit: RaterFit) -> Components:
    """`fit` compares the raters within items. An estimate under zero counts as zero."""
    n, item, model = len(values), compact(scores.item)[0], compact(scores.model[scores.item])[0]
    rater, (per_item, per_model) = compact(scores.rater)[0], map(np.bincount, (item, model))
    cell = compact(rater * len(per_model) + model)[0]
    # How much the variances of items, models, leniency and the rest add to the squares between items, and models.
    within_models = [(sizes / per_model[model]).sum() for sizes in (per_item[item], np.bincount(cell)[cell])]
    weights = np.array([[n, n, len(per_item), len(per_item)], [within_models[0], n, within_models[1], len(per_model)]])
    weights = weights - [*(sizes @ sizes / n for sizes in (per_item, per_model, np.bincount(rater))), 1]
    sums = [((group_means(group, values) - values.mean(axis=0)) ** 2).sum() for group in (item, model)]
    left = sums - weights[:, 2:] @ [fit.leniency, fit.rest]
    # With one model, or a model for each item, the two sources are the same.
    if model.max() in (0, item.max()):
        between = [left[0] / weights[0, 0] if item.max() else 0.0, 0.0]
    else:
        between = np.linalg.solve(weights[:, :2], left).tolist()
    return Components(*(max(0.0, float(variance)) for variance in (*between, fit.leniency, fit.rest)))
