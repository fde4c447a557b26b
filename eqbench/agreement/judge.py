"""Compares a judge with people on one dimension, giving the figures that the verdict rests on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats
from eqbench.agreement.concordance import bias_estimator, difference_estimator, judge_estimator
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import Clusters, Resampling, Unit, estimate
from eqbench.agreement.scores import NUMERIC_ONLY, Scores, comparable

_COEFFICIENTS = ("human", "agreement", "rescaled", "within_model", "against_mean")
FIGURES = (*_COEFFICIENTS, "gap", "rescaled_gap", "mean_reliability", "bias")


@dataclass(frozen=True)
class Comparison:
    """`items` have a judge score and two or more human scores. Only `bias` also uses those with one.

    `docs/reference/statistics.md` defines each figure.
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
    confidence: float


@dataclass(frozen=True)
class Difference:
    """Holds the first judge's figures minus the second's, on the `items` that both scored."""

    agreement: Figure
    rescaled: Figure
    items: int


def compare_judge(people: Scores, judge: ArrayLike, resampling: Resampling | None = None) -> Comparison:
    """`judge` has a score for each item, and NaN where there is none."""
    resampling = resampling or Resampling()
    judged = people.per_item(judge)
    usable, rated = comparable(people, judged), comparable(people, judged, min_people=1)
    paired = people.only(usable)
    clusters, models = Clusters.of(paired.scenario, always=paired.is_clustered), len(np.unique(paired.model))
    figures = _figures(paired, judged[usable], models, resampling)
    if not people.nominal and (rated != usable).any():
        figures |= estimate(bias_estimator(people.only(rated), judged[rated]), resampling)
    return Comparison(
        **figures,
        human_sd=float(paired.value.std()) if paired.n_items and not people.nominal else None,
        items=paired.n_items,
        models=models,
        resampled=clusters.unit,
        clusters=clusters.count,
        confidence=resampling.confidence,
    )


def judge_difference(
    people: Scores, one: ArrayLike, other: ArrayLike, resampling: Resampling | None = None
) -> Difference:
    """Estimates how much better `one` judge agrees with people than the `other`, with a paired BCa interval."""
    first, second = people.per_item(one), people.per_item(other)
    usable = comparable(people, first, second)
    if not usable.any():
        undefined = Figure.undefined("no item has both judges' scores and two people's")
        return Difference(undefined, undefined, 0)
    estimator = difference_estimator(people.only(usable), first[usable], second[usable])
    figures = {"rescaled": Figure.undefined(NUMERIC_ONLY)} | estimate(estimator, resampling or Resampling())
    return Difference(**figures, items=int(usable.sum()))


def _figures(paired: Scores, judge: Floats, models: int, resampling: Resampling) -> dict[str, Figure]:
    if not paired.n_items:
        return dict.fromkeys(FIGURES, Figure.undefined("no item has this judge's score and two people's"))
    figures = dict.fromkeys(FIGURES, Figure.undefined(NUMERIC_ONLY))
    figures |= estimate(judge_estimator(paired, judge), resampling)
    figures |= {name: figures[name].within(-1, 1) for name in _COEFFICIENTS}
    figures["mean_reliability"] = figures["mean_reliability"].within(0, 1)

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
