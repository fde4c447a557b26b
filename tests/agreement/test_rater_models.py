"""The EM fits against a general optimiser on the likelihood, written out another way; and the simulated crowd."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from benchmarks.crowd import measure
from eqbench.agreement import Scores
from eqbench.agreement.rater_models import fit_choices, fit_scale
from eqbench.agreement.screening import RaterActivity, screen


def with_gaps(matrix, rng):
    matrix[np.arange(len(matrix)), rng.integers(0, matrix.shape[1], len(matrix))] = np.nan
    return matrix


def test_the_scale_model_finds_the_posteriors_peak():
    rng = np.random.default_rng(0)
    matrix = with_gaps(rng.normal(3, 1, (25, 1)) + rng.normal([0.6, 0, -0.4, 0], [0.4, 0.5, 0.6, 1.5], (25, 4)), rng)
    typical, mean, variance = np.nanvar(matrix, axis=1, ddof=1).mean(), np.nanmean(matrix), np.nanvar(matrix)

    def loss(parameters):
        leniency, noise = parameters[:4], np.exp(parameters[4:])
        prior = (
            stats.norm(0, np.sqrt(typical) / 2).logpdf(leniency).sum() - 2.5 * (np.log(noise) + typical / noise).sum()
        )
        return -prior - sum(
            stats.multivariate_normal.logpdf(row[seen], mean + leniency[seen], variance + np.diag(noise[seen]))
            for row, seen in zip(matrix, ~np.isnan(matrix), strict=True)
        )

    best, fit = optimize.minimize(loss, np.zeros(8)).x, fit_scale(Scores.from_matrix(matrix))
    assert np.r_[fit.leniency, np.log(fit.noise)] == pytest.approx(best, abs=2e-3)
    expected = np.ma.average(np.ma.masked_invalid(matrix - best[:4]), axis=1, weights=np.exp(-best[4:]))
    assert fit.estimate == pytest.approx(expected.data, abs=2e-3)


def test_the_choice_model_finds_the_posteriors_peak():
    rng = np.random.default_rng(0)
    knows = rng.random((40, 4)) < [0.9, 0.8, 0.6, 0.1]
    matrix = with_gaps(np.where(knows, rng.integers(0, 3, (40, 1)), rng.integers(0, 2, (40, 4))).astype(float), rng)
    shares = np.array([(matrix == choice).sum() + 1 for choice in range(3)]) / (120 + 3)

    def joint(parameters):
        skill, habits = special.expit(parameters[:4]), special.softmax(parameters[4:].reshape(4, 3), axis=1)
        confusion = skill[:, None, None] * np.eye(3) + (1 - skill)[:, None, None] * habits[:, None, :]
        rows = [[confusion[rater, :, int(said)] for rater, said in enumerate(row) if said >= 0] for row in matrix]
        prior = stats.beta.logpdf(skill, 4, 3).sum() + stats.dirichlet.logpdf(habits.T, 5 * shares + 1).sum()
        return shares * np.prod(rows, axis=1), prior

    best = optimize.minimize(lambda at: -np.log(joint(at)[0].sum(axis=1)).sum() - joint(at)[1], np.zeros(16)).x
    fit, table = fit_choices(Scores.from_matrix(matrix, nominal=True), 3), joint(best)[0]
    assert fit.competence == pytest.approx(special.expit(best[:4]), abs=1e-3)
    assert fit.chances == pytest.approx(table / table.sum(axis=1, keepdims=True), abs=1e-3)


def test_agreement_is_the_correlation_with_the_others_mean():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(30, 1)) + rng.normal(size=(30, 4))
    [first, *_] = screen([Scores.from_matrix(matrix)], [RaterActivity()] * 4)
    assert first.agreement.value == pytest.approx(stats.pearsonr(matrix[:, 0], matrix[:, 1:].mean(axis=1)).statistic)
    assert (first.accuracy.value, first.accuracy.reason) == (None, "no hidden item yet")


@pytest.mark.parametrize("nominal", [False, True])
def test_a_rater_who_never_varies_is_flagged_unless_everyone_is_like_that(nominal):
    varied = np.tile(np.arange(20.0)[:, None] % 3, 4)
    varied[:, 0] = 1
    for matrix, flags in ((varied, [["straight_lining"], [], [], []]), (np.ones((20, 4)), [[]] * 4)):
        assert [
            one.flags for one in screen([Scores.from_matrix(matrix, nominal=nominal)], [RaterActivity()] * 4)
        ] == flags


def test_in_a_simulated_crowd_the_flags_and_the_weights_work():
    figures = measure(10, noise=0.7)
    assert (figures["careless caught"] >= 0.9, figures["honest flagged"] <= 0.05) == (True, True)
    assert figures["RMSE weighted"] < figures["RMSE mean"] < figures["RMSE median"]
