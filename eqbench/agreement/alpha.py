from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import krippendorff
import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, distinct, divide, moments, pairs_within, rows_of, tally
from eqbench.agreement.estimator import Estimator, Features, Totals, Values
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import Resampling, Unit, estimate
from eqbench.agreement.scores import NO_PAIRS, NO_VARIATION, NUMERIC_ONLY, Scores
from eqbench.agreement.sets import masi_alpha_estimator

Level = Literal["nominal", "ordinal", "interval", "ratio", "masi"]
LEVELS: tuple[Level, ...] = ("nominal", "ordinal", "interval", "ratio")

# The krippendorff package builds several arrays of items x values x values floats.
MAX_PACKAGE_CELLS = 5_000_000
MAX_DISTINCT_VALUES = 1001


@dataclass(frozen=True)
class Alpha:
    """`items` counts those with two or more scores, which are all that alpha uses."""

    levels: dict[Level, Figure]
    items: int
    resampled: Unit
    clusters: int


def alpha(scores: Scores, resampling: Resampling | None = None, *, levels: Sequence[Level] = LEVELS) -> Alpha:
    """Computes Krippendorff's alpha at each of `levels`, with BCa intervals. Scores may be missing."""
    paired = scores.paired
    obstacles = {level: _why_undefined(paired, level) for level in levels}
    figures = {level: Figure.undefined(reason) for level, reason in obstacles.items() if reason}
    if computable := [level for level in levels if level not in figures]:
        figures |= _compute(paired, computable, resampling or Resampling())
    return Alpha(
        {level: figures[level] for level in levels}, paired.n_items, paired.clusters.unit, paired.clusters.count
    )


def point_alpha(scores: Scores) -> float:
    """Computes alpha at the usual level with no interval, or NaN."""
    if _why_undefined(scores.paired, level := usual_level(scores)):
        return np.nan
    estimator = alpha_estimator(scores.paired, [level])
    return float(estimator.figures([estimator.totals[None]])[level][0])


def usual_level(scores: Scores) -> Level:
    return "masi" if scores.are_sets else "nominal" if scores.nominal else "interval"


def _why_undefined(paired: Scores, level: Level) -> str | None:
    if paired.are_sets != (level == "masi"):
        return "sets of tags are compared by MASI" if paired.are_sets else "MASI is for sets of tags"
    if paired.nominal and level not in ("nominal", "masi"):
        return NUMERIC_ONLY
    if not paired.n_items:
        return NO_PAIRS
    if len(paired.domain) == 1:
        return NO_VARIATION
    if len(paired.domain) > MAX_DISTINCT_VALUES and level not in ("interval", "masi"):
        return f"with over {MAX_DISTINCT_VALUES:,} distinct values, only interval alpha is computed"
    if level == "ratio" and paired.domain[0] < 0:
        return "a ratio scale has no negative values"
    return None


def _compute(paired: Scores, levels: list[Level], resampling: Resampling) -> dict[Level, Figure]:
    own = estimate(alpha_estimator(paired, levels), resampling)
    figures = {level: own[level].within(-1, 1) for level in levels}
    if paired.are_sets or paired.n_items * len(paired.domain) ** 2 > MAX_PACKAGE_CELLS:
        return figures
    # Reviewers know the package, so its value is the one reported wherever it can be had.
    by_package = partial(krippendorff.alpha, value_counts=paired.table.toarray(), value_domain=paired.domain)
    return {
        level: replace(figure, value=float(by_package(level_of_measurement=level)))
        for level, figure in figures.items()
        if level != "masi"
    }


def alpha_estimator(paired: Scores, levels: Sequence[Level]) -> Estimator:
    if paired.are_sets:
        return masi_alpha_estimator(paired)
    kernel = _Kernel(paired, levels)
    return Estimator(paired, kernel.describe, kernel.compute)


def nominal_disagreement(table: csr_array) -> Floats:
    """Returns each item's coincidences between unequal values."""
    count = table.sum(axis=1)
    disagreement: Floats = (count**2 - table.power(2).sum(axis=1)) / (count - 1)
    return disagreement


def nominal_alpha(disagreement: Floats, counts: Floats) -> Floats:
    n = counts.sum(axis=1)
    expected = n**2 - (counts**2).sum(axis=1)
    return 1 - divide((n - 1) * disagreement, expected, expected > 0.5)


def interval_disagreement(count: Floats, total: Floats, squares: Floats) -> Floats:
    """Returns each item's coincidences, weighted by their squared distance."""
    return 2 * (count * squares - total**2) / (count - 1)


def interval_alpha(disagreement: Floats, n: Floats, total: Floats, squares: Floats) -> Floats:
    """The scores must be standardised."""
    expected = 2 * (n * squares - total**2)
    return 1 - divide((n - 1) * disagreement, expected, (n > 0.5) & (expected > NO_VARIANCE * n**2))


@dataclass(frozen=True)
class _Kernel:
    paired: Scores
    levels: Sequence[Level]

    def describe(self, table: csr_array, items: Ints) -> Features:
        features: dict[str, Floats | csr_array] = {}
        if "interval" in self.levels:
            count, total, squares = moments(table, self.paired.standardised(self.paired.domain))
            features |= {"n": count, "total": total, "squares": squares}
            features["interval"] = interval_disagreement(count, total, squares)
        if set(self.levels) != {"interval"}:
            features |= {"counts": table, "nominal": nominal_disagreement(table)}
        if {"ordinal", "ratio"} & set(self.levels):
            item, pair, weight = _unequal_pairs(table)
            column = np.searchsorted(self._pairs, pair)
            features["pairs"] = tally(item, column, (len(items), len(self._pairs)), weight)
        return features

    def compute(self, totals: Totals) -> Values:
        return {level: self._alpha(level, totals) for level in self.levels}

    @cached_property
    def _pairs(self) -> Ints:
        return distinct(_unequal_pairs(self.paired.table)[1])

    def _alpha(self, level: Level, totals: Totals) -> Floats:
        if level == "interval":
            return interval_alpha(totals["interval"], totals["n"], totals["total"], totals["squares"])
        counts, domain = totals["counts"], self.paired.domain
        if level == "nominal":
            return nominal_alpha(totals["nominal"], counts)
        n = counts.sum(axis=1)
        first, second = np.divmod(self._pairs, len(domain))
        if level == "ratio":
            sums = domain[:, None] + domain
            distances = divide(domain[:, None] - domain, sums, sums > 0, otherwise=0) ** 2
            observed, expected = totals["pairs"] @ distances[first, second], ((counts @ distances) * counts).sum(axis=1)
        else:
            # Ordinal distances are differences of mid-ranks, which change with each resample.
            ranks = counts.cumsum(axis=1) - counts / 2 - n[:, None] / 2
            apart = ranks.take(first, axis=1) - ranks.take(second, axis=1)
            observed = np.einsum("ij,ij,ij->i", totals["pairs"], apart, apart)
            expected = 2 * n * (counts * ranks**2).sum(axis=1)
        return 1 - divide((n - 1) * observed, expected, (counts > 0.5).sum(axis=1) > 1)


def _unequal_pairs(table: csr_array) -> tuple[Ints, Ints, Floats]:
    """Returns the item, a number and the coincidences of each pair of unequal values on an item."""
    item, n_values = rows_of(table), table.shape[1]
    left, right = np.concatenate([np.empty((2, 0), dtype=np.int64), *pairs_within(item)], axis=1)
    weight = 2 * table.data[left] * table.data[right] / (table.sum(axis=1)[item[left]] - 1)
    return item[left], table.indices[left].astype(np.int64) * n_values + table.indices[right], weight
