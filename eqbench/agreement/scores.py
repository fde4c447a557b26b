from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, csr_array

from eqbench.agreement.arrays import Floats, Ints, Mask, compact, divide, membership, rows_of, standardiser, tally

Unit = Literal["scenarios", "items"]

UNKNOWN = -1
# Fewer are more likely categories than a sample, and their resamples would spread too little.
MIN_RESAMPLED_SCENARIOS = 10
NO_PAIRS = "no item has scores from two people"
NO_VARIATION = "everyone gave the same score to every item, so there is no disagreement to expect"
NUMERIC_ONLY = "choices have no order or distance"


def is_continuous(distinct: Floats) -> bool:
    """Says whether there are over 11 distinct scores, and they are on no grid such as halves, thirds or tenths."""
    sixtieths = 60 * distinct
    # Within a quarter, so that 3.67 counts as a third.
    return len(distinct) > 11 and bool((np.abs(sixtieths - sixtieths.round()) > 0.25).any())


@dataclass(frozen=True)
class Clusters:
    """A resample draws whole scenarios where there are enough of them, and items otherwise."""

    unit: Unit
    of_item: Ints
    count: int

    @classmethod
    def of(cls, scenario: Ints, *, always: bool = False) -> "Clusters":
        each_alone = np.arange(len(scenario))
        known = scenario != UNKNOWN
        if compact(scenario[known])[1] < MIN_RESAMPLED_SCENARIOS and not always:
            return cls("items", each_alone, len(scenario))
        return cls("scenarios", *compact(np.where(known, scenario, -1 - each_alone)))


