"""Builds the verdict's estimators, which pair a judge's scores with each human score."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.alpha import interval_alpha, interval_disagreement, nominal_alpha, nominal_disagreement
from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, divide, moments, rows_of, tally
from eqbench.agreement.estimator import Estimator, Features, Totals, Values
from eqbench.agreement.resampling import shares_draws
from eqbench.agreement.scores import Scores
from eqbench.agreement.sets import judge_on_sets

# The figures on which one judge is compared with another.
COMPARED = ("agreement", "rescaled")
# The draws of a large study with no scenarios depend on this order.
_SCALE_FEATURES = (
    *("pairs", "h", "j", "hh", "jj", "jh", "disagreement", "items", "inverse_count"),
    *("item_m", "item_j", "item_mm", "item_jj", "item_jm", "error"),
)


def judge_estimator(paired: Scores, judge: Floats) -> Estimator:
    return (judge_on_sets if paired.are_sets else _on_choices if paired.nominal else _on_a_scale)(paired, judge)


def judges_estimator(paired: Scores, judges: Mapping[str, Floats]) -> Estimator:
    """Estimates `human` on a scale, and each judge's main figures. A judge's key is a suffix to their names."""

    def describe(table: csr_array, items: Ints) -> Features:
        rows = _Rows(paired, table, items)
        features = rows.of_people()
        for suffix, judge in judges.items():
            features |= {name + suffix: feature for name, feature in rows.of_judge(judge).items()}
        return features

    return Estimator(paired, describe, partial(_main_figures, suffixes=list(judges)))


def bias_estimator(rated: Scores, judge: Floats) -> Estimator:
    def describe(table: csr_array, items: Ints) -> Features:
        return {"items": np.ones(len(items)), "error": judge[items] - table @ rated.domain / table.sum(axis=1)}

    return Estimator(rated, describe, lambda totals: {"bias": totals["error"] / totals["items"]}, min_scores=1)


def difference_estimator(paired: Scores, judge_a: Floats, judge_b: Floats) -> Estimator:
    """Estimates each figure of `judge_a` minus that of `judge_b`, on the same resample."""
    if not paired.nominal and shares_draws(paired):
        both = judges_estimator(paired, {" a": judge_a, " b": judge_b})

        def differences(totals: Totals) -> Values:
            figures = both.compute(totals)
            return {name: figures[f"{name} a"] - figures[f"{name} b"] for name in COMPARED}

        return Estimator(paired, both.describe, differences)
    sides = {"a ": judge_estimator(paired, judge_a), "b ": judge_estimator(paired, judge_b)}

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
        return {name: first[name] - second[name] for name in COMPARED if name in first}

    return Estimator(paired, describe, compute)


class _Rows:
    """Describes rows of scores on a scale, by sums over pairs of a human score (h) and the judge's score (j)."""

    def __init__(self, paired: Scores, table: csr_array, items: Ints) -> None:
        self.paired, self.items = paired, items
        self.count, self.total, self.squares = moments(table, paired.standardised(paired.domain))
        self.unscaled_mean = table @ paired.domain / self.count

    def of_people(self) -> dict[str, Floats | csr_array]:
        return {
            "pairs": self._by_model(self.count),
            "h": self._by_model(self.total),
            "hh": self.squares,
            "disagreement": interval_disagreement(self.count, self.total, self.squares),
            "items": np.ones(len(self.items)),
        }

    def of_judge(self, judge: Floats) -> dict[str, Floats | csr_array]:
        j = self.paired.standardised(unscaled := judge[self.items])
        sums = {"j": self._by_model(self.count * j), "jj": self.count * j**2, "jh": j * self.total}
        return sums | {"error": unscaled - self.unscaled_mean}

    def over_items(self, judge: Floats) -> dict[str, Floats]:
        """Pairs the judge's score with people's mean (m)."""
        m, j = self.total / self.count, self.paired.standardised(judge[self.items])
        sums = {"item_m": m, "item_j": j, "item_mm": m**2, "item_jj": j**2, "item_jm": j * m}
        return {"inverse_count": 1 / self.count} | sums

    def _by_model(self, values: Floats) -> Floats | csr_array:
        model, n_models = self.paired.models
        if n_models == 1:
            return values
        return csr_array((values, model[self.items], np.arange(len(values) + 1)), shape=(len(values), n_models))


def _on_a_scale(paired: Scores, judge: Floats) -> Estimator:
    def describe(table: csr_array, items: Ints) -> Features:
        rows = _Rows(paired, table, items)
        features = {**rows.of_people(), **rows.of_judge(judge), **rows.over_items(judge)}
        return {name: features[name] for name in _SCALE_FEATURES}

    return Estimator(paired, describe, _scale_figures)


def _of_all_models(by_model: Floats) -> Floats:
    """With one model, its totals are a single column."""
    total: Floats = by_model if by_model.ndim == 1 else by_model.sum(axis=1)
    return total


def _main_figures(totals: Totals, suffixes: Sequence[str] = ("",)) -> Values:
    """Each judge's totals and figures have its suffix."""
    n, sum_h = _of_all_models(totals["pairs"]), _of_all_models(totals["h"])
    mean_h, human = sum_h / n, interval_alpha(totals["disagreement"], n, sum_h, totals["hh"])
    var_h, figures = totals["hh"] / n - mean_h**2, {"human": human}
    for suffix in suffixes:
        mean_j = _of_all_models(totals["j" + suffix]) / n
        var_j = totals["jj" + suffix] / n - mean_j**2
        covariance = np.where(var_j > NO_VARIANCE, totals["jh" + suffix] / n - mean_j * mean_h, 0)
        chance_distance = var_j + var_h + (mean_j - mean_h) ** 2
        figures["agreement" + suffix] = divide(2 * covariance, chance_distance, chance_distance > NO_VARIANCE)
        figures["gap" + suffix] = figures["agreement" + suffix] - human
        figures["rescaled" + suffix] = _correlation(covariance, var_j, var_h)
        figures["bias" + suffix] = totals["error" + suffix] / totals["items"]
    return figures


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
    return np.where(var_people > NO_VARIANCE, np.minimum(np.maximum(r, -1), 1), np.nan)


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
