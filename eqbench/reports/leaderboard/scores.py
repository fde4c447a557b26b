"""A dataset's scores as the leaderboard takes them: each dimension's, and one overall."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, Mask, divide
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.studies.rubrics.dimension import OVERALL, Dimension


@dataclass(frozen=True)
class Sample:
    """The arrays have one entry an item. Where no draw is recorded, whatever people rated is taken as the sample."""

    drawn: Mask
    batch: Ints
    is_recorded: bool


@dataclass(frozen=True, eq=False)
class RankingData:
    """On pairs, a value is side A's share of the win."""

    dataset: Dataset
    sample: Sample
    column: Column

    def means(self, column: Column) -> tuple[Floats, Floats]:
        """Returns each item's mean, and how many values it has."""
        size = len(self.dataset.items)
        counts = np.bincount(column.item, minlength=size).astype(np.float64)
        return divide(np.bincount(column.item, column.value, size).astype(np.float64), counts, counts > 0), counts

    @cached_property
    def people(self) -> Column:
        return self.column.where(self.dataset.is_human[self.column.rater] & self.sample.drawn[self.column.item])

    @cached_property
    def judges(self) -> dict[str, Column]:
        columns = {name: self.column.where(self.column.rater == index) for name, index in self.dataset.judges.items()}
        return {name: column for name, column in columns.items() if len(column.item)}

    @cached_property
    def panel(self) -> Floats | None:
        """Averages the judges that scored each item, which with rotation is one of them."""
        if len(self.judges) < 2:
            return None
        table = np.array([self.means(column)[0] for column in self.judges.values()])
        counts = (~np.isnan(table)).sum(axis=0).astype(np.float64)
        return divide(np.nansum(table, axis=0), counts, counts > 0)


def column_of(dataset: Dataset, dimension: Dimension) -> Column:
    column = dataset.columns[dimension.key]
    column = replace(column, value=dataset.scoring.values(column.value, dimension))
    return column.where(~np.isnan(column.value))


def counted_dimensions(dataset: Dataset) -> list[Dimension]:
    """Returns the dimensions in the overall score, which need an order and a better end."""
    ordered = filter(dataset.scoring.has_order, dataset.dimensions)
    return [dimension for dimension in ordered if dimension.direction != "neither"]


def overall_range(dataset: Dataset) -> tuple[int, int]:
    ranges = set(map(dataset.scoring.bounds, counted_dimensions(dataset)))
    return ranges.pop() if len(ranges) == 1 else (0, 100)


def overall_column(dataset: Dataset) -> Column | None:
    """Averages each rating over the counted dimensions, turned so that more is better."""
    if not (dimensions := counted_dimensions(dataset)):
        return None
    (lowest, highest), parts = overall_range(dataset), []
    for dimension in [*dimensions, OVERALL] if OVERALL.key in dataset.columns else dimensions:
        column, (low, high) = column_of(dataset, dimension), dataset.scoring.bounds(dimension)
        share = (column.value - low) / (high - low)
        share = 1 - share if dimension.direction == "higher_is_worse" else share
        parts.append(replace(column, value=lowest + (highest - lowest) * share))
    answers = Column.joined(parts)
    number = (answers.item * len(dataset.raters) + answers.rater) * (
        answers.reading.max(initial=0) + 1
    ) + answers.reading
    _, first, rating = np.unique(number, return_index=True, return_inverse=True)
    return replace(answers.where(first), value=(np.bincount(rating, answers.value) / np.bincount(rating)).round(12))
