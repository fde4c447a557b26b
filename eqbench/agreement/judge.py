"""A judge against people on one dimension: the figures that the verdict rests on."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.alpha import NO_VARIATION
from eqbench.agreement.arrays import Floats, compact, divide, tally
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import Clusters, Features, Resampling, Statistic, Totals, Unit, estimate
from eqbench.agreement.scores import Scores

FIGURES = (
    "human",
    "agreement",
    "gap",
    "rescaled",
    "rescaled_gap",
    "within_model",
    "against_mean",
    "mean_reliability",
)
NUMERIC_ONLY = Figure.undefined("choices have no mean or spread")
# Scores are standardised first, so a variance below this is rounding error.
NO_VARIANCE = 1e-11


@dataclass(frozen=True)
class Comparison:
    """`items` have a judge score and two or more human scores. Only `bias` also uses those with one.

    `docs/statistics.md` defines each figure.
    """

    human: Figure
    agreement: Figure
    gap: Figure
    rescaled: Figure
    rescaled_gap: Figure
    within_model: Figure
    against_mean: Figure
    mean_reliability: Figure
    bias: Figure
    human_sd: float | None
    items: int
    models: int
    resampled: Unit
    clusters: int


def compare_judge(people: Scores, judge: ArrayLike, resampling: Resampling | None = None) -> Comparison:
    """`judge` has one score an item, and NaN where there is none."""
    resampling = resampling or Resampling()
    judged = np.asarray(judge, dtype=np.float64)
    if judged.shape != (people.n_items,) or np.isinf(judged).any():
        raise ValueError(f"Give the judge one finite score, or NaN, for each of the {people.n_items} items.")
    usable = ~np.isnan(judged) & (people.counts >= 2)
    paired = people.only(usable)
    clusters = Clusters.of(paired.scenario)
    models = len(np.unique(paired.model))
    return Comparison(
        **_figures(paired, judged[usable], models, clusters, resampling),
        bias=_bias(people, judged, resampling),
        human_sd=float(paired.value.std()) if paired.n_items and not people.nominal else None,
        items=paired.n_items,
        models=models,
        resampled=clusters.unit,
        clusters=clusters.count,
    )


def _figures(
    paired: Scores, judge: Floats, models: int, clusters: Clusters, resampling: Resampling
) -> dict[str, Figure]:
    if not paired.n_items:
        return dict.fromkeys(FIGURES, Figure.undefined("no item has this judge's score and two people's"))
    features, statistic = (_nominal if paired.nominal else _numeric)(paired, judge)
    figures = dict.fromkeys(FIGURES, NUMERIC_ONLY)
    figures |= estimate(features, statistic, clusters, resampling, undefined=NO_VARIATION)

    if models < 2:
        figures["within_model"] = Figure.undefined("the items do not come from several models")
    elif models == paired.n_items:
        figures["within_model"] = Figure.undefined("no model has more than one item")
    elif figures["within_model"].value is None:
        figures["within_model"] = Figure.undefined("people's scores do not vary within any model")
    if not paired.nominal and figures["human"].value is not None:
        if figures["against_mean"].value is None:
            figures["against_mean"] = Figure.undefined("people's mean is the same on every item")
        if figures["human"].value <= 0:
            figures["mean_reliability"] = Figure.undefined("people agree no more than chance would have it")
    return figures


def _bias(people: Scores, judged: Floats, resampling: Resampling) -> Figure:
    if people.nominal:
        return NUMERIC_ONLY
    usable = ~np.isnan(judged) & (people.counts >= 1)
    rated = people.only(usable)
    reason = "no item has both this judge's score and a person's"
    if not rated.n_items:
        return Figure.undefined(reason)
    error = judged[usable] - rated.sum_by_item(rated.value) / rated.counts
    return estimate(
        {"items": np.ones(rated.n_items), "error": error},
        lambda totals: {"bias": totals["error"] / totals["items"]},
        Clusters.of(rated.scenario),
        resampling,
        undefined=reason,
    )["bias"]


def _numeric(paired: Scores, judge: Floats) -> tuple[Features, Statistic]:
    centre, spread = paired.value.mean(), paired.value.std() if np.ptp(paired.value) else 1.0
    scores, judge = (paired.value - centre) / spread, (judge - centre) / spread
    count, total, squares = paired.counts, paired.sum_by_item(scores), paired.sum_by_item(scores**2)
    mean = total / count
    model, n_models = compact(paired.model)
    by_model = partial(tally, np.arange(paired.n_items), model, (paired.n_items, n_models))
    features: Features = {
        # Over pairs of one human score (h) and the judge's score on that item (j).
        "pairs": by_model(count),
        "h": by_model(total),
        "j": by_model(count * judge),
        "hh": squares,
        "jj": count * judge**2,
        "jh": judge * total,
        "disagreement": 2 * count * paired.sum_by_item((scores - mean[paired.item]) ** 2) / (count - 1),
        # Over items, with the people's mean (m).
        "items": np.ones(paired.n_items),
        "inverse_count": 1 / count,
        "item_m": mean,
        "item_j": judge,
        "item_mm": mean**2,
        "item_jj": judge**2,
        "item_jm": judge * mean,
    }
    return features, _numeric_figures


def _numeric_figures(totals: Totals) -> dict[str, Floats]:
    n = totals["pairs"].sum(axis=1)
    mean_h, mean_j = totals["h"].sum(axis=1) / n, totals["j"].sum(axis=1) / n
    var_h, var_j = totals["hh"] / n - mean_h**2, totals["jj"] / n - mean_j**2
    covariance = np.where(var_j > NO_VARIANCE, totals["jh"] / n - mean_j * mean_h, 0)
    chance_distance = var_j + var_h + (mean_j - mean_h) ** 2
    human = 1 - divide((n - 1) * totals["disagreement"], 2 * n**2 * var_h, var_h > NO_VARIANCE)
    agreement = divide(2 * covariance, chance_distance, chance_distance > NO_VARIANCE)
    rescaled = _correlation(covariance, var_j, var_h)

    def within_models(one: str, other: str) -> Floats:
        between = divide(totals[one] * totals[other], totals["pairs"], totals["pairs"] > 0.5, otherwise=0)
        within: Floats = (totals[one + other] - between.sum(axis=1)) / n
        return within

    def over_items(one: str, other: str) -> Floats:
        items = totals["items"]
        return totals[f"item_{one}{other}"] / items - totals[f"item_{one}"] * totals[f"item_{other}"] / items**2

    raters = totals["items"] / totals["inverse_count"]
    above_chance = np.maximum(human, 0)
    return {
        "human": human,
        "agreement": agreement,
        "gap": agreement - human,
        "rescaled": rescaled,
        "rescaled_gap": rescaled - human,
        "within_model": _correlation(within_models("j", "h"), within_models("j", "j"), within_models("h", "h")),
        "against_mean": _correlation(over_items("j", "m"), over_items("j", "j"), over_items("m", "m")),
        # Spearman-Brown, for the harmonic mean of the number of raters.
        "mean_reliability": raters * above_chance / (1 + (raters - 1) * above_chance),
    }


def _correlation(covariance: Floats, var_judge: Floats, var_people: Floats) -> Floats:
    """Pearson's r. A judge that never varies tells nothing about people who do, and gets 0."""
    both_vary = (var_judge > NO_VARIANCE) & (var_people > NO_VARIANCE)
    r = divide(covariance, np.sqrt(np.abs(var_judge * var_people)), both_vary, otherwise=0)
    return np.where(var_people > NO_VARIANCE, np.clip(r, -1, 1), np.nan)


