"""A study's ratings as arrays, which is all that a report is computed from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.agreement.scores import UNKNOWN
from eqbench.studies.rubric import NOT_APPLICABLE, Dimension, Rubric, Score


class ItemInfo(NamedTuple):
    key: str
    model: str
    scenario: str
    simulated: bool


class RaterInfo(NamedTuple):
    name: str
    kind: str
    simulated: bool


@dataclass(frozen=True, eq=False)
class Column:
    """One dimension's scores. A choice is its place in the rubric's list, and NaN is "not applicable"."""

    item: Ints
    rater: Ints
    value: Floats

    def where(self, chosen: Mask) -> "Column":
        return Column(self.item[chosen], self.rater[chosen], self.value[chosen])


@dataclass(frozen=True, eq=False)
class Dataset:
    """Items and raters are referred to by their place in these lists. `failures` are judges' (item, rater)."""

    rubric: Rubric
    items: list[ItemInfo]
    raters: list[RaterInfo]
    columns: dict[str, Column]
    failures: list[tuple[int, int]]

    @cached_property
    def is_human(self) -> Mask:
        return np.array([rater.kind == "human" for rater in self.raters], dtype=bool)

    @cached_property
    def _scenarios_and_models(self) -> tuple[Ints, Ints]:
        return _numbered([item.scenario for item in self.items]), _numbered([item.model for item in self.items])

    def people(self, dimension: Dimension) -> Scores:
        column = self.columns[dimension.key]
        column = column.where(self.is_human[column.rater])
        scenario, model = self._scenarios_and_models
        return Scores.from_rows(
            column.item,
            column.rater,
            column.value,
            n_items=len(self.items),
            scenario=scenario,
            model=model,
            nominal=dimension.scale is None,
        )

    def judge(self, dimension: Dimension, rater: int) -> Floats:
        column = self.columns[dimension.key]
        column = column.where(column.rater == rater)
        scores = np.full(len(self.items), np.nan)
        scores[column.item] = column.value
        return scores


def _numbered(names: list[str]) -> Ints:
    number_of = {name: number for number, name in enumerate(sorted(set(names) - {""}))}
    return np.array([number_of.get(name, UNKNOWN) for name in names], dtype=np.int64)


def columns_from(rubric: Rubric, ratings: Iterable[tuple[int, int, Mapping[str, Score]]]) -> dict[str, Column]:
    """`ratings` are (item, rater, scores)."""
    rows: dict[str, tuple[list[int], list[int], list[Score]]] = {
        dimension.key: ([], [], []) for dimension in rubric.dimensions
    }
    for item, rater, scores in ratings:
        for key, score in scores.items():
            items, raters, values = rows[key]
            items.append(item)
            raters.append(rater)
            values.append(score)
    columns = {}
    for dimension in rubric.dimensions:
        items, raters, values = rows.pop(dimension.key)
        number_of: dict[Score, float] = {choice: place for place, choice in enumerate(dimension.choices)}
        number_of[NOT_APPLICABLE] = np.nan
        columns[dimension.key] = Column(
            np.array(items, dtype=np.int64),
            np.array(raters, dtype=np.int64),
            np.array([number_of.get(value, value) for value in values], dtype=np.float64),
        )
    return columns
