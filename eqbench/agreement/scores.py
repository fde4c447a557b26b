"""People's scores on one dimension, with gaps allowed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats, Ints, Mask

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Scores:
    """One entry a score in `item` and `value`; one entry an item in `scenario` and `model`.

    Items, scenarios, models and the choices of a nominal dimension are numbered from zero.
    """

    item: Ints
    value: Floats
    scenario: Ints
    model: Ints
    nominal: bool

    @classmethod
    def from_rows(
        cls,
        item: ArrayLike,
        value: ArrayLike,
        *,
        n_items: int,
        scenario: ArrayLike | None = None,
        model: ArrayLike | None = None,
        nominal: bool = False,
    ) -> Self:
        """A missing score is left out or NaN; an unknown scenario or model is -1."""
        items, values = np.asarray(item, dtype=np.int64), np.asarray(value, dtype=np.float64)
        scenarios, models = (
            np.full(n_items, UNKNOWN) if labels is None else np.asarray(labels, dtype=np.int64)
            for labels in (scenario, model)
        )
        if items.shape != values.shape or not len(scenarios) == len(models) == n_items:
            raise ValueError("Give one item for each value, and one scenario and model for each item.")
        if np.isinf(values).any() or ((items < 0) | (items >= n_items)).any():
            raise ValueError(f"Values must be finite, and items numbered from 0 to {n_items - 1}.")
        # A fixed order makes every sum, and so every resample, independent of the order of the rows.
        order = np.lexsort((values, items))
        order = order[~np.isnan(values[order])]
        return cls(items[order], values[order], scenarios, models, nominal)

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        *,
        scenario: ArrayLike | None = None,
        model: ArrayLike | None = None,
        nominal: bool = False,
    ) -> Self:
        """A row an item and a column a rater, with NaN for a missing score."""
        table = np.asarray(matrix, dtype=np.float64)
        if table.ndim != 2:
            raise ValueError("Give a table with a row an item and a column a rater.")
        item = np.repeat(np.arange(len(table)), table.shape[1])
        return cls.from_rows(item, table.ravel(), n_items=len(table), scenario=scenario, model=model, nominal=nominal)

    @property
    def n_items(self) -> int:
        return len(self.scenario)

    @cached_property
    def counts(self) -> Floats:
        return np.bincount(self.item, minlength=self.n_items).astype(np.float64)

    def sum_by_item(self, values: Floats) -> Floats:
        return np.bincount(self.item, weights=values, minlength=self.n_items).astype(np.float64)

    def only(self, items: Mask) -> "Scores":
        """The chosen items, renumbered."""
        kept = items[self.item]
        renumbered = np.cumsum(items) - 1
        return Scores(
            renumbered[self.item[kept]],
            self.value[kept],
            self.scenario[items],
            self.model[items],
            self.nominal,
        )