def _nominal(paired: Scores, judge: Floats) -> tuple[Features, Statistic]:
    choices = np.union1d(paired.value, judge)
    chosen, judge_chose = np.searchsorted(choices, paired.value), np.searchsorted(choices, judge)
    model, n_models = compact(paired.model)
    count, shape = paired.counts, (paired.n_items, n_models * len(choices))
    people = tally(paired.item, model[paired.item] * len(choices) + chosen, shape)
    features: Features = {
        "people": people,
        "judge": tally(np.arange(paired.n_items), model * len(choices) + judge_chose, shape, count),
        "mismatches": paired.sum_by_item((chosen != judge_chose[paired.item]).astype(np.float64)),
        "disagreement": (count**2 - people.power(2).sum(axis=1)) / (count - 1),
    }
    return features, partial(_nominal_figures, n_choices=len(choices))


def _nominal_figures(totals: Totals, *, n_choices: int) -> dict[str, Floats]:
    people, judge = (totals[side].reshape(len(totals[side]), -1, n_choices) for side in ("people", "judge"))

    def beyond_chance(people: Floats, judge: Floats) -> Floats:
        """Chance is worked out within each group of the middle axis."""
        pairs = people.sum(axis=2)
        matches = divide((people * judge).sum(axis=2), pairs, pairs > 0.5, otherwise=0)
        expected = (pairs - matches).sum(axis=1)
        return 1 - divide(totals["mismatches"], expected, expected > NO_VARIANCE)

    pooled = people.sum(axis=1)
    n = pooled.sum(axis=1)
    expected = n**2 - (pooled**2).sum(axis=1)
    human = 1 - divide((n - 1) * totals["disagreement"], expected, expected > 0.5)
    agreement = beyond_chance(pooled[:, None], judge.sum(axis=1, keepdims=True))
    return {
        "human": human,
        "agreement": agreement,
        "gap": agreement - human,
        "within_model": beyond_chance(people, judge),
    }
