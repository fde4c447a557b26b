"""Debiases a judge's scores with people's, by PPI++ (Angelopoulos, Duchi and Zrnic, 2023)."""

from dataclasses import dataclass

import numpy as np

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, Mask, divide


@dataclass(frozen=True)
class Terms:
    """Holds each item's weight in three means: people's, and the judge's on the rated items and on the rest.

    The estimate is people + tuning * reach * (rest - rated). `reach` is the share of items in batches that have both.
    """

    people: Floats
    rated: Floats
    rest: Floats
    reach: float

    @classmethod
    def of(cls, votes: Floats, judged: Mask, batch: Ints) -> "Terms":
        """`votes` is zero outside the human sample. Each batch counts by its size, whatever share of it was drawn."""
        sizes = np.bincount(batch, (votes > 0) | judged).astype(np.float64)

        def spread(weights: Floats) -> Floats:
            totals = np.bincount(batch, weights, len(sizes)).astype(np.float64)
            return weights * divide(sizes, totals, totals > 0, otherwise=0)[batch]

        people, rated, rest = spread(votes), spread(votes * judged), spread(np.where(votes > 0, 0.0, judged))
        has_both = (np.bincount(batch, rated) * np.bincount(batch, rest) > 0)[batch]
        rated, rest = rated * has_both, rest * has_both
        reach = float(rest.sum() / people.sum()) if people.any() else 0.0
        people, rated, rest = (weights / (weights.sum() or 1) for weights in (people, rated, rest))
        return cls(people, rated, rest, reach)

    def tuning(self, people: Floats, judge: Floats) -> float:
        """Returns the judge's weight, from 0 to 1, that minimises the variance. Each row is an item."""
        if not self.reach:
            return 0.0
        rated, used = self.rated > 0, self.rated + self.rest > 0
        own = self.rated[rated]
        covariance = own @ ((people[rated] - own @ people[rated]) * (judge[rated] - own @ judge[rated])).sum(axis=1)
        variance = judge[used].var(axis=0, ddof=1).sum() * (1 + (self.rest @ self.rest) / (own @ own))
        return float(np.clip(covariance / variance, 0, 1)) if variance > NO_VARIANCE else 0.0
