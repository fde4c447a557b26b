"""Compares a judge with people on one dimension, giving the figures that the verdict rests on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats
from eqbench.agreement.concordance import bias_estimator, compared_figures, difference_estimator, judge_estimator
from eqbench.agreement.figure import Figure
from eqbench.agreement.intervals import Replicates
from eqbench.agreement.resampling import Bootstrap, Resampling, Unit, estimate, shares_draws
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


@dataclass(frozen=True)
class BriefComparison:
    """Has the main figures of a `Comparison`, which take half the time."""

    items: int
    clusters: int
    human: Figure
    agreement: Figure
    gap: Figure
    rescaled: Figure
    bias: Figure


def compare_judge(people: Scores, judge: ArrayLike, resampling: Resampling | None = None) -> Comparison:
    """`judge` has a score for each item, and NaN where there is none."""
    resampling = resampling or Resampling()
    paired, figures = _figures(people, people.per_item(judge), resampling, brief=False)
    return Comparison(
        **_explained(figures, paired) if paired.n_items else figures,
        human_sd=float(paired.value.std()) if paired.n_items and not people.nominal else None,
        items=paired.n_items,
        models=paired.models[1],
        resampled=paired.clusters.unit,
        clusters=paired.clusters.count,
        confidence=resampling.confidence,
    )


def compare_briefly(people: Scores, judge: Floats, resampling: Resampling) -> BriefComparison:
    paired, figures = _figures(people, judge, resampling, brief=True)
    main = (figures[name] for name in ("human", "agreement", "gap", "rescaled", "bias"))
    return BriefComparison(paired.n_items, paired.clusters.count, *main)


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

    def replicates(paired: Scores, judge: Floats) -> Replicates:
        return Bootstrap(judge_estimator(paired, judge, brief=True), resampling).replicates(compared_figures)

    on_every_item = cache(lambda index: replicates(people.paired, judges[index][people.counts >= 2]))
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


def _figures(people: Scores, judge: Floats, resampling: Resampling, *, brief: bool) -> tuple[Scores, dict[str, Figure]]:
    """Returns people's scores on the items that can be compared, and the figures."""
    paired, usable = people.scored_by(judge)
    if paired.n_items:
        figures = dict.fromkeys(FIGURES, Figure.undefined(NUMERIC_ONLY))
        figures |= estimate(judge_estimator(paired, judge[usable], brief=brief), resampling)
        figures |= {name: figures[name].within(-1, 1) for name in _COEFFICIENTS}
    else:
        figures = dict.fromkeys(FIGURES, Figure.undefined("no item has this judge's score and two people's"))
    if not people.nominal and (comparable(people, judge, min_people=1) != usable).any():
        rated, usable = people.scored_by(judge, min_people=1)
        figures |= estimate(bias_estimator(rated, judge[usable]), resampling)
    return paired, figures


def _explained(figures: dict[str, Figure], paired: Scores) -> dict[str, Figure]:
    """Gives the true reason for each figure that is undefined, or means nothing, on these items."""
    figures, models = figures | {"mean_reliability": figures["mean_reliability"].within(0, 1)}, paired.models[1]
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
