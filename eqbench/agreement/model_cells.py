"""Sums values by model and cluster, for all models at once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, Mask, divide


@dataclass(frozen=True, eq=False)
class ModelCells:
    """`items` are those that name a model, sorted by it. The other arrays, and all values given, are in that order.

    A cell is one model's items in one cluster. `weights` has how often each resample takes each `group` of items.
    """

    items: Ints
    model: Ints
    cluster: Ints
    group: Ints
    weights: Floats
    n_models: int

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        """Returns each cell's model, and each item's cell."""
        codes, cell = np.unique(self.cluster * self.n_models + self.model, return_inverse=True)
        return codes % self.n_models, cell

    @cached_property
    def _spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(np.searchsorted(self.model, np.arange(self.n_models + 1)).tolist())]

    def means(self, values: Floats, weights: Floats) -> Floats:
        """Each model's weights sum to 1. A dot product loses fewer digits than a running sum."""
        return np.array([weights[own] @ values[own] for own in self._spans])

    def resampled_means(self, values: Floats, weights: Floats) -> Floats:
        """Returns a row for each resample, with NaN for a model that has no weight in it."""
        cell, shape = self.model * self.weights.shape[1] + self.group, (self.n_models, self.weights.shape[1])
        tables = [np.bincount(cell, each, shape[0] * shape[1]).reshape(shape) for each in (values * weights, weights)]
        top, bottom = (np.vstack(tables) @ self.weights.T).reshape(2, self.n_models, len(self.weights))
        return divide(top, bottom, bottom > 0).T

    def variances(self, influence: Floats) -> Floats:
        """Returns the variance of each model's sum of its items' errors, which may go together within a cluster."""
        model, cell = self._cells
        return np.bincount(model, np.bincount(cell, influence) ** 2, self.n_models).astype(np.float64)

    def clusters_with(self, chosen: Mask) -> Ints:
        """Counts the clusters in which each model has a chosen item."""
        model, cell = self._cells
        return np.bincount(model[np.bincount(cell, chosen) > 0], minlength=self.n_models)
