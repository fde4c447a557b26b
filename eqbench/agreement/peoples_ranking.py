"""Ranks models by people's scores, allowing for who gave them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.bradley_terry import ELO_A_LOGIT, Matchups
from eqbench.agreement.leniency import correct_for_leniency, variances_from_taste, weights_in_means, with_rater_error
from eqbench.agreement.ranking import Evidence, ModelEstimates, Resamples, rank_by_elo, rank_by_mean
from eqbench.agreement.scores import Scores


@dataclass(frozen=True)
class Votes:
    """Every item with `scores` names its model, and on pairs a different `model_b`. `batch` is each item's draw."""

    scores: Scores
    model_b: Ints
    n_models: int
    batch: Ints

    def evidence(self, scores: Scores) -> Evidence:
        return Evidence(scores.means, scores.counts, np.full(scores.n_items, np.nan), self.batch)


@dataclass(frozen=True)
class PeoplesRanking:
    """`shifts` are what the correction for leniency added to each model's score.

    `from_raters` is the covariance that resampling items misses. It holds too where a judge helps the `evidence`.
    """

    evidence: Evidence
    before_raters: ModelEstimates
    shifts: Floats
    from_raters: Floats
    # How many scores each rater gave.
    loads: Ints
    confidence: float

    def allowing_for_raters(self, estimates: ModelEstimates) -> ModelEstimates:
        return with_rater_error(estimates, self.from_raters, self.loads, self.confidence)

    @property
    def estimates(self) -> ModelEstimates:
        return self.allowing_for_raters(self.before_raters)


def means_by_people(votes: Votes, resamples: Resamples, *, crowd: bool) -> PeoplesRanking:
    correction = correct_for_leniency(votes.scores, votes.n_models, crowd=crowd)
    scores, covariance = replace(votes.scores, value=correction.values), correction.covariance
    estimates = rank_by_mean(evidence := votes.evidence(scores), scores.model, votes.n_models, resamples)
    if crowd and len(scores.value):
        model, cluster = scores.model[scores.item], resamples.clusters.of_item[scores.item]
        residuals = scores.value - estimates.values[model]
        tastes = variances_from_taste(model, scores.rater, cluster, weights_in_means(scores), residuals, votes.n_models)
        covariance = covariance + np.diag(tastes)
    return PeoplesRanking(
        evidence, estimates, correction.shifts, covariance, np.bincount(scores.rater), resamples.confidence
    )


def elo_by_people(votes: Votes, resamples: Resamples, *, crowd: bool) -> PeoplesRanking:
    """A vote compares two models, so leniency has no part in it. A rater's liking for a model has."""
    scores, size = votes.scores, votes.n_models
    evidence, rated = votes.evidence(scores), scores.counts > 0
    matchups = Matchups(scores.model[rated], votes.model_b[rated], size)
    estimates = rank_by_elo(evidence.where(rated), matchups, resamples.where(rated))
    first, second, covariance = scores.model[scores.item], votes.model_b[scores.item], np.zeros((size, size))
    chance = special.expit((estimates.values[first] - estimates.values[second]) / ELO_A_LOGIT)
    if crowd and (used := ~np.isnan(chance)).any():
        first, second, chance, residuals = first[used], second[used], chance[used], (scores.value - chance)[used]
        rater, cluster = (
            np.tile(labels[used], 2) for labels in (scores.rater, resamples.clusters.of_item[scores.item])
        )
        both_sides = np.r_[first, second], rater, cluster, np.ones(len(rater)), np.r_[residuals, -residuals]
        inverse = ELO_A_LOGIT * Matchups(first, second, size).covariance(chance * (1 - chance))
        covariance = inverse * variances_from_taste(*both_sides, size) @ inverse
    return PeoplesRanking(
        evidence, estimates, np.zeros(size), covariance, np.bincount(scores.rater), resamples.confidence
    )
