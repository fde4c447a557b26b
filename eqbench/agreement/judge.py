"""Compares a judge with people on one dimension, giving the figures that the verdict rests on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.concordance import (
    COMPARED,
    bias_estimator,
    difference_estimator,
    judge_estimator,
    judges_estimator,
)
from eqbench.agreement.estimator import Values
from eqbench.agreement.figure import Figure
from eqbench.agreement.intervals import Replicates
from eqbench.agreement.resampling import Bootstrap, Resampling, Unit, estimate, shares_draws
from eqbench.agreement.scores import NUMERIC_ONLY, Scores

_COEFFICIENTS = ("human", "agreement", "rescaled", "within_model", "against_mean")
FIGURES = (*_COEFFICIENTS, "gap", "rescaled_gap", "mean_reliability", "bias")
NOT_COMPARABLE = "no item has this judge's score and two people's"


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


@dataclass(frozen=True, eq=False)
class Examination:
    """Resamples one judge beside people, once for its comparison and for all else that follows from those figures."""

    people: Scores
    judge: Floats
    resampling: Resampling

    @cached_property
    def bootstrap(self) -> Bootstrap | None:
        """It is None where no item has the judge's score and two people's."""
        paired, usable = self._comparable
        return Bootstrap(judge_estimator(paired, self.judge[usable]), self.resampling) if paired.n_items else None

    @cached_property
    def _comparable(self) -> tuple[Scores, Mask]:
        return self.people.scored_by(self.judge)

    def comparison(self) -> Comparison:
        paired, _ = self._comparable
        if self.bootstrap:
            figures = _explained(self.bootstrap.figures(), paired)
        else:
            figures = dict.fromkeys(FIGURES, Figure.undefined(NOT_COMPARABLE))
        return Comparison(
            **figures | {"bias": bias_on_all_rated(figures["bias"], self.people, self.judge, self.resampling)},
            human_sd=float(paired.value.std()) if paired.n_items and not paired.nominal else None,
            items=paired.n_items,
            models=paired.models[1],
            resampled=paired.clusters.unit,
            clusters=paired.clusters.count,
            confidence=self.resampling.confidence,
        )


def compare_judge(people: Scores, judge: ArrayLike, resampling: Resampling | None = None) -> Comparison:
    """`judge` has a score for each item, and NaN where there is none."""
    return Examination(people, people.per_item(judge), resampling or Resampling()).comparison()


def bias_on_all_rated(on_paired: Figure, people: Scores, judge: Floats, resampling: Resampling) -> Figure:
    """Estimates the bias again, if the judge also scored items that only one person rated."""
    if people.nominal or np.isnan(judge[people.counts == 1]).all():
        return on_paired
    rated, usable = people.scored_by(judge, min_people=1)
    return estimate(bias_estimator(rated, judge[usable]), resampling)["bias"]


def judge_difference(
    people: Scores, one: ArrayLike, other: ArrayLike, resampling: Resampling | None = None
) -> Difference:
    """Estimates how much better `one` judge agrees with people than the `other`, with a paired BCa interval."""
    judges = [people.per_item(one), people.per_item(other)]
    return next(judge_differences(people, judges, [(0, 1)], resampling or Resampling()))


def judge_differences(
    people: Scores, judges: Sequence[Floats], pairs: Iterable[tuple[int, int]], resampling: Resampling
) -> Iterator[Difference]:
    """Yields the difference for each pair of indices. A judge that missed no item is resampled once for all of them."""

    @cache
    def on_every_item(index: int) -> Replicates:
        paired, usable = people.scored_by(judges[index])
        judge = judges[index][usable]
        estimator = judge_estimator(paired, judge) if paired.nominal else judges_estimator(paired, {"": judge})
        return Bootstrap(estimator, resampling).replicates(_compared)

    for one, other in pairs:
        paired, usable = people.scored_by(judges[one], judges[other])
        if not paired.n_items:
            undefined = Figure.undefined("no item has both judges' scores and two people's")
            yield Difference(undefined, undefined, 0)
            continue
        if paired is people.paired and shares_draws(paired):
            figures = (on_every_item(one) - on_every_item(other)).figures(resampling.confidence)
        else:
            figures = estimate(difference_estimator(paired, judges[one][usable], judges[other][usable]), resampling)
        yield Difference(**{"rescaled": Figure.undefined(NUMERIC_ONLY)} | figures, items=paired.n_items)


def _compared(figures: Values) -> Values:
    return {name: figures[name] for name in COMPARED if name in figures}


def _explained(estimated: dict[str, Figure], paired: Scores) -> dict[str, Figure]:
    """Keeps each interval in its range, and says why a figure is undefined or means nothing on these items."""
    figures, models = dict.fromkeys(FIGURES, Figure.undefined(NUMERIC_ONLY)) | estimated, paired.models[1]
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
