"""Debiases a judge's scores with people's, by PPI++ (Angelopoulos, Duchi and Zrnic, 2023)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, Mask, divide


@dataclass(frozen=True)
class Terms:
    """Holds each item's weight in three means: people's, and the judge's on the rated items and on the rest.

    Each `part` of the items has an estimate of its own: people + tuning * reach * (rest - rated). `reach` is the share
    of the part's items in batches that have both.
    """

    people: Floats
    rated: Floats
    rest: Floats
    reach: Floats
    part: Ints

    @classmethod
    def of(cls, votes: Floats, judged: Mask, batch: Ints, part: Ints, n_parts: int) -> "Terms":
        """`votes` is zero outside the human sample. Each batch counts by its size, whatever share of it was drawn."""
        batch = batch * n_parts + part
        sizes = np.bincount(batch, (votes > 0) | judged).astype(np.float64)

        def spread(weights: Floats) -> Floats:
            totals = np.bincount(batch, weights, len(sizes)).astype(np.float64)
            return weights * divide(sizes, totals, totals > 0, otherwise=0)[batch]

        def normalised(weights: Floats) -> tuple[Floats, Floats]:
            totals = np.bincount(part, weights, n_parts).astype(np.float64)
            return weights / np.where(totals > 0, totals, 1)[part], totals

        people, size = normalised(spread(votes))
        if not (unrated := judged & (votes == 0)).any():
            return cls(people, np.zeros(len(part)), np.zeros(len(part)), np.zeros(n_parts), part)
        rated, rest = spread(votes * judged), spread(1.0 * unrated)
        has_both = (np.bincount(batch, rated) * np.bincount(batch, rest) > 0)[batch]
        (rated, _), (rest, reached) = normalised(rated * has_both), normalised(rest * has_both)
        return cls(people, rated, rest, divide(reached, size, size > 0, otherwise=0), part)

    def by_part(self, values: Floats | Mask) -> Floats:
        return np.bincount(self.part, values, len(self.reach)).astype(np.float64)

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Subtracts from each value the mean of its part, with weights that sum to 1 there."""
        deviations: Floats = values - self.by_part(weights * values)[self.part]
        return deviations

    def tuning(self, scores: Iterable[tuple[Floats, Floats]]) -> Floats:
        """Returns the judge's weight in each part, from 0 to 1, that minimises the sum of some estimates' variances.

        For each estimate, `scores` has the items' values by people and by the judge.
        """
        covariance, squares = np.zeros((2, len(self.reach)))
        if not (reaches := self.reach > 0).any():
            return np.zeros(len(self.reach))
        count = np.maximum(2, self.by_part(used := self.rated + self.rest > 0))
        for people, judge in scores:
            covariance += self.by_part(self.rated * self.centred(people, self.rated) * self.centred(judge, self.rated))
            squares += self.by_part(used * self.centred(judge, used / count[self.part]) ** 2)
        ratio = divide(self.by_part(self.rest**2), self.by_part(self.rated**2), reaches, otherwise=0)
        variance = squares / (count - 1) * (1 + ratio)
        return divide(covariance, variance, reaches & (variance > NO_VARIANCE), otherwise=0).clip(0, 1)
