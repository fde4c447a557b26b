"""A dataset's scores as rankings take them: each dimension's, and one overall."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.arrays import Floats, Ints, Mask, distinct, divide
from eqbench.agreement.peoples_ranking import PeoplesRanking, Votes
from eqbench.agreement.ranking import Evidence, ModelEstimates
from eqbench.reports.datasets.coverage import Coverage
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.reports.datasets.groups import groups_of, is_a_crowd
from eqbench.reports.parts import key_of
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import OVERALL, Dimension


@dataclass(frozen=True, eq=False)
class JudgeColumn:
    """One judge's scores, or the panel's. `complete` marks the models of which it scored enough.

    It has `ranked` those, unless it is partial and lacks over a quarter of them: first among half is no rank.
    """

    scores: Floats
    complete: Mask
    ranked: Mask
    failure_rate: float
    estimates: ModelEstimates


@dataclass(frozen=True, eq=False)
class RankingData:
    """People are those of the group `reference`, or everyone. On pairs, a value is side A's share of the win."""

    dataset: Dataset
    analysis: Analysis
    answers: Column
    coverage: Coverage
    direction: str
    reference: str | None = None
    # The judges' columns are the same against every group.
    _columns: dict[tuple[str, ...], JudgeColumn] = field(default_factory=dict)

    @classmethod
    def on(cls, dataset: Dataset, dimension: Dimension, analysis: Analysis) -> Self:
        coverage = Coverage.of(dataset, [dimension.key])
        return cls(dataset, analysis, _column_of(dataset, dimension), coverage, dimension.direction)

    @classmethod
    def overall(cls, dataset: Dataset, analysis: Analysis) -> Self | None:
        if not (dimensions := counted_dimensions(dataset)):
            return None
        coverage = Coverage.of(dataset, [dimension.key for dimension in dimensions])
        return cls(dataset, analysis, _overall_column(dataset, dimensions), coverage, "higher_is_better")

    def against(self, reference: str | None) -> Self:
        return replace(self, reference=reference)

    @cached_property
    def peoples_key(self) -> str:
        dataset, settings = self.dataset, (self.analysis, self.direction, self.reference)
        return key_of(dataset.key, dataset.is_resampled, dataset.key_of(self.people), *settings)

    def key_with(self, *judges: str) -> str:
        """Hashes all that the ranking by one judge, or by a panel, and its comparison with people's rest on."""
        return key_of(self.peoples_key, *map(self._judges_keys.get, judges))

    @cached_property
    def _judges_keys(self) -> dict[str, str]:
        answered, asked = self.coverage.answered, key_of(self.coverage.asked, *self.coverage.samples)
        return {name: key_of(own.key, answered.get(name), asked) for name, own in self._judges_answers.items()}

    @property
    def models(self) -> list[str]:
        return self.dataset.labels["model"][1]

    @property
    def sides(self) -> tuple[Ints, Ints]:
        return self.dataset.labels["model"][0], self.dataset.labels["model_b"][0]

    def items_of(self, model: int) -> Mask:
        first, second = self.sides
        items: Mask = (first == model) | (second == model)
        return items

    def means(self, column: Column) -> tuple[Floats, Floats]:
        """Returns each item's mean, and how many values it has."""
        size = len(self.dataset.items)
        counts = np.bincount(column.item, minlength=size).astype(np.float64)
        return divide(np.bincount(column.item, column.value, size).astype(np.float64), counts, counts > 0), counts

    @cached_property
    def people(self) -> Column:
        dataset, column = self.dataset, self.answers
        raters = groups_of(dataset, self.reference)[self.reference] if self.reference else dataset.is_human
        return column.where(
            np.flatnonzero(raters[column.rater] & dataset.sample.drawn[column.item] & ~np.isnan(column.value))
        )

    @cached_property
    def judges(self) -> dict[str, Column]:
        columns = {name: column.where(~np.isnan(column.value)) for name, column in self._judges_answers.items()}
        return {name: column for name, column in columns.items() if len(column.item)}

    @cached_property
    def _judges_answers(self) -> dict[str, Column]:
        return {
            name: self.answers.where(np.flatnonzero(self.answers.rater == at))
            for name, at in self.dataset.judges.items()
        }

    @cached_property
    def panel(self) -> list[str]:
        members = [name for name in self.coverage.panel if name in self.judges]
        return members if len(members) > 1 else []

    @cached_property
    def votes(self) -> Scores:
        """Returns people's scores of the items that can rank models."""
        can_rank = self.dataset.scoring.can_rank(*self.sides)
        return self.dataset.scores(self.people.where(can_rank[self.people.item]), nominal=False)

    @cached_property
    def is_a_crowd(self) -> bool:
        return is_a_crowd(self.dataset, self.votes, self.analysis)

    @cached_property
    def by_people(self) -> PeoplesRanking:
        dataset, known = self.dataset, self.dataset.peoples_rankings
        if self.peoples_key not in known:
            votes = Votes(self.votes, self.sides[1], len(self.models), dataset.sample.batch)
            known[self.peoples_key] = dataset.scoring.rank_by_people(votes, dataset.resamples, crowd=self.is_a_crowd)
        return known[self.peoples_key]

    @cached_property
    def humans(self) -> ModelEstimates:
        return self.by_people.estimates

    @cached_property
    def rated_conversations(self) -> Ints:
        """Counts those of each model that people rated. A conversation's turns say little more than one item does."""
        rated, size = self.votes.counts > 0, len(self.dataset.items)
        cells = distinct(np.concatenate([(side * size + self.dataset.conversations)[rated] for side in self.sides]))
        return np.bincount(cells[cells >= 0] // max(1, size), minlength=len(self.models))

    def rank(self, evidence: Evidence) -> ModelEstimates:
        return self.dataset.scoring.rank(evidence, *self.sides, len(self.models), self.dataset.resamples)

    def column_of(self, *judges: str) -> JudgeColumn:
        """Averages those of the judges that scored each item, which with rotation is one of them."""
        if judges not in self._columns:
            table = np.array([self.means(self.judges[name])[0] for name in judges])
            counts, answered = (~np.isnan(table)).sum(axis=0).astype(np.float64), self.coverage.answered_by(judges)
            scores = divide(np.nansum(table, axis=0), counts, counts > 0)
            complete = self.coverage.complete_models(answered, self.sides, len(self.models))
            given = np.zeros(len(scores), dtype=bool)
            for name in judges:
                given[self._judges_answers[name].item] = True
            self._columns[judges] = JudgeColumn(
                scores,
                complete,
                complete & (self.coverage.is_complete(answered) or 4 * complete.sum() >= 3 * len(complete)),
                float((answered[given] == 0).mean()),
                self.rank(Evidence.single(scores)),
            )
        return self._columns[judges]


def _column_of(dataset: Dataset, dimension: Dimension) -> Column:
    column = dataset.columns[dimension.key]
    return replace(column, value=dataset.scoring.values(column.value, dimension))


def counted_dimensions(dataset: Dataset) -> list[Dimension]:
    """Returns the dimensions in the overall score, which need an order and a better end.

    Once people have rated any, only those count, or the judges' mean would be of other questions than theirs.
    """
    ordered = [each for each in filter(dataset.scoring.has_order, dataset.dimensions) if each.direction != "neither"]
    return [each for each in ordered if dataset.is_human[dataset.columns[each.key].rater].any()] or ordered


def overall_range(dataset: Dataset) -> tuple[int, int]:
    ranges = set(map(dataset.scoring.bounds, counted_dimensions(dataset)))
    return ranges.pop() if len(ranges) == 1 else (0, 100)


def _overall_column(dataset: Dataset, dimensions: list[Dimension]) -> Column:
    """Averages each rating over the dimensions. It takes one at a time, since all together may be millions of rows."""
    lowest, highest = overall_range(dataset)
    dimensions = [*dimensions, OVERALL] if OVERALL.key in dataset.columns else dimensions
    columns = [dataset.columns[dimension.key] for dimension in dimensions]
    readings = 1 + max(int(column.reading.max(initial=0)) for column in columns)

    def numbers(column: Column) -> Ints:
        return (column.item * len(dataset.raters) + column.rater) * readings + column.reading

    ratings = reduce(lambda some, more: distinct(np.concatenate([some, more])), map(numbers, columns))
    (totals, counts), (is_seen, failed) = np.zeros((2, len(ratings))), np.zeros((2, len(ratings)), dtype=bool)
    for dimension, column in zip(dimensions, columns, strict=True):
        at, value = ratings.searchsorted(numbers(column)), lowest + (highest - lowest) * _shares(dataset, dimension)
        np.add.at(totals, at, np.nan_to_num(value))
        np.add.at(counts, at, 1.0 * ~np.isnan(value))
        # Whether a call failed goes by the first dimension that it answers.
        failed[at] |= column.failed & ~is_seen[at]
        is_seen[at] = True
    (item, rater), reading = np.divmod(ratings // readings, len(dataset.raters)), ratings % readings
    means = divide(totals, counts, counts > 0).round(12)
    return Column(item, rater, reading // 2, reading % 2 == 1, means, failed).compact()


def _shares(dataset: Dataset, dimension: Dimension) -> Floats:
    """Returns each answer as a share of its scale, turned so that more is better."""
    low, high = dataset.scoring.bounds(dimension)
    share: Floats = (_column_of(dataset, dimension).value - low) / (high - low)
    return 1 - share if dimension.direction == "higher_is_worse" else share
