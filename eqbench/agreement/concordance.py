"""Builds the verdict's estimators, which pair a judge's scores with each human score."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.alpha import interval_alpha, interval_disagreement, nominal_alpha, nominal_disagreement
from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, divide, moments, rows_of, tally
from eqbench.agreement.estimator import Estimator, Features, Totals, Values
from eqbench.agreement.resampling import shares_draws
from eqbench.agreement.scores import Scores
from eqbench.agreement.sets import judge_on_sets


def judge_estimator(paired: Scores, judge: Floats, *, brief: bool = False) -> Estimator:
    """A `brief` one may leave out all figures but `human`, `agreement`, `gap`, `rescaled` and `bias`."""
    if paired.nominal:
        return (judge_on_sets if paired.are_sets else _on_choices)(paired, judge)
    return _on_a_scale(paired, judge, brief)


def bias_estimator(rated: Scores, judge: Floats) -> Estimator:
    def describe(table: csr_array, items: Ints) -> Features:
        return {"items": np.ones(len(items)), "error": judge[items] - table @ rated.domain / table.sum(axis=1)}

    return Estimator(rated, describe, lambda totals: {"bias": totals["error"] / totals["items"]}, min_scores=1)


def compared_figures(figures: Values) -> Values:
    """Selects those on which two judges are compared."""
    return {name: figures[name] for name in ("agreement", "rescaled") if name in figures}


def difference_estimator(paired: Scores, judge_a: Floats, judge_b: Floats) -> Estimator:
    """Estimates each figure of `judge_a` minus that of `judge_b`, on the same resample."""
    sides = {"a ": judge_estimator(paired, judge_a, brief=True), "b ": judge_estimator(paired, judge_b, brief=True)}

    def describe(table: csr_array, items: Ints) -> Features:
        return {
            side + name: feature
            for side, estimator in sides.items()
            for name, feature in estimator.describe(table, items).items()
        }

    def compute(totals: Totals) -> Values:
        first, second = (
            estimator.compute(
                {name.removeprefix(side): total for name, total in totals.items() if name.startswith(side)}
            )
            for side, estimator in sides.items()
        )
        return {name: first[name] - second[name] for name in compared_figures(first)}

    return Estimator(paired, describe, compute)


def _on_a_scale(paired: Scores, judge: Floats, brief: bool) -> Estimator:
    domain, judge_scores = paired.standardised(paired.domain), paired.standardised(judge)
    model, n_models = paired.models
    # Where the draws depend on the features, leaving some out would give a figure a second interval.
    is_trimmed = brief and shares_draws(paired)

    def describe(table: csr_array, items: Ints) -> Features:
        count, total, squares = moments(table, domain)
        mean, j = total / count, judge_scores[items]

        def by_model(values: Floats) -> Floats | csr_array:
            if n_models == 1:
                return values
            return csr_array((values, model[items], np.arange(len(items) + 1)), shape=(len(items), n_models))

        features = {
            # Over pairs of one human score (h) and the judge's score on that item (j).
            "pairs": by_model(count),
            "h": by_model(total),
            "j": by_model(count * j),
            "hh": squares,
            "jj": count * j**2,
            "jh": j * total,
            "disagreement": interval_disagreement(count, total, squares),
            # Over items, with the people's mean (m).
            "items": np.ones(len(items)),
        }
        if not is_trimmed:
            features |= {"inverse_count": 1 / count, "item_m": mean, "item_j": j}
            features |= {"item_mm": mean**2, "item_jj": j**2, "item_jm": j * mean}
        return features | {"error": judge[items] - table @ paired.domain / count}

    return Estimator(paired, describe, _main_figures if brief else _scale_figures)


def _of_all_models(by_model: Floats) -> Floats:
    """With one model, its totals are a single column."""
    total: Floats = by_model if by_model.ndim == 1 else by_model.sum(axis=1)
    return total


def _main_figures(totals: Totals) -> Values:
    n, sum_h, sum_j = (_of_all_models(totals[name]) for name in ("pairs", "h", "j"))
    mean_h, mean_j = sum_h / n, sum_j / n
    var_h, var_j = totals["hh"] / n - mean_h**2, totals["jj"] / n - mean_j**2
    covariance = np.where(var_j > NO_VARIANCE, totals["jh"] / n - mean_j * mean_h, 0)
    chance_distance = var_j + var_h + (mean_j - mean_h) ** 2
    human = interval_alpha(totals["disagreement"], n, sum_h, totals["hh"])
    agreement = divide(2 * covariance, chance_distance, chance_distance > NO_VARIANCE)
    return {
        "human": human,
        "agreement": agreement,
        "gap": agreement - human,
        "rescaled": _correlation(covariance, var_j, var_h),
        "bias": totals["error"] / totals["items"],
    }


def _scale_figures(totals: Totals) -> Values:
    figures, n, items = _main_figures(totals), _of_all_models(totals["pairs"]), totals["items"]

    def within_models(x: str, y: str) -> Floats:
        between = divide(totals[x] * totals[y], totals["pairs"], totals["pairs"] > 0.5, otherwise=0)
        within: Floats = (totals[x + y] - _of_all_models(between)) / n
        return within

    def over_items(x: str, y: str) -> Floats:
        return totals[f"item_{x}{y}"] / items - totals[f"item_{x}"] * totals[f"item_{y}"] / items**2

    raters, above_chance = items / totals["inverse_count"], np.maximum(figures["human"], 0)
    return figures | {
        "rescaled_gap": figures["rescaled"] - figures["human"],
        "within_model": _correlation(within_models("j", "h"), within_models("j", "j"), within_models("h", "h")),
        "against_mean": _correlation(over_items("j", "m"), over_items("j", "j"), over_items("m", "m")),
        # Spearman-Brown, for the harmonic mean of the number of raters.
        "mean_reliability": raters * above_chance / (1 + (raters - 1) * above_chance),
    }


def _correlation(covariance: Floats, var_judge: Floats, var_people: Floats) -> Floats:
    """Returns Pearson's r. A judge that never varies tells nothing about people who do, and gets 0."""
    both_vary = (var_judge > NO_VARIANCE) & (var_people > NO_VARIANCE)
    r = divide(covariance, np.sqrt(np.abs(var_judge * var_people)), both_vary, otherwise=0)
    return np.where(var_people > NO_VARIANCE, np.clip(r, -1, 1), np.nan)


