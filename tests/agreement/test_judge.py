import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from eqbench.agreement import Resampling, Scores, Thresholds, compare_judge, decide


def panel(items=150, noise=0.6, seed=0, model_gap=0.0):
    """Simulated truth, three people's scores with gaps, and each item's model."""
    rng = np.random.default_rng(seed)
    model = np.arange(items) % 3
    truth = 5 + rng.normal(size=items) + model_gap * (model - 1)
    people = np.round(truth[:, None] + rng.normal(scale=noise, size=(items, 3)))
    people[rng.random(items) < 0.3, 2] = np.nan
    return truth, people, model, rng


def pairs(people, *per_item):
    item, rater = np.nonzero(~np.isnan(people))
    return people[item, rater], *(values[item] for values in per_item)


def test_numeric_figures_match_their_definitions():
    truth, people, model, rng = panel(model_gap=1)
    judge = 0.7 * truth + 2 + rng.normal(scale=0.5, size=len(truth))
    result = compare_judge(Scores.from_matrix(people, model=model), judge)
    h, j, m = pairs(people, judge, model)

    def centred(values):
        return values - np.array([values[m == one].mean() for one in range(3)])[m]

    human = krippendorff.alpha(people.T, level_of_measurement="interval")
    agreement = 1 - ((j - h) ** 2).mean() / ((j[:, None] - h[None, :]) ** 2).mean()
    raters = stats.hmean((~np.isnan(people)).sum(axis=1))
    assert result.human.value == pytest.approx(human)
    assert result.agreement.value == pytest.approx(agreement)
    assert result.gap.value == pytest.approx(agreement - human)
    assert result.rescaled.value == pytest.approx(stats.pearsonr(j, h).statistic)
    assert result.within_model.value == pytest.approx(stats.pearsonr(centred(j), centred(h)).statistic)
    assert result.against_mean.value == pytest.approx(stats.pearsonr(judge, np.nanmean(people, axis=1)).statistic)
    assert result.mean_reliability.value == pytest.approx(1 / (1 + (1 - human) / human / raters))
    assert result.bias.value == pytest.approx((judge - np.nanmean(people, axis=1)).mean())


def test_agreement_on_choices_is_cohens_kappa_over_the_pairs():
    truth, people, _, rng = panel()
    judge = np.round(truth + rng.normal(scale=0.5, size=len(truth)))
    result = compare_judge(Scores.from_matrix(people, nominal=True), judge)
    assert result.agreement.value == pytest.approx(cohen_kappa_score(*pairs(people, judge)))
    assert result.human.value == pytest.approx(krippendorff.alpha(people.T, level_of_measurement="nominal"))
    assert (result.bias.value, result.rescaled.value) == (None, None)


def test_bias_interval_matches_scipys_bca_on_skewed_errors():
    _, people, _, rng = panel(items=40)
    errors = rng.exponential(size=40) ** 2
    reference = stats.bootstrap((errors,), np.mean, n_resamples=50_000, rng=1).confidence_interval
    percentile = stats.bootstrap((errors,), np.mean, method="percentile", rng=1).confidence_interval
    bias = compare_judge(Scores.from_matrix(people), np.nanmean(people, axis=1) + errors, Resampling(50_000)).bias
    assert (bias.low, bias.high) == pytest.approx(tuple(reference), rel=0.02)
    assert bias.high != pytest.approx(percentile.high, rel=0.05)


def test_only_items_with_a_judge_and_two_people_count():
    people = [[1, 2], [3, 3], [4, np.nan], [5, 5]]
    result = compare_judge(Scores.from_matrix(people), [1.5, 3, 7, np.nan])
    assert (result.items, result.bias.value) == (2, 1)


@pytest.mark.parametrize("nominal", [False, True])
def test_a_constant_judge_gets_zero(nominal):
    _, people, _, _ = panel(noise=0.3)
    result = compare_judge(Scores.from_matrix(people, nominal=nominal), np.full(len(people), 5.0))
    assert (result.agreement.value, result.agreement.high) == pytest.approx((0, 0), abs=1e-9)
    assert decide(result).verdict == "not_valid"


@pytest.mark.parametrize("nominal", [False, True])
def test_a_judge_that_only_recognises_the_model_is_not_validated(nominal):
    rng = np.random.default_rng(0)
    model = np.arange(300) % 3
    people = np.where(rng.random((300, 3)) < 0.85, model[:, None], rng.integers(3, size=(300, 3)))
    pooled = compare_judge(Scores.from_matrix(people, nominal=nominal), model)
    result = compare_judge(Scores.from_matrix(people, model=model, nominal=nominal), model)
    assert decide(pooled).verdict == "validated"
    assert result.within_model.value == pytest.approx(0, abs=1e-9)
    assert decide(result).verdict == "inconclusive"
    assert "one model's better items" in decide(result).explanation


@pytest.mark.parametrize(
    ("judge", "verdict"),
    [
        (lambda truth, noise: truth + 0.3 * noise, "validated"),
        (lambda truth, noise: truth + 0.65, "ranks_only"),
        (lambda truth, noise: 5 + (truth - 5) / 4, "ranks_only"),
        (lambda truth, noise: 5 + noise, "not_valid"),
        (lambda truth, noise: 10 - truth, "not_valid"),
        (lambda truth, noise: truth + 0.9 * noise, "inconclusive"),
    ],
)
def test_verdicts(judge, verdict):
    truth, people, model, rng = panel()
    scores = judge(truth, rng.normal(size=len(truth)))
    assert decide(compare_judge(Scores.from_matrix(people, model=model), scores)).verdict == verdict


def test_too_little_data_comes_first():
    truth, people, _, _ = panel(items=30)
    enough = compare_judge(Scores.from_matrix(people), truth)
    short = decide(compare_judge(Scores.from_matrix(people[:29]), truth[:29]))
    assert (short.verdict, short.more_items) == ("too_little_data", 1)
    assert decide(enough, failure_rate=0.10).verdict == "validated"
    assert decide(enough, failure_rate=0.11).verdict == "too_little_data"
    assert decide(enough, Thresholds(min_items=31)).verdict == "too_little_data"


def test_people_who_disagree_or_never_vary_set_no_standard():
    truth, people, _, _ = panel(noise=3)
    noisy = compare_judge(Scores.from_matrix(people), truth)
    constant = compare_judge(Scores.from_matrix(np.full((40, 3), 0.1)), np.full(40, 0.1))
    assert decide(noisy).verdict == decide(constant).verdict == "humans_disagree"
    assert noisy.against_mean.low > 0
    assert (constant.human.value, constant.agreement.value, constant.rescaled.value) == (None, None, None)


def test_the_suggested_number_of_items_decides_an_open_verdict():
    truth, people, _, rng = panel(items=50, seed=3)
    judge = truth + rng.normal(scale=0.8, size=50)
    decision = decide(compare_judge(Scores.from_matrix(people), judge))
    copies = 2 + decision.more_items // 50
    grown = compare_judge(Scores.from_matrix(np.tile(people, (copies, 1))), np.tile(judge, copies))
    assert (decision.verdict, decide(grown).verdict) == ("inconclusive", "validated")
