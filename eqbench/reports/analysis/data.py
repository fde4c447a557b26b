"""One dimension of a dataset, arranged for the statistics."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eqbench.agreement import (
    Comparison,
    Difference,
    Figure,
    Resampling,
    Scores,
    cohen_kappa,
    compare_judge,
    judge_difference,
)
from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.agreement.crowd import looks_like_a_crowd
from eqbench.agreement.pairs import compare_on_pairs, difference_on_pairs
from eqbench.agreement.sets import masi
from eqbench.reports.datasets.coding import from_shares, mirrored, shares_for_a
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import Dimension

Report = dict[str, Any]
MAX_BINS = 11
# The allowances that the alt-test's authors suggest.
EPSILON_FOR_EXPERTS, EPSILON_FOR_A_CROWD = 0.2, 0.1


def figures_of(result: Any) -> Report:
    """The figures among a dataclass's fields."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    return {name: value.as_json() for name, value in values.items() if isinstance(value, Figure)}


@dataclass(frozen=True)
class Bins:
    """A scale's points, or runs of them on a long scale; or the choices, or the tags."""

    labels: list[str]
    lowest: int
    width: int
    are_tags: bool = False

    @classmethod
    def of(cls, dimension: Dimension) -> Self:
        if not (scale := dimension.scale):
            return cls(list(dimension.choices or dimension.tags), 0, 1, bool(dimension.tags))
        width = -(-(scale.max - scale.min + 1) // MAX_BINS)
        runs = [(start, min(start + width - 1, scale.max)) for start in range(scale.min, scale.max + 1, width)]
        return cls([f"{start}" if start == end else f"{start} to {end}" for start, end in runs], scale.min, width)

    def place(self, values: Floats) -> Ints:
        return (np.floor(values + 0.5).astype(np.int64) - self.lowest) // self.width

    def histogram(self, values: Floats) -> list[int]:
        if self.are_tags:
            sets = values[~np.isnan(values)].astype(np.int64)
            return [int((sets >> bit & 1).sum()) for bit in range(len(self.labels))]
        counts: list[int] = np.bincount(self.place(values[~np.isnan(values)]), minlength=len(self.labels)).tolist()
        return counts


@dataclass(frozen=True, eq=False)
class Judge:
    """`scores` has one entry an item. `tries` has each repeat's, and `answers` is the judge's part of the column."""

    scores: Floats
    tries: Scores
    answers: Column


def _scores(dataset: Dataset, column: Column, dimension: Dimension) -> Scores:
    return dataset.scores(column, nominal=not dimension.scale, are_sets=bool(dimension.tags))


def _combined(scores: Scores, dataset: Dataset, dimension: Dimension) -> Floats:
    if not (dataset.is_on_pairs and scores.nominal):
        return scores.as_one_judge
    return from_shares(replace(scores, value=shares_for_a(scores.value, dimension)).means, dimension)


@dataclass(frozen=True, eq=False)
class View:
    dataset: Dataset
    dimension: Dimension
    analysis: Analysis
    human_answers: Column
    judges: dict[str, Judge]

    @classmethod
    def of(cls, dataset: Dataset, dimension: Dimension, analysis: Analysis) -> Self:
        column, judges = dataset.columns[dimension.key], {}
        # Two orders that conflict are a tie, even where people are offered none.
        if dataset.is_on_pairs and len(dimension.choices) == 2:
            dimension = dimension.model_copy(update={"choices": (*dimension.choices, "tie")})
        for name, place in dataset.judges.items():
            answers = column.where(column.rater == place)
            tries = _scores(dataset, answers.readings_as_raters(), dimension)
            judges[name] = Judge(_combined(tries, dataset, dimension), tries, answers)
        return cls(dataset, dimension, analysis, column.where(dataset.is_human[column.rater]), judges)

    def among(self, raters: Mask) -> Self:
        """With only these people."""
        return replace(self, human_answers=self.human_answers.where(raters[self.human_answers.rater]))

    @cached_property
    def people(self) -> Scores:
        return _scores(self.dataset, self.human_answers, self.dimension)

    @cached_property
    def bins(self) -> Bins:
        return Bins.of(self.dimension)

    @cached_property
    def resampling(self) -> Resampling:
        if self.analysis.crowd is not None:
            return Resampling(crowd=self.analysis.crowd)
        groups = {self.dataset.raters[rater].group.casefold() for rater in np.unique(self.people.rater)}
        return Resampling(crowd=groups == {"crowd"} or looks_like_a_crowd(self.people.item, self.people.rater))

    @property
    def epsilon(self) -> float:
        usual = EPSILON_FOR_A_CROWD if self.resampling.crowd else EPSILON_FOR_EXPERTS
        return usual if self.analysis.epsilon is None else self.analysis.epsilon

    @cached_property
    def active_judges(self) -> dict[str, Judge]:
        """Those with a score on this dimension."""
        return {name: judge for name, judge in self.judges.items() if len(judge.tries.value)}

    @cached_property
    def judges_as_raters(self) -> Scores:
        matrix = np.column_stack([judge.scores for judge in self.active_judges.values()])
        scores = Scores.from_matrix(matrix, scenario=self.people.scenario, nominal=self.people.nominal)
        return replace(scores, is_clustered=self.people.is_clustered, are_sets=self.people.are_sets)

    @cached_property
    def panel(self) -> Judge | None:
        """The judges' mean or majority, on the items that all of them scored. It fails where one of them does."""
        if len(self.active_judges) < 2:
            return None
        members = self.judges_as_raters
        scores = np.where(
            members.counts == len(self.active_judges), _combined(members, self.dataset, self.dimension), np.nan
        )
        column = self.dataset.columns[self.dimension.key]
        failures = column.where(
            column.failed & np.isin(column.rater, [self.dataset.judges[name] for name in self.active_judges])
        )
        return Judge(scores, members.where(np.zeros(len(members.value), dtype=bool)), failures)

    def compare(self, judge: Judge, items: Mask | None = None) -> Comparison:
        """The figures that the verdict rests on, for these items or for all."""
        items = np.ones(self.people.n_items, dtype=bool) if items is None else items
        people, scores = self.people.only(items), judge.scores[items]
        if not self.dataset.is_on_pairs:
            return compare_judge(people, scores, self.resampling)
        return compare_on_pairs(
            people,
            scores,
            self.dataset.labels["model_b"][0][items],
            self.resampling,
            mirror=self._mirrored,
            lean=lambda numbers: shares_for_a(numbers, self.dimension) - 0.5,
        )

    def lead(self, one: Judge, other: Judge) -> Difference:
        if not self.dataset.is_on_pairs:
            return judge_difference(self.people, one.scores, other.scores, self.resampling)
        model_b = self.dataset.labels["model_b"][0]
        return difference_on_pairs(
            self.people, one.scores, other.scores, model_b, self.resampling, mirror=self._mirrored
        )

    def _mirrored(self, numbers: Floats) -> Floats:
        return mirrored(numbers, self.dimension)

    @cached_property
    def is_on_turns(self) -> bool:
        answered = (self.dataset.items[index] for index in self.dataset.columns[self.dimension.key].item[:1])
        return any(item.conversation not in ("", item.key) for item in answered)

    def analytic(self, figure: Figure) -> Report:
        """Withholds an analytic interval on turns: it takes items as independent, and a conversation's are not."""
        return (replace(figure, low=None, high=None) if self.is_on_turns else figure).as_json()

    def analytic_figures(self, result: Any) -> Report:
        return {name: self.analytic(value) for name, value in vars(result).items() if isinstance(value, Figure)}

    def kappa(self, one: Floats, other: Floats) -> Report:
        """With the weights that suit the dimension."""
        return self.analytic(cohen_kappa(one, other, "quadratic" if self.dimension.scale else "unweighted"))

    def share_choosing_otherwise(self, scores: Floats) -> Floats:
        """For each item, the share of its people whose choice is not the judge's. On tags, their mean distance."""
        people = self.people
        said = scores[people.item]
        apart = masi(people.value, np.nan_to_num(said)) if people.are_sets else 1.0 * (people.value != said)
        return people.sum_by_item(apart) / np.maximum(people.counts, 1)

    def name_of(self, rater: int) -> str:
        return self.dataset.raters[rater].name