def _on_choices(paired: Scores, judge: Floats) -> Estimator:
    choices = np.union1d(paired.domain, judge)
    choice_of_code, judge_chose = np.searchsorted(choices, paired.domain), np.searchsorted(choices, judge)
    model, n_models = paired.models

    def describe(table: csr_array, items: Ints) -> Features:
        rows, count, shape = np.arange(len(items)), table.sum(axis=1), (len(items), n_models * len(choices))
        row, chosen = rows_of(table), choice_of_code[table.indices]
        offset = model[items] * len(choices)
        mismatches = np.bincount(row, table.data * (chosen != judge_chose[items][row]), len(items))
        return {
            "people": tally(row, offset[row] + chosen, shape, table.data),
            "judge": tally(rows, offset + judge_chose[items], shape, count),
            "mismatches": mismatches.astype(np.float64),
            "disagreement": nominal_disagreement(table),
        }

    return Estimator(paired, describe, partial(_choice_figures, n_choices=len(choices)))


def _choice_figures(totals: Totals, *, n_choices: int) -> Values:
    people, judge = (totals[side].reshape(len(totals[side]), -1, n_choices) for side in ("people", "judge"))

    def beyond_chance(people: Floats, judge: Floats) -> Floats:
        """Chance is worked out within each group of the middle axis."""
        pairs = people.sum(axis=2)
        matches = divide((people * judge).sum(axis=2), pairs, pairs > 0.5, otherwise=0)
        expected = (pairs - matches).sum(axis=1)
        return 1 - divide(totals["mismatches"], expected, expected > NO_VARIANCE)

    human = nominal_alpha(totals["disagreement"], people.sum(axis=1))
    agreement = beyond_chance(people.sum(axis=1, keepdims=True), judge.sum(axis=1, keepdims=True))
    within_model = beyond_chance(people, judge)
    return {"human": human, "agreement": agreement, "gap": agreement - human, "within_model": within_model}