@dataclass(frozen=True, eq=False)
class Scores:
    """Holds people's scores on one dimension, with gaps allowed.

    `item`, `rater` and `value` have an entry for each score, and `scenario` and `model` for each item.

    Build it with `from_matrix` or `from_rows`. Items, raters, scenarios, models and the choices of a
    nominal dimension are numbered from zero.
    """

    item: Ints
    rater: Ints
    value: Floats
    scenario: Ints
    model: Ints
    nominal: bool
    # Whether each `scenario` is resampled whole, however few there are.
    is_clustered: bool = False
    # Whether each nominal value is a set, with a bit for each member.
    are_sets: bool = False

    @classmethod
    def from_rows(
        cls,
        item: ArrayLike,
        rater: ArrayLike,
        value: ArrayLike,
        *,
        n_items: int,
        scenario: ArrayLike | None = None,
        model: ArrayLike | None = None,
        nominal: bool = False,
    ) -> Self:
        """A missing score is left out or NaN; an unknown scenario or model is -1."""
        items, raters = np.asarray(item, dtype=np.int64), np.asarray(rater, dtype=np.int64)
        values = np.asarray(value, dtype=np.float64)
        scenarios, models = (
            np.full(n_items, UNKNOWN) if labels is None else np.asarray(labels, dtype=np.int64)
            for labels in (scenario, model)
        )
        if not items.shape == raters.shape == values.shape or not len(scenarios) == len(models) == n_items:
            raise ValueError("Give one item and rater for each value, and one scenario and model for each item.")
        if np.isinf(values).any() or ((items < 0) | (items >= n_items) | (raters < 0)).any():
            raise ValueError(f"Values must be finite, raters numbered from 0, and items from 0 to {n_items - 1}.")
        # A fixed order makes every sum, and so every resample, independent of the order of the rows.
        given = np.flatnonzero(~np.isnan(values))
        # Complex numbers sort by item and then value, in little more than one pass if the items are in order.
        order = given[np.argsort(items[given] + 1j * values[given], kind="stable")]
        if (np.diff(np.sort(raters[order] * n_items + items[order])) == 0).any():
            raise ValueError("A rater has two scores on one item.")
        return cls(items[order], raters[order], values[order], scenarios, models, nominal)

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        *,
        scenario: ArrayLike | None = None,
        model: ArrayLike | None = None,
        nominal: bool = False,
    ) -> Self:
        """The matrix has a row for each item and a column for each rater, with NaN for a missing score."""
        table = np.asarray(matrix, dtype=np.float64)
        if table.ndim != 2:
            raise ValueError("Give a table with a row an item and a column a rater.")
        item, rater = np.indices(table.shape).reshape(2, -1)
        return cls.from_rows(
            item, rater, table.ravel(), n_items=len(table), scenario=scenario, model=model, nominal=nominal
        )

    @property
    def n_items(self) -> int:
        return len(self.scenario)

    @cached_property
    def counts(self) -> Floats:
        """Counts each item's scores."""
        return np.bincount(self.item, minlength=self.n_items).astype(np.float64)

    @cached_property
    def means(self) -> Floats:
        """Returns each item's mean, or NaN."""
        return divide(self.sum_by_item(self.value), self.counts, self.counts > 0)

    @cached_property
    def consensus(self) -> Floats:
        """Returns each item's median or most frequent choice, and NaN for no scores or tied choices."""
        if self.nominal:
            return self._most_frequent(self.table)
        rated, median = np.flatnonzero(self.counts), np.full(self.n_items, np.nan)
        first, count = np.searchsorted(self.item, rated), self.counts[rated].astype(np.int64)
        median[rated] = (self.value[first + (count - 1) // 2] + self.value[first + count // 2]) / 2
        return median

    @cached_property
    def as_one_judge(self) -> Floats:
        """Returns each item's mean, or its most frequent choice.

        A tie is broken at random. Left out, it would spare a judge the items that it finds hardest.
        """
        if not self.nominal:
            return self.means
        nudged = self.table.copy()
        nudged.data += np.random.default_rng(0).random(nudged.nnz)
        return self._most_frequent(nudged)

    def _most_frequent(self, table: csr_array) -> Floats:
        chosen = np.full(self.n_items, np.nan)
        if table.nnz:
            item = rows_of(table)
            on_top = table.data == table.max(axis=1).toarray()[item]
            chosen[item[on_top]] = self.domain[table.indices[on_top]]
            chosen[np.bincount(item[on_top], minlength=self.n_items) > 1] = np.nan
        return chosen

    @cached_property
    def domain(self) -> Floats:
        """Returns the sorted values that occur."""
        return np.unique(self.value)

    @cached_property
    def codes(self) -> Ints:
        """Returns each score's index in `domain`."""
        return np.searchsorted(self.domain, self.value)

    @cached_property
    def table(self) -> csr_array:
        """Counts how often each item got each value of `domain`."""
        return tally(self.item, self.codes, (self.n_items, len(self.domain)))

    @cached_property
    def standardised(self) -> Callable[[Floats], Floats]:
        return standardiser(self.value)

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters.of(self.scenario, always=self.is_clustered)

    @cached_property
    def models(self) -> tuple[Ints, int]:
        """Numbers each item's model without gaps, and counts the models."""
        return compact(self.model)

    @cached_property
    def in_raters_order(self) -> Ints:
        """Returns the indices of the scores, sorted by rater and then by item."""
        return self.of_each_rater.tocsr().indices.astype(np.int64)

    @cached_property
    def of_each_rater(self) -> csc_array:
        """Marks each rater's scores in a row."""
        return membership(self.rater, int(self.rater.max(initial=0)) + 1)

    @cached_property
    def of_each_cell(self) -> csr_array:
        """Marks in a row the scores that one rater gave in one cluster."""
        cell = self.clusters.of_item[self.item] * self.of_each_rater.shape[0] + self.rater
        order = np.argsort(cell, kind="stable")
        starts = np.append(np.flatnonzero(np.diff(cell[order], prepend=-1)), len(cell))
        return csr_array((np.ones(len(cell)), order, starts), shape=(len(starts) - 1, len(cell)))

    @cached_property
    def without_one_score(self) -> tuple[csr_array, Ints, Ints]:
        """Returns what is left of an item's row in `table` when one score goes, for each value that it has.

        With those rows come the item of each, and the row of each score.
        """
        table, item = self.table, rows_of(self.table)
        rest = table[item]
        rest.data[rest.indptr[:-1] + np.arange(len(item)) - table.indptr[item]] -= 1
        rest.eliminate_zeros()
        width = len(self.domain)
        return rest, item, (item * width + table.indices).searchsorted(self.item * width + self.codes)

    @property
    def paired(self) -> "Scores":
        """Selects the items with two or more scores."""
        return self._with_at_least(2)

    def _with_at_least(self, scores: int) -> "Scores":
        if scores not in self._selections:
            selected = self.only(self.counts >= scores)
            # An object that refers to itself would keep its arrays until the garbage collector runs.
            self._selections[scores] = None if selected is self else selected
        return self._selections[scores] or self

    @cached_property
    def _selections(self) -> dict[int, "Scores | None"]:
        return {}

    def scored_by(self, *judges: Floats, min_people: int = 2) -> tuple["Scores", Mask]:
        """Selects and marks the `comparable` items. Judges who missed none share a selection, and what it caches."""
        usable, enough = comparable(self, *judges, min_people=min_people), self._with_at_least(min_people)
        return enough if np.count_nonzero(usable) == enough.n_items else self.only(usable), usable

    def sum_by_item(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.item, weights=values, minlength=self.n_items).astype(np.float64)

    def only(self, items: Mask) -> "Scores":
        """Selects items, and renumbers them."""
        if items.all():
            return self
        selected = self.where(items[self.item])
        renumbered = np.cumsum(items) - 1
        return replace(selected, item=renumbered[selected.item], scenario=self.scenario[items], model=self.model[items])

    def where(self, scores: Mask) -> "Scores":
        """Selects scores, with every item keeping its number."""
        return replace(self, item=self.item[scores], rater=self.rater[scores], value=self.value[scores])

    def per_item(self, scores: ArrayLike) -> Floats:
        """Checks that a judge has one score for each item, and returns them."""
        values = np.asarray(scores, dtype=np.float64)
        if values.shape != (self.n_items,) or np.isinf(values).any():
            raise ValueError(f"Give the judge one finite score, or NaN, for each of the {self.n_items} items.")
        return values


def comparable(people: Scores, *judges: Floats, min_people: int = 2) -> Mask:
    """Marks the items that have a score from each of these judges, and from enough people."""
    usable: Mask = ~np.isnan(judges).any(axis=0) & (people.counts >= min_people)
    return usable
