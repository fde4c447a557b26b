"""The statistics that take all models at once, each against a library that takes one at a time."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from eqbench.agreement import Resampling
from eqbench.agreement.bradley_terry import RESAMPLE_RIDGE, Matchups
from eqbench.agreement.order_statistics import below_and_above, kendalls_taus, percentile_figures
from eqbench.agreement.ranking import Evidence, Resamples, compare_rankings, rank_by_mean


@pytest.mark.parametrize("models", [2, 7, 255, 256, 300])
def test_places_and_taus_are_scipys_with_ties_and_past_what_a_byte_counts(models):
    rng = np.random.default_rng(models)
    first = np.c_[np.arange(models), rng.integers(40, size=(models, 5))].astype(float)
    second = first + rng.integers(3, size=first.shape) / 4
    below, above = below_and_above(first)
    assert (below == stats.rankdata(first, "min", axis=0) - 1).all()
    assert (above == stats.rankdata(-first, "min", axis=0) - 1).all()
    theirs = [stats.kendalltau(a, b).statistic for a, b in zip(first.T, second.T, strict=True)]
    assert kendalls_taus(below, below_and_above(second)[0]) == pytest.approx(theirs, nan_ok=True)


def test_percentiles_are_numpys_and_too_many_undefined_resamples_give_none():
    resampled = np.random.default_rng(0).normal(size=(5, 200))
    for row, undefined in enumerate([0, 1, 20, 21, 200]):
        resampled[row, :undefined] = np.nan
    figures = percentile_figures(np.zeros(5), resampled, 0.95)
    ends = np.array([[figure.low, figure.high] for figure in figures[:3]])
    assert ends == pytest.approx(np.nanquantile(resampled[:3], [0.025, 0.975], axis=1).T)
    assert [figure.low for figure in figures[3:]] == [None, None]
    assert figures[4].reason == "no interval, being undefined in 100% of resamples"


def test_a_models_corrected_mean_does_not_depend_on_the_other_models():
    rng, size = np.random.default_rng(0), 900
    model, batch, truth = rng.integers(-1, 4, size=size), rng.integers(2, size=size), rng.normal(size=size)
    # Model 2 is rated in full, model 3 not at all, and model 4 has no item.
    votes = 1.0 * (rng.random(size) < np.array([0.3, 0.6, 1, 0, 0.5])[model])
    evidence = Evidence(np.where(votes > 0, truth, np.nan), votes, truth + rng.normal(0, 0.5, size), batch)
    resamples = Resamples.of(rng.integers(40, size=size), Resampling(200))
    together = rank_by_mean(evidence, model, 5, resamples)
    assert (together.tuning[:3] > 0).tolist() == [True, True, False]
    assert [figure.reason for figure in together.figures[3:]] == ["none of its items has a score"] * 2
    for at in range(3):
        own = model == at
        alone = rank_by_mean(evidence.where(own), model[own] - at, 1, resamples.where(own))
        assert vars(together.figures[at]) == pytest.approx(vars(alone.figures[0]))
        assert together.resampled[:, at] == pytest.approx(alone.resampled[:, 0])


def test_every_reversed_pair_of_many_models_has_its_own_gaps():
    rng, model = np.random.default_rng(0), np.tile(np.arange(40), 10)
    resamples = Resamples.of(np.repeat(np.arange(10), 40), Resampling(1000))
    judge, people = (rank_by_mean(Evidence.single(rng.normal(size=400)), model, 40, resamples) for _ in range(2))
    reversals = compare_rankings(judge, people, resamples, model >= 0)[1]
    assert len(reversals) == round(780 * (1 - stats.kendalltau(judge.values, people.values).statistic) / 2)
    for pair in reversals[::37]:
        gaps = people.resampled[:, pair.ahead] - people.resampled[:, pair.behind]
        assert [pair.by_second.low, pair.by_second.high] == pytest.approx(np.quantile(gaps, [0.025, 0.975]), abs=1e-8)
        assert pair.by_first.value > 0 > pair.by_second.value


def test_elo_is_at_scipys_optimum_where_each_model_meets_only_its_neighbours():
    rng, size = np.random.default_rng(0), 40
    first, second = np.arange(size - 1), np.arange(1, size)
    games = rng.integers(1, 30, size=(3, size - 1)).astype(float)
    wins = rng.binomial(games.astype(int), 0.6).astype(float)
    fits = Matchups(first, second, size).fit(wins, games, near=np.zeros(size))

    def slope(strengths, won, played):
        surprise = won - played * special.expit(strengths[first] - strengths[second])
        return np.r_[surprise, 0] - np.r_[0, surprise] - RESAMPLE_RIDGE * strengths

    for ours, *results in zip(fits, wins, games, strict=True):
        assert ours == pytest.approx(optimize.root(slope, np.zeros(size), tuple(results), tol=1e-13).x, abs=1e-9)
