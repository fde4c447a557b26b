"""Places the models that people did not rate, or only spot-checked, by a judge card that is made from the study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Mask
from eqbench.agreement.ranking import ModelEstimates
from eqbench.reports.calibration.making import make_card
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.calibration.scoring import score_with
from eqbench.reports.calibration.study import with_calibrated_judges
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.leaderboard.rankings import CarryOver, JudgeRanking, ModelScore, ModelScores, Ranking
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.studies.models import Study
from eqbench.studies.plan.analysis import Analysis
from eqbench.words import counted, listed

AnyRanking = TypeVar("AnyRanking", bound=Ranking)
_UNSCORED = ModelScore(None, reason="none of its items has a score")


@dataclass(frozen=True, eq=False)
class NewModels:
    """Cards are made from the `planned` dataset. The `whole` one also has the batches of spot checks."""

    study: Study
    planned: Dataset
    whole: Dataset
    analysis: Analysis
    rankings: Sequence[Ranking]
    _scores: dict[tuple[str, ...], CardScores] = field(default_factory=dict)

    @cached_property
    def later(self) -> list[str]:
        """Returns the models that only spot checks have."""
        known = self.planned.labels["model"][1]
        return [model for model in self.whole.labels["model"][1] if known and model not in known]

    @cached_property
    def _is_later(self) -> Mask:
        known = {item.key for item in self.planned.items}
        return np.array([item.key not in known for item in self.whole.items], dtype=bool)

    @cached_property
    def _judged(self) -> Dataset:
        """Returns all items with the calibrated judges, whose maps must not see the spot checks' ratings."""
        columns = {
            key: column.where(~(self.whole.is_human[column.rater] & self._is_later[column.item]))
            for key, column in self.whole.columns.items()
        }
        return with_calibrated_judges(self.study, replace(self.whole, columns=columns), self.analysis)[0]

    def _unrated_in(self, ranking: Ranking) -> list[str]:
        unrated = [model for model, score in ranking.humans.items() if not score.items]
        return unrated if len(unrated) < len(ranking.humans) else []

    def _scored_by(self, judges: Sequence[str]) -> CardScores:
        made_of = self.planned.calibrated_judges
        named = {source for judge in judges for source in made_of.get(judge, [judge])}
        sources = tuple(rater.name for rater in self.planned.raters if rater.name in named)
        if sources not in self._scores:
            card = make_card(self.planned, sources, self.analysis, rubric=self.study.rubric)
            models = {*self.later, *(model for ranking in self.rankings for model in self._unrated_in(ranking))}
            self._scores[sources] = score_with(card, self.whole, models=models, with_items=False)
        return self._scores[sources]

    def added_to(self, ranking: AnyRanking, key: str | None = None) -> AnyRanking:
        """Takes the ranking on the dimension `key`, or the overall one. No other model's figure or rank changes."""
        if ranking.reason or not (new := [*self._unrated_in(ranking), *self.later]):
            return ranking
        by_judges = self._data(self._judged, key) if self.later else None

        def placed(before: JudgeRanking, judges: Sequence[str]) -> JudgeRanking:
            alone = before.judge | self._by_judges(by_judges, judges, before.judge)
            corrected = before.corrected | dict.fromkeys(self.later, _UNSCORED)
            if not (scored := [model for model in new if alone[model].items]):
                return JudgeRanking(alone, corrected, before.comparison)
            scores, carry_over = _carried(self._scored_by(judges), key, scored)
            return JudgeRanking(alone, corrected | scores, replace(before.comparison, carry_over=carry_over))

        judges = {name: placed(ranking.by_judge(name), [name]) for name in ranking.judges}
        by_people = self._data(self.whole, key).against(ranking.reference) if self.later else None
        return replace(
            ranking,
            humans=ranking.humans | (self._beside(by_people.humans, ranking.humans) if by_people else {}),
            judges={name: each.judge for name, each in judges.items()},
            corrected={name: each.corrected for name, each in judges.items()},
            comparisons={name: each.comparison for name, each in judges.items()},
            panel=ranking.panel and placed(ranking.panel, ranking.panel_of),
        )

    def _data(self, dataset: Dataset, key: str | None) -> RankingData:
        dimension = next((each for each in dataset.dimensions if each.key == key), None)
        data = (
            RankingData.on(dataset, dimension, self.analysis)
            if dimension
            else RankingData.overall(dataset, self.analysis)
        )
        assert data
        return data

    def _by_judges(self, data: RankingData | None, judges: Sequence[str], others: ModelScores) -> ModelScores:
        if not (data and set(judges) <= data.judges.keys()):
            return dict.fromkeys(self.later, _UNSCORED)
        column = data.column_of(*judges)
        return self._beside(column.estimates, others, complete=column.complete)

    def _beside(self, estimates: ModelEstimates, others: ModelScores, *, complete: Mask | None = None) -> ModelScores:
        """Gives the later models' figures, without ranks. An Elo is centred as the `others` are, and not on all."""
        number = {model: at for at, model in enumerate(self.whole.labels["model"][1])}
        gaps = np.array([score.value for score in others.values()], dtype=np.float64)
        gaps -= estimates.values[[number[model] for model in others]]
        shift = float(np.nanmean(gaps)) if estimates.is_elo and not np.isnan(gaps).all() else 0

        def score(at: int) -> ModelScore:
            figure = estimates.figures[at]
            value, low, high = (None if end is None else end + shift for end in (figure.value, figure.low, figure.high))
            is_partial = value is not None and complete is not None and not complete[at]
            return ModelScore(
                value, low, high, figure.reason, items=int(estimates.items[at]), partial=is_partial or None
            )

        return {model: score(number[model]) for model in self.later}

    def notes(self) -> Iterator[str]:
        """Says what a reader must know of the new models. It comes after they have been added."""
        whole = self.whole
        is_used = np.array([item.model in self.later or item.model_b in self.later for item in whole.items], dtype=bool)
        rated, judged = np.zeros((2, len(whole.items)), dtype=bool)
        for column in whole.columns.values():
            rated[column.item[whole.is_human[column.rater]]] = True
            judged[column.item[~whole.is_human[column.rater]]] = True
        seen = {model for at in np.flatnonzero(judged) for model in (whole.items[at].model, whole.items[at].model_b)}
        if waiting := [model for model in self.later if model not in seen]:
            yield f"No judge has scored {listed(waiting)} yet. Run a checked judge, or load its ratings."
        if unused := int((self._is_later & ~is_used).sum()):
            yield f"Left out, as later items with no new model: {counted(unused, 'item')}."
        if outside := int((is_used & rated & ~whole.sample.drawn).sum()):
            yield f"People's ratings of {counted(outside, 'item')} outside the spot check's random draw are not used."
        if unrated := int(((drawn := is_used & whole.sample.drawn) & ~rated).sum()):
            yield f"Not yet rated: {unrated:,} of the spot check's {counted(int(drawn.sum()), 'item')}."
        for name in whole.judges:
            if name not in self.planned.judges:
                yield f"{name} has scored only the later items, so people have not checked it, and it is left out."
        yield from dict.fromkeys(warning for scores in self._scores.values() for warning in scores.warnings)


def _carried(scores: CardScores, key: str | None, models: list[str]) -> tuple[ModelScores, CarryOver | None]:
    result = scores.dimensions[key] if key else scores.overall
    if not (result and result.models):
        why = f"it is not carried over, since {result.reason if result else 'the judge passed on no dimension'}"
        return dict.fromkeys(models, ModelScore(None, reason=why)), None
    carried = {}
    for model in models:
        score = result.models[model]
        carried[model] = ModelScore(
            **vars(Figure(score.value, score.low, score.high, score.reason)),
            items=score.items,
            rank=score.rank,
            best_rank=score.best_rank,
            worst_rank=score.worst_rank,
            partial=score.partial,
            basis=None if score.value is None else score.basis,
        )
    checks = {model: check for model, check in result.spot_checks.items() if model in models}
    of = [key] if key else scores.overall_of
    return carried, CarryOver(result.passed, of, checks, result.card_models, result.reason)
