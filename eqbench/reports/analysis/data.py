"""One dimension of a dataset, arranged for the statistics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eqbench import agreement
from eqbench.agreement import Comparison, Difference, Figure, Resampling, Scores
from eqbench.agreement.alpha import usual_level
from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.agreement.brief import BriefComparison
from eqbench.agreement.kappa import Weights
from eqbench.agreement.prediction import Prediction, prediction
from eqbench.agreement.scores import NUMERIC_ONLY
from eqbench.agreement.sets import masi
from eqbench.agreement.worth import Worth
from eqbench.reports.analysis.bins import Bins
from eqbench.reports.datasets.coverage import Coverage
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.reports.datasets.groups import groups_of, is_a_crowd, reference_group
from eqbench.reports.parts import key_of
from eqbench.reports.results import figures_of
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import Dimension

_FEWEST_FOR_A_CORRELATION = 10
# The allowances that the alt-test's authors suggest.
EPSILON_FOR_EXPERTS, EPSILON_FOR_A_CROWD = 0.2, 0.1


def usual_alpha(scores: Scores, resampling: Resampling) -> Figure:
    """Computes alpha at the level of measurement that suits the scores."""
    level = usual_level(scores)
    return agreement.alpha(scores, resampling, levels=[level]).levels[level]


@dataclass(frozen=True, eq=False)
class JudgeScores:
    """`scores` has one entry an item, `readings` has each repeat's, and `answers` is the judge's part of the column."""

    scores: Floats
    readings: Scores
    answers: Column

    @cached_property
    def key(self) -> str:
        return key_of(self.scores, self.answers.key)


@dataclass(frozen=True, eq=False)
class DimensionData:
    dataset: Dataset
    dimension: Dimension
    analysis: Analysis
    provisional: bool
    human_answers: Column
    judges: dict[str, JudgeScores]
    coverage: Coverage

    @classmethod
    def of(cls, dataset: Dataset, dimension: Dimension, analysis: Analysis, *, provisional: bool = False) -> Self:
        column, dimension = dataset.columns[dimension.key], dataset.scoring.for_judges(dimension)
        by_people, coverage = column.where(dataset.is_human[column.rater]), Coverage.of(dataset, [dimension.key])
        data = cls(dataset, dimension, analysis, provisional, by_people, {}, coverage)
        for name, index in dataset.judges.items():
            answers = column.where(column.rater == index)
            readings = data._scores(answers.readings_as_raters())
            data.judges[name] = JudgeScores(dataset.scoring.combined(readings, dimension), readings, answers)
        return data

    def _scores(self, column: Column) -> Scores:
        return self.dataset.scores(column, nominal=not self.dimension.scale, are_sets=bool(self.dimension.tags))

    @cached_property
    def key(self) -> str:
        """Hashes what a part needs of the dimension, besides anyone's answers."""
        return key_of(self.dataset.key, self.dimension, self.analysis, self.is_on_turns)

    @cached_property
    def peoples_key(self) -> str:
        """Adds these people's answers, and everyone's, from which the bins and an inferred scale come."""
        dataset, column = self.dataset, self.dataset.columns[self.dimension.key]
        answers = (
            self.human_answers,
            column.where(dataset.is_human[column.rater]),
            dataset.retests.get(self.dimension.key),
        )
        return key_of(self.key, *(each and dataset.key_of(each) for each in answers))

    def key_with(self, *judges: JudgeScores) -> str:
        return key_of(self.peoples_key, self.provisional, *(judge.key for judge in judges))

    def with_people(self, raters: Mask) -> Self:
        return replace(self, human_answers=self.human_answers.where(raters[self.human_answers.rater]))

    @cached_property
    def people(self) -> Scores:
        return self._scores(self.human_answers)

    @cached_property
    def groups(self) -> dict[str, Self]:
        """Returns the same data with each group's ratings alone, unless everyone is in one group."""
        groups = groups_of(self.dataset, self.analysis.reference)
        return {name: self.with_people(raters) for name, raters in groups.items() if len(groups) > 1}

    @cached_property
    def reference_name(self) -> str | None:
        return reference_group({name: group.people for name, group in self.groups.items()}, self.analysis)

    @property
    def reference(self) -> Self:
        """Returns the data that verdicts are drawn from."""
        return self.groups[self.reference_name] if self.reference_name else self

    @property
    def has_single_ratings(self) -> bool:
        """Says whether there are enough rated items, but next to none was rated by two people."""
        rated, enough = int((self.people.counts > 0).sum()), self.analysis.thresholds.min_items
        return rated >= min(enough, _FEWEST_FOR_A_CORRELATION) and self.people.paired.n_items < min(enough, rated / 10)

    @cached_property
    def bins(self) -> Bins:
        """They suit all people's scores, so that every group has the same."""
        column = self.dataset.columns[self.dimension.key]
        return Bins.of(self.dimension, column.value[self.dataset.is_human[column.rater]])

    @cached_property
    def is_on_turns(self) -> bool:
        return bool(self.dataset.is_part[self.dataset.columns[self.dimension.key].item[:1]].any())

    @cached_property
    def resampling(self) -> Resampling:
        return Resampling(crowd=is_a_crowd(self.dataset, self.people, self.analysis))

    @property
    def epsilon(self) -> float:
        usual = EPSILON_FOR_A_CROWD if self.resampling.crowd else EPSILON_FOR_EXPERTS
        return usual if self.analysis.epsilon is None else self.analysis.epsilon

    @cached_property
    def active_judges(self) -> dict[str, JudgeScores]:
        """Returns the judges that have a score on this dimension."""
        return {name: judge for name, judge in self.judges.items() if len(judge.readings.value)}

    def as_raters(self, judges: Iterable[str]) -> Scores:
        matrix = np.column_stack([self.judges[name].scores for name in judges])
        scores = Scores.from_matrix(matrix, scenario=self.people.scenario, nominal=self.people.nominal)
        return replace(scores, is_clustered=self.people.is_clustered, are_sets=self.people.are_sets)

    @cached_property
    def panel_members(self) -> list[str]:
        members = [name for name in self.coverage.panel if name in self.active_judges]
        return members if len(members) > 1 else []

    @cached_property
    def panel(self) -> JudgeScores | None:
        """Takes its members' mean or majority where all of them scored, or where any did if they took turns."""
        if not (names := self.panel_members):
            return None
        members, answers = self.as_raters(names), Column.joined(self.judges[name].answers for name in names)
        combined = self.dataset.scoring.combined(members, self.dimension)
        scores = np.where(members.counts >= (1 if self.coverage.take_turns else len(names)), combined, np.nan)
        return JudgeScores(
            scores, members.where(np.zeros(len(members.value), dtype=bool)), answers.where(answers.failed)
        )

    @property
    def _model_b(self) -> Ints:
        return self.dataset.labels["model_b"][0]

    def compare(self, judge: JudgeScores) -> Comparison:
        """Computes the figures that a verdict rests on."""
        return self.dataset.scoring.compare(self.people, judge.scores, self._model_b, self.dimension, self.resampling)

    def compare_with_worth(self, judge: JudgeScores) -> tuple[Comparison, Callable[[], Worth]]:
        compare = self.dataset.scoring.compare_with_worth
        return compare(self.people, judge.scores, self._model_b, self.dimension, self.resampling)

    def compare_on(self, items: Mask, judges: Iterable[JudgeScores]) -> list[BriefComparison]:
        """Computes each judge's main figures on these items alone."""
        people, scores = self.people.only(items), [judge.scores[items] for judge in judges]
        return self.dataset.scoring.compare_briefly(
            people, scores, self._model_b[items], self.dimension, self.resampling
        )

    def leads(self, pairs: Iterable[tuple[str, str]]) -> list[Difference]:
        """Estimates, for each pair of judges, how much better the first agrees with people."""
        place = {name: at for at, name in enumerate(self.judges)}
        judges, indices = [judge.scores for judge in self.judges.values()], [(place[a], place[b]) for a, b in pairs]
        return self.dataset.scoring.leads(self.people, judges, indices, self._model_b, self.dimension, self.resampling)

    def prediction(self, judge: JudgeScores) -> Prediction:
        sides = self.dataset.scoring.unordered(self.people, judge.scores, self._model_b, self.dimension)
        return prediction(*sides, self.resampling)

    def worth(self, judge: JudgeScores) -> Worth:
        return self.dataset.scoring.worth(self.people, judge.scores, self._model_b, self.dimension, self.resampling)

    def analytic(self, figure: Figure) -> Figure:
        """Withholds an analytic interval on turns: it takes items as independent, and a conversation's are not."""
        return replace(figure, low=None, high=None) if self.is_on_turns else figure

    def analytic_figures(self, statistics: object) -> dict[str, Figure]:
        return {name: self.analytic(figure) for name, figure in figures_of(statistics).items()}

    def kappa(self, first: Floats, second: Floats) -> Figure:
        """Computes Cohen's kappa with the weights that suit the dimension."""
        return self.analytic(agreement.cohen_kappa(first, second, self.kappa_weights))

    @property
    def kappa_weights(self) -> Weights:
        return "quadratic" if self.dimension.scale else "unweighted"

    def association(self, first: Floats, second: Floats) -> dict[str, Figure]:
        if self.people.nominal:
            return dict.fromkeys(agreement.Association.__annotations__, Figure.undefined(NUMERIC_ONLY))
        return self.analytic_figures(agreement.association(first, second))

    def errors(self, scores: Floats, means: Floats) -> dict[str, Figure]:
        """Compares a judge with people's means. It leaves out the bias, which has a better interval elsewhere."""
        return {name: figure for name, figure in self.association(scores, means).items() if name != "difference"}

    def share_disagreeing(self, scores: Floats) -> Floats:
        """Returns each item's share of people who chose otherwise than the judge, or on tags their mean distance."""
        people, judged = self.people, scores[self.people.item]
        apart = masi(people.value, np.nan_to_num(judged)) if people.are_sets else 1.0 * (people.value != judged)
        return people.sum_by_item(apart) / np.maximum(people.counts, 1)

    def name_of(self, rater: int) -> str:
        return self.dataset.raters[rater].name
