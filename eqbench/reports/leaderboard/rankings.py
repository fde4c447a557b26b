"""The three rankings of one dimension, and how they differ."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Mask
from eqbench.agreement.ranking import ModelEstimates, compare_rankings
from eqbench.reports.calibration.scores import SpotCheck
from eqbench.reports.leaderboard.order import Order, OrderChecker
from eqbench.reports.leaderboard.scores import JudgeColumn, RankingData
from eqbench.reports.results import AsFigure, JsonFigure, Omitted, Result

BASES = {"carried_over": "carried over", "spot_checked": "spot-checked"}


class ModelScore(Figure, Result):
    """A figure comes with its ranks, unless it is undefined or `partial`. A corrected one has a `judge_weight`.

    A model that people did not rate, or only spot-checked, has a `basis` instead. Its ranks are among the others.
    """

    items: int = 0
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    judge_weight: float | None = None
    partial: bool | None = None
    basis: Literal["carried_over", "spot_checked"] | None = None

    def as_json(self) -> dict[str, float | str | None]:
        added = {name: getattr(self, name) for name in ModelScore.__annotations__}
        return super().as_json() | {name: value for name, value in added.items() if value is not None}


ModelScores = dict[str, Annotated[ModelScore, AsFigure()]]


class Reversal(Result):
    higher_by_judge: str
    higher_by_people: str
    judge: JsonFigure
    people: JsonFigure
    is_clear: bool


class CarryOver(Result):
    """How a judge placed the new models. Where it has not `passed` its check, `reason` says why.

    Their figures are on the dimensions `of`, as are people's figures for the `rated_models` that they are ranked among.
    """

    passed: bool
    of: list[str]
    spot_checks: dict[str, SpotCheck]
    rated_models: dict[str, JsonFigure]
    reason: Omitted[str] = None


class RankingComparison(Result):
    """`ratings_saved` is how many more ratings people alone would need for intervals as narrow."""

    kendall: JsonFigure
    ratings_saved: JsonFigure
    reversals: list[Reversal]
    order: Order
    carry_over: Omitted[CarryOver] = None


class JudgeRanking(Result):
    judge: ModelScores
    corrected: ModelScores
    comparison: RankingComparison


class _Labelled(Result):
    label: str
    direction: str


class _Combined(_Labelled):
    of: list[str]
    range: list[int] | None


class Ranking(_Labelled):
    """Where the models cannot be ranked, the columns are empty and `reason` says why.

    People are those of the group `reference`, if there are several. For a `crowd`, intervals allow for who rated.
    """

    reference: str | None
    crowd: bool
    humans: ModelScores
    judges: dict[str, ModelScores]
    corrected: dict[str, ModelScores]
    comparisons: dict[str, RankingComparison]
    panel: JudgeRanking | None
    panel_of: list[str]
    reason: Omitted[str] = None

    def by_judge(self, name: str) -> JudgeRanking:
        return JudgeRanking(self.judges[name], self.corrected[name], self.comparisons[name])

    def left_out_by(self, judge: JudgeRanking) -> list[str]:
        """Returns the dimensions that this ranking has, and the judge's figures for new models lack."""
        carried = judge.comparison.carry_over
        return [key for key in self.of if key not in carried.of] if carried and isinstance(self, _Combined) else []

    @staticmethod
    def without_models(label: str, direction: str, reason: str) -> "Ranking":
        return Ranking(label, direction, None, False, {}, {}, {}, {}, None, [], reason)


class OverallRanking(Ranking, _Combined):
    """Ranks by the mean `of` several dimensions, on a scale with this `range`."""


def ranking_of(data: RankingData, label: str) -> Ranking:
    checker, parts = OrderChecker(data), data.dataset.parts
    humans, unhelped = parts.get(
        "people's ranking",
        data.peoples_key,
        lambda: (_scores(data, data.humans), _scores(data, data.humans, is_corrected=True)),
    )

    def by(*judges: str) -> JudgeRanking:
        return parts.get("ranking", data.key_with(*judges), lambda: _with_judges(checker, unhelped, *judges))

    judges = {name: by(name) for name in data.judges}
    return Ranking(
        label,
        data.direction,
        reference=data.reference,
        crowd=data.is_a_crowd,
        humans=humans,
        judges={name: ranking.judge for name, ranking in judges.items()},
        corrected={name: ranking.corrected for name, ranking in judges.items()},
        comparisons={name: ranking.comparison for name, ranking in judges.items()},
        panel=by(*data.panel) if data.panel else None,
        panel_of=data.panel,
    )


def _corrected(data: RankingData, column: JudgeColumn) -> ModelEstimates:
    people, judge = data.by_people, column.scores
    if not column.complete.all():
        # What a judge scored before it stopped is no random sample, so it corrects nothing.
        judge = np.where(np.isin(data.sides, np.flatnonzero(~column.complete)).any(axis=0), np.nan, judge)
    if np.isnan(judge[people.evidence.votes == 0]).all():
        return data.humans
    return people.allowing_for_raters(data.rank(replace(people.evidence, judge=judge)))


def _with_judges(checker: OrderChecker, unhelped: ModelScores, *judges: str) -> JudgeRanking:
    """`unhelped` is the corrected column of a judge that scored nothing but what people rated."""
    data, reversals = checker.data, []
    column, rated = data.column_of(*judges), data.by_people.evidence.votes
    corrected = _corrected(data, column)
    ranked = column.estimates.only(column.ranked)
    kendall, pairs = compare_rankings(ranked, data.humans, data.dataset.resamples, rated > 0)
    for pair in sorted(pairs, key=lambda pair: pair.by_second.high or 0):
        is_clear = pair.by_first.surely_over(0) and pair.by_second.surely_under(0)
        models = data.models[pair.ahead], data.models[pair.behind]
        reversals.append(Reversal(*models, pair.by_first, pair.by_second, is_clear))
    saved = _ratings_saved(data.humans, corrected, rated.sum())
    comparison = RankingComparison(kendall, saved, reversals, checker.order_of(*judges))
    alone = _scores(data, column.estimates, complete=column.ranked)
    helped = dict(unhelped) if corrected is data.humans else _scores(data, corrected, is_corrected=True)
    return JudgeRanking(alone, helped, comparison)


def _scores(
    data: RankingData, estimates: ModelEstimates, *, complete: Mask | None = None, is_corrected: bool = False
) -> ModelScores:
    ranked, scores = estimates if complete is None else estimates.only(complete), {}
    ranks = ranked.ranks(data.dataset.resamples.confidence, lowest_first=data.direction == "higher_is_worse")
    for index, model in enumerate(data.models):
        figure, (rank, best, worst) = estimates.figures[index], ranks[index] or (None, None, None)
        scores[model] = ModelScore(
            **vars(figure),
            items=int(estimates.items[index]),
            rank=rank,
            best_rank=best,
            worst_rank=worst,
            judge_weight=float(estimates.tuning[index]) if rank and is_corrected else None,
            partial=True if figure.value is not None and not rank else None,
        )
    return scores


def _ratings_saved(humans: ModelEstimates, corrected: ModelEstimates, ratings: float) -> Figure:
    both = ~np.isnan(humans.variances + corrected.variances)
    if not corrected.variances[both].sum():
        return Figure.undefined("there is no interval to narrow")
    return Figure(max(0, round(ratings * (humans.variances[both].sum() / corrected.variances[both].sum() - 1))))
