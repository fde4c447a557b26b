"""Keeps who rated which model from deciding a ranking: by a correction for leniency, and by wider intervals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, compact, membership, tally
from eqbench.agreement.figure import critical_value
from eqbench.agreement.ranking import ModelEstimates
from eqbench.agreement.scores import Scores
from eqbench.agreement.variance import components, fit_raters


@dataclass(frozen=True)
class Correction:
    """`values` are the scores less their raters' leniency, and `shifts` what that adds to each model's mean.

    `covariance` is the error that is left between the models' means, beyond what resampling items shows.
    """

    values: Floats
    shifts: Floats
    covariance: Floats


def weights_in_means(scores: Scores) -> Floats:
    """Returns each score's weight in its model's mean, in which every item counts alike."""
    items = np.bincount(scores.model[scores.counts > 0])
    weights: Floats = 1 / (scores.counts[scores.item] * items[scores.model[scores.item]])
    return weights


def _variances(scores: Scores) -> tuple[float, float, float]:
    """Returns those of items, leniency and the rest. Raters who share too few items are compared within models."""
    values = scores.value[:, None]
    if fit := fit_raters(scores.item, scores.rater, values):
        parts = components(scores, values, fit)
        return parts.items, parts.leniency, parts.rest
    fit = fit_raters(scores.model[scores.item], scores.rater, values)
    return (0, fit.leniency, fit.rest) if fit else (0, 0, 0)


def _equations(scores: Scores, rater: Ints, model: Ints, discounts: Floats) -> tuple[sparse.csc_array, Floats]:
    """Returns both sides of the normal equations. `rater` and `model` number each score's two unknowns.

    The scores of one item share its quality, so together they say less about raters than as many separate ones.
    Their sum is therefore taken off again, weighted by the item's discount.
    """
    unknowns = int(model.max()) + 1
    by_score = membership(rater, unknowns) + membership(model, unknowns)
    by_item = by_score @ membership(scores.item, scores.n_items).T
    equations = by_score @ by_score.T - by_item @ sparse.diags_array(discounts) @ by_item.T
    totals = by_score @ scores.value - by_item @ (discounts * scores.sum_by_item(scores.value))
    return sparse.csc_array(equations), totals


def correct_for_leniency(scores: Scores, n_models: int, *, crowd: bool) -> Correction:
    """Predicts each leniency in a mixed model, with models fixed and items and raters random.

    Every scored item must have a model. Where each rater has the same share of every model, no mean changes.
    """
    unchanged = Correction(scores.value, np.zeros(n_models), np.zeros((n_models, n_models)))
    if not len(scores.value) or (variances := _variances(scores))[1] < NO_VARIANCE:
        return unchanged
    between_items, between_raters, rest = variances
    rest = max(rest, 1e-6 * between_raters)
    (rater, n_raters), model = compact(scores.rater), scores.model[scores.item]
    present, n_present = compact(model)
    equations, totals = _equations(
        scores, rater, n_raters + present, between_items / (rest + scores.counts * between_items)
    )
    ridge = sparse.diags_array(np.r_[np.full(n_raters, rest / between_raters), np.zeros(n_present)])
    equations = sparse.csc_array(equations + ridge)
    solve = sparse.linalg.splu(equations).solve
    leniency = solve(totals)[:n_raters]

    weights, items = weights_in_means(scores), np.bincount(scores.model[scores.counts > 0], minlength=n_models)
    mixes = np.bincount(model * n_raters + rater, weights, n_models * n_raters).reshape(n_models, n_raters)
    usual_mix = items @ mixes / items.sum()
    departures = (mixes - usual_mix) * (items > 0)[:, None]
    if not crowd and np.abs(departures).max() < NO_VARIANCE:
        return unchanged
    covariance = rest * departures @ solve(np.vstack([departures.T, np.zeros((n_present, n_models))]))[:n_raters]
    if crowd:
        covariance += between_raters * (usual_mix @ usual_mix)
    # Each leniency takes up some of its rater's noise, which resampling the corrected scores then misses.
    covariance += np.diag(np.bincount(model, weights**2 * rest / equations.diagonal()[rater], n_models))
    return Correction(scores.value - leniency[rater] + usual_mix @ leniency, -departures @ leniency, covariance)


def variances_from_taste(
    model: Ints, rater: Ints, cluster: Ints, weights: Floats, residuals: Floats, n_models: int
) -> Floats:
    """Returns the variance that raters' likings for models add to each model's weighted sum of residuals.

    This is two-way clustering, with one variance of likings for all models, since each alone says too little.
    """
    by_rater = compact(rater * n_models + model)[0]
    by_cell = compact(by_rater * (int(cluster.max()) + 1) + cluster)[0]

    def across_clusters(values: Floats) -> Floats:
        """Sums the products of one rater's values in different clusters."""
        others = np.bincount(by_rater, values)[by_rater] - np.bincount(by_cell, values)[by_cell]
        return np.bincount(model, values * others, n_models).astype(np.float64)

    reach = across_clusters(weights)
    if reach.sum() < NO_VARIANCE:
        return np.zeros(n_models)
    variances: Floats = reach * max(0, across_clusters(weights * residuals).sum() / reach.sum())
    return variances


def with_rater_error(estimates: ModelEstimates, covariance: Floats, loads: Ints, confidence: float) -> ModelEstimates:
    """Adds an error that comes from who rated to the intervals and to the resamples. `loads` are by rater."""
    sizes, directions = np.linalg.eigh(covariance)
    if sizes.max(initial=0) < NO_VARIANCE:
        return estimates
    # The symmetric root is unique, so the draws do not depend on the signs that the solver gives its directions.
    root = directions * np.sqrt(np.maximum(sizes, 0)) @ directions.T
    added = (root**2).sum(axis=0)
    raters, figures = max(2, loads.sum() ** 2 / (loads @ loads)), []
    for figure, own, more in zip(estimates.figures, estimates.variances, added, strict=True):
        if figure.value is not None and figure.low is not None and figure.high is not None and more > NO_VARIANCE:
            # Satterthwaite: with few raters, their share of the variance is itself uncertain.
            critical = critical_value(confidence, (raters - 1) * (1 + own / more) ** 2)
            sides = np.array([figure.value - figure.low, figure.high - figure.value]) / critical_value(confidence)
            below, above = (critical * np.sqrt(sides**2 + more)).tolist()
            figure = replace(figure, low=figure.value - below, high=figure.value + above)
        figures.append(figure)
    errors = np.random.default_rng(0).normal(size=estimates.resampled.shape) @ root
    return replace(
        estimates, figures=figures, resampled=estimates.resampled + errors, variances=estimates.variances + added
    )


def share_raters(scores: Scores) -> bool:
    """Says whether a chain of raters in common links all of the models. If not, leniency looks just like quality."""
    (model, n_models), (rater, n_raters) = compact(scores.model[scores.item]), compact(scores.rater)
    rated = tally(model, rater, (n_models, n_raters))
    return bool(sparse.csgraph.connected_components(rated @ rated.T, directed=False)[0] <= 1)
