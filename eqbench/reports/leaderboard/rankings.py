"""The three rankings of one dimension, and how they differ."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats
from eqbench.agreement.ranking import Evidence, ModelEstimates, Resamples, compare_rankings
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.reports.results import AsFigure, JsonFigure, Omitted, Result


class ModelScore(Figure, Result):
    """A model's figure comes with its ranks, unless it is undefined. Only a corrected one has a `judge_weight`."""

    items: int = 0
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    judge_weight: float | None = None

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


class RankingComparison(Result):
    """`ratings_saved` is how many more ratings people alone would need for intervals as narrow."""

    kendall: JsonFigure
    ratings_saved: JsonFigure
    reversals: list[Reversal]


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
    """Where the models cannot be ranked, the columns are empty and `reason` says why."""

    humans: ModelScores
    judges: dict[str, ModelScores]
    corrected: dict[str, ModelScores]
    comparisons: dict[str, RankingComparison]
    panel: JudgeRanking | None
    reason: Omitted[str] = None


class OverallRanking(Ranking, _Combined):
    """Ranks by the mean `of` several dimensions, on a scale with this `range`."""


@dataclass(frozen=True, eq=False)
class Ranker:
    data: RankingData
    resamples: Resamples
    direction: str

    def ranking(self, label: str) -> Ranking:
        data = self.data
        people, votes = data.means(data.people)
        evidence = Evidence(people, votes, np.full(len(votes), np.nan), data.sample.batch)
        humans = self._standings(evidence)
        judges = {
            name: self._with_judge(evidence, humans, data.means(column)[0]) for name, column in data.judges.items()
        }
        return Ranking(
            label,
            self.direction,
            humans=self._scores(humans),
            judges={name: ranking.judge for name, ranking in judges.items()},
            corrected={name: ranking.corrected for name, ranking in judges.items()},
            comparisons={name: ranking.comparison for name, ranking in judges.items()},
            panel=None if data.panel is None else self._with_judge(evidence, humans, data.panel),
        )

    def _standings(self, evidence: Evidence) -> ModelEstimates:
        dataset = self.data.dataset
        (first, models), second = dataset.labels["model"], dataset.labels["model_b"][0]
        return dataset.scoring.rank(evidence, first, second, len(models), self.resamples)

    def _with_judge(self, evidence: Evidence, humans: ModelEstimates, scores: Floats) -> JudgeRanking:
        alone, corrected = self._standings(Evidence.single(scores)), self._standings(replace(evidence, judge=scores))
        kendall, pairs = compare_rankings(alone, humans, self.resamples, evidence.votes > 0)
        models, reversals = self.data.dataset.labels["model"][1], []
        for pair in sorted(pairs, key=lambda pair: pair.by_second.high or 0):
            is_clear = pair.by_first.surely_over(0) and pair.by_second.surely_under(0)
            reversals.append(Reversal(models[pair.ahead], models[pair.behind], pair.by_first, pair.by_second, is_clear))
        comparison = RankingComparison(kendall, _ratings_saved(humans, corrected, evidence.votes.sum()), reversals)
        return JudgeRanking(self._scores(alone), self._scores(corrected, is_corrected=True), comparison)

    def _scores(self, estimates: ModelEstimates, *, is_corrected: bool = False) -> ModelScores:
        ranks, scores = estimates.ranks(self.resamples.confidence, lowest_first=self.direction == "higher_is_worse"), {}
        for index, model in enumerate(self.data.dataset.labels["model"][1]):
            rank, best, worst = ranks[index] or (None, None, None)
            weight = float(estimates.tuning[index]) if rank and is_corrected else None
            score = ModelScore(**vars(estimates.figures[index]), items=int(estimates.items[index]), judge_weight=weight)
            scores[model] = replace(score, rank=rank, best_rank=best, worst_rank=worst)
        return scores


def _ratings_saved(humans: ModelEstimates, corrected: ModelEstimates, ratings: float) -> Figure:
    both = ~np.isnan(humans.variances + corrected.variances)
    if not corrected.variances[both].sum():
        return Figure.undefined("there is no interval to narrow")
    return Figure(max(0, round(ratings * (humans.variances[both].sum() / corrected.variances[both].sum() - 1))))
