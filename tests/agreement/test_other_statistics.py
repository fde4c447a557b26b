from itertools import combinations

import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from eqbench import agreement
from eqbench.agreement import (
    Resampling,
    Scores,
    alt_test,
    association,
    cohen_kappa,
    compare_judge,
    decide,
    intraclass,
    judge_difference,
    matching,
    rater_effects,
)
from eqbench.agreement.crowd import looks_like_a_crowd
from tests.support import ROOT


def panel(items=60, raters=4, gaps=0.2, seed=0):
    rng = np.random.default_rng(seed)
    truth = 3 + rng.normal(size=items)
    people = np.clip(np.round(truth[:, None] + rng.normal(scale=0.7, size=(items, raters))), 1, 5)
    return truth, np.where(rng.random(people.shape) < gaps, np.nan, people), rng


def test_within_one_point_counts_pairs_of_raters():
    _, people, _ = panel()
    rows = [row[~np.isnan(row)] for row in people]
    shares = [np.mean([abs(a - b) <= 1 for a, b in combinations(row, 2)]) for row in rows if len(row) > 1]
    assert matching(Scores.from_matrix(people), 5).within_one.value == pytest.approx(np.mean(shares))


def test_ac1_survives_a_skewed_scale_where_kappa_does_not():
    """Gwet's paradox: 90 agreements on yes, and 5 disagreements each way."""
    result = matching(Scores.from_matrix([[1, 1]] * 90 + [[1, 0]] * 5 + [[0, 1]] * 5, nominal=True), 2)
    assert [round(one.value, 2) for one in (result.raw, result.fleiss_kappa, result.gwet_ac1)] == [0.9, -0.05, 0.89]


def test_one_way_icc_with_gaps_follows_the_anova():
    _, people, _ = panel()
    rows = [row for row in (row[~np.isnan(row)] for row in people) if len(row) > 1]
    sizes, f = np.array([len(row) for row in rows]), stats.f_oneway(*rows).statistic
    k = sizes.mean() - sizes.var(ddof=1) / sizes.sum()
    result = intraclass(Scores.from_matrix(people))
    single = (f - 1) / (f + k - 1)
    assert (result.forms["ICC(1,1)"].value, result.forms["ICC(1,k)"].value) == pytest.approx((single, 1 - 1 / f))
    assert result.raters_needed.value == next(n for n in range(1, 99) if n * single / (1 + (n - 1) * single) >= 0.8)


@pytest.mark.parametrize("nominal", [False, True])
def test_each_raters_leniency_and_alpha_without_them(nominal):
    _, people, _ = panel(raters=3)
    for rater, effect in rater_effects(Scores.from_matrix(people, nominal=nominal)).items():
        others = np.delete(people, rater, axis=1)
        level = "nominal" if nominal else "interval"
        assert effect.alpha_without.value == pytest.approx(krippendorff.alpha(others.T, level_of_measurement=level))
        shared = ~np.isnan(people[:, rater]) & ~np.isnan(others).all(axis=1)
        above = people[shared, rater] - np.nanmean(others[shared], axis=1)
        interval = stats.ttest_1samp(above, 0).confidence_interval()
        assert nominal or (effect.leniency.low, effect.leniency.high) == pytest.approx(tuple(interval))


@pytest.mark.parametrize("weights", ["unweighted", "linear", "quadratic"])
def test_kappa_and_its_standard_error(weights):
    _, people, _ = panel(items=300, raters=2, gaps=0)
    # An unused point of the scale must still count as a step.
    people[people == 2] = 1

    def by_sklearn(rows):
        return cohen_kappa_score(*rows.T, labels=range(1, 6), weights=None if weights == "unweighted" else weights)

    figure = cohen_kappa(*people.T, weights)
    jackknife = np.std([by_sklearn(np.delete(people, row, axis=0)) for row in range(300)]) * np.sqrt(299)
    assert figure.value == pytest.approx(by_sklearn(people))
    assert (figure.high - figure.value) / 1.96 == pytest.approx(jackknife, rel=0.02)


