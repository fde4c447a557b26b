"""Work that is shared, or done in bulk, gives the figures that each would have alone."""

import pickle
from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from eqbench.agreement import Resampling, Scores, alpha, association, cohen_kappa, compare_judge, estimator, resampling
from eqbench.agreement.arrays import compact, tally
from eqbench.agreement.association import correlation_matrix
from eqbench.agreement.brief import compare_briefly
from eqbench.agreement.concordance import difference_estimator
from eqbench.agreement.judge import judge_differences
from eqbench.agreement.kappa import kappas_of_runs
from tests.reports.support import report_on, rows_of

CROWD = Resampling(200, crowd=True)


def crowd(items=90, judges=8, top=5, models=3, nominal=False):
    """Returns the scores of a crowd that gave each item up to four, and those of judges of whom two missed some."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(items, 1)) + rng.normal(scale=0.6, size=(items, 12 + judges))
    scores = np.clip(np.round(top / 2 + latent * top / 4), 0, top)
    people = np.where(rng.random((items, 12)).argsort() < rng.integers(5, size=(items, 1)), scores[:, :12], np.nan)
    scores[::7, 12] = scores[::5, -1] = np.nan
    return Scores.from_matrix(people, model=np.arange(items) % models, nominal=nominal), list(scores[:, 12:].T)


def close_to(figure):
    return pytest.approx(astuple(figure)[:4], abs=1e-8)


@pytest.mark.parametrize("options", [{}, {"models": 1}, {"nominal": True}, {"items": 4}, {"items": 3600, "judges": 2}])
def test_judges_compared_together_have_the_figures_that_each_has_alone(options):
    people, judges = crowd(**options)
    for brief, judge in zip(compare_briefly(people, judges, CROWD), judges, strict=True):
        whole = compare_judge(people, judge, CROWD)
        assert (brief.items, brief.clusters) == (whole.items, whole.clusters)
        for name in ("human", "agreement", "gap", "rescaled", "bias"):
            assert astuple(getattr(brief, name))[:4] == close_to(getattr(whole, name))


@pytest.mark.parametrize("nominal", [False, True])
def test_a_lead_from_shared_resamples_is_the_one_from_its_own(nominal):
    people, judges = crowd(judges=5, nominal=nominal)
    pairs = list(combinations(range(5), 2))
    for (one, other), lead in zip(pairs, judge_differences(people, judges, pairs, CROWD), strict=True):
        both = ~np.isnan(judges[one] + judges[other]) & (people.counts > 1)
        alone = difference_estimator(people.only(both), judges[one][both], judges[other][both])
        assert lead.items == both.sum()
        assert astuple(lead.agreement)[:4] == close_to(resampling.estimate(alone, CROWD)["agreement"])


def test_a_report_resamples_three_times_for_each_judge(monkeypatch):
    rng, resampled, units = np.random.default_rng(0), [], resampling._units
    monkeypatch.setattr(resampling, "_units", lambda *arguments: resampled.append(1) or units(*arguments))
    truth, counts = rng.normal(size=40), []
    for judges in (3, 9):
        names = ["ann", "bo", *(f"j{number}" for number in range(judges))]
        report_on(rows_of({name: np.clip(np.round(3 + truth + rng.normal(0, 0.5, 40)), 1, 5) for name in names}))
        counts.append(len(resampled))
        resampled.clear()
    # For its verdict and worth, for its prediction, and for its leads over all the others.
    assert counts[1] - counts[0] == 3 * 6


def test_the_size_of_a_block_changes_no_figure(monkeypatch):
    def figures():
        resampling._counts_of_draws.cache_clear()
        people, judges = crowd(top=100)
        return [*alpha(people, CROWD).levels.values(), compare_judge(people, judges[0], CROWD).within_model]

    usual = figures()
    monkeypatch.setattr(estimator, "BLOCK_CELLS", 999)
    for figure, expected in zip(figures(), usual, strict=True):
        assert astuple(figure)[:4] == pytest.approx(astuple(expected)[:4], abs=1e-6)


@pytest.mark.parametrize("rows", [[0, 0, 0, 2, 2], [2, 0, 2, 0, 0]])
def test_a_tally_adds_up_each_cell_whatever_the_order_and_leaves_its_arguments_alone(rows):
    columns, weights, expected = np.array([1, 0, 1, 2, 2]), np.arange(1.0, 6), np.zeros((4, 3))
    np.add.at(expected, (rows, columns), weights)
    table = tally(np.array(rows), columns, (4, 3), weights)
    assert np.array_equal(table.toarray(), expected)
    assert table.nnz == np.count_nonzero(expected)
    assert (columns.tolist(), weights.tolist()) == ([1, 0, 1, 2, 2], [1, 2, 3, 4, 5])


def test_draws_made_in_blocks_are_those_of_one_call():
    drawn = np.random.default_rng(3).integers(333, size=(2000, 333))
    assert np.array_equal(resampling.draws(333, 2000, 3), [np.bincount(row, minlength=333) for row in drawn])


@pytest.mark.parametrize(("size", "digits"), [(3, 1), (60, 0), (300, 1), (400, 9)])
def test_rank_correlations_are_scipys(size, digits):
    x, noise = np.random.default_rng(size).normal(size=(2, size))
    x, y = x.round(digits), (noise - x).round(digits)
    found = association(x, y)
    expected = [measure(x, y).statistic for measure in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]
    assert [found.pearson.value, found.spearman.value, found.kendall.value] == pytest.approx(expected, abs=1e-12)


def test_a_matrix_of_correlations_takes_the_shared_columns_and_leaves_doubtful_pairs_open():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((5, 50)) < 0.3, np.nan, 1e6 + rng.normal(size=(5, 50)))
    # The fourth row varies only where the first has no score, and the fifth is empty.
    table[3], table[4] = np.where(np.isnan(table[0]), 0.7, 0.1), np.nan
    matrix = correlation_matrix(table)
    for first, second in [(0, 1), (0, 2), (1, 2), (1, 3)]:
        both = ~np.isnan(table[first] + table[second])
        expected = stats.pearsonr(table[first, both], table[second, both]).statistic
        assert matrix[first, second] == pytest.approx(expected, abs=1e-9)
    assert np.isnan([matrix[0, 3], *matrix[4]]).all()


@pytest.mark.parametrize("weights", ["unweighted", "linear", "quadratic"])
def test_each_run_has_its_own_kappa(weights):
    first, second = np.random.default_rng(0).integers(4, size=(2, 75)).astype(float)
    first[30:35] = second[30:35] = 2
    before, constant, after = kappas_of_runs(first, second, np.array([30, 5, 40]), weights)
    assert constant.reason == "both gave the same score to every item"
    for figure, run in ((before, slice(30)), (after, slice(35, None))):
        expected = cohen_kappa_score(first[run], second[run], weights=None if weights == "unweighted" else weights)
        assert figure.value == pytest.approx(expected)
        assert astuple(figure)[:4] == close_to(cohen_kappa(first[run], second[run], weights))


@pytest.mark.parametrize("labels", [[], [5], [3, -1, 3, 7], [10**12, -4, 10**12]])
def test_labels_are_renumbered_in_order_whether_close_or_far_apart(labels):
    codes, count = compact(np.array(labels, dtype=np.int64))
    assert (codes.tolist(), count) == ([sorted(set(labels)).index(label) for label in labels], len(set(labels)))


def test_scores_can_be_sent_to_another_process_after_use():
    people, judges = crowd()
    comparison = compare_judge(people, judges[1], CROWD)
    assert compare_judge(pickle.loads(pickle.dumps(people)), judges[1], CROWD) == comparison