def test_pearsons_interval_is_scipys():
    truth, people, _ = panel(gaps=0)
    figure = association(truth, people[:, 0]).pearson
    assert (figure.low, figure.high) == pytest.approx(tuple(stats.pearsonr(truth, people[:, 0]).confidence_interval()))


def test_the_paired_difference_matches_scipys_bca():
    truth, people, rng = panel(gaps=0)
    one, other = truth + rng.normal(scale=0.5, size=60), truth + rng.normal(scale=0.9, size=60)

    def concordance(judge, rows):
        j, h = np.repeat(judge[rows], 4), people[rows].ravel()
        return 2 * np.cov(j, h, ddof=0)[0, 1] / (j.var() + h.var() + (j.mean() - h.mean()) ** 2)

    def lead(rows):
        return concordance(one, rows) - concordance(other, rows)

    reference = stats.bootstrap((np.arange(60),), lead, n_resamples=4000, vectorized=False, rng=1).confidence_interval
    figure = judge_difference(Scores.from_matrix(people), one, other, Resampling(10_000)).agreement
    assert (figure.value, figure.low, figure.high) == pytest.approx((lead(np.arange(60)), *reference), abs=0.01)


def test_the_alt_test_on_choices_follows_its_definition():
    truth, people, rng = panel(items=90)
    people[:, 0] = rng.permutation(people[:, 0])
    judge = np.clip(np.round(truth + rng.normal(scale=0.7, size=90)), 0, 6)
    p_values, advantages = [], []
    for rater in range(4):
        leads = [
            np.sign((others == own).sum() - (others == answer).sum())
            for own, others, answer in zip(people[:, rater], np.delete(people, rater, axis=1), judge, strict=True)
            if not np.isnan(own) and not np.isnan(others).all()
        ]
        p_values.append(stats.ttest_1samp(leads, 0.1, alternative="less").pvalue)
        advantages.append(np.mean(np.array(leads) <= 0))
    result = alt_test(Scores.from_matrix(people, nominal=True), judge, epsilon=0.1).judge
    assert 0 < result.winning_rate == np.mean(stats.false_discovery_control(p_values, method="by") <= 0.05) < 1
    assert result.advantage_probability == pytest.approx(np.mean(advantages))


def test_crowd_intervals_have_the_width_of_the_sampling_distribution():
    def crowd(seed):
        rng = np.random.default_rng(seed)
        truth, rater = rng.normal(size=400), np.argsort(rng.random((400, 40)), axis=1)[:, :3]
        values = truth[:, None] + rng.normal(scale=0.6, size=40)[rater] + rng.normal(scale=0.5, size=(400, 3))
        return Scores.from_rows(np.repeat(np.arange(400), 3), rater.ravel(), values.ravel(), n_items=400), truth

    def half_width(seed, is_crowd):
        bias = compare_judge(*crowd(seed), Resampling(200, crowd=is_crowd)).bias
        return (bias.high - bias.low) / 2

    needed = 1.96 * np.std([(truth - people.means).mean() for people, truth in map(crowd, range(400))])
    assert np.mean([half_width(seed, True) for seed in range(10)]) == pytest.approx(needed, rel=0.15)
    assert half_width(0, False) < needed / 3
    assert looks_like_a_crowd(crowd(0)[0].item, crowd(0)[0].rater)


def test_a_narrow_pass_does_not_survive_the_correction_for_many_verdicts():
    truth, people, rng = panel(items=100, gaps=0)
    noise = rng.normal(size=100)
    clear, narrow = (compare_judge(Scores.from_matrix(people), truth + scale * noise) for scale in (0.2, 0.7))
    assert [decide(one).verdict for one in (clear, narrow)] == ["validated", "validated"]
    assert [decide(one, family=100).verdict for one in (clear, narrow)] == ["validated", "inconclusive"]


def test_the_example_in_the_docs_runs_and_the_docs_name_every_export(capsys):
    guide = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    exec(guide.split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out.endswith("validated\n")
    assert [name for name in agreement.__all__ if f"`{name}" not in guide] == []
