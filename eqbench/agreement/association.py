"""Measures how far apart two series of scores are, and how they correlate."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, divide, on_both
from eqbench.agreement.figure import Figure, critical_value

Method = Literal["pearson", "spearman", "kendall"]
# Kendall's pairs are counted from a table of both sides' distinct values, if it has no more cells than this.
_MAX_CELLS = 100_000


@dataclass(frozen=True)
class Association:
    """`difference` is the first series minus the second. `kendall` is tau-b."""

    difference: Figure
    mae: Figure
    pearson: Figure
    spearman: Figure
    kendall: Figure


def association(one: ArrayLike, other: ArrayLike, *, confidence: float = 0.95) -> Association:
    """Items where either is NaN are left out. Intervals are Student's for means, and Fisher's for correlations."""
    first, second = on_both(one, other)
    if not len(first):
        return Association(*(Figure.undefined("no item has both scores") for _ in fields(Association)))
    sides = _Series(first), _Series(second)
    return Association(
        difference=mean_figure(first - second, confidence),
        mae=mean_figure(np.abs(first - second), confidence).within(0, np.inf),
        pearson=_correlation(*sides, "pearson", confidence),
        spearman=_correlation(*sides, "spearman", confidence),
        kendall=_correlation(*sides, "kendall", confidence),
    )


def mean_figure(values: Floats, confidence: float) -> Figure:
    n = len(values)
    deviations = values - (mean := values.sum() / n)
    return Figure.with_error(mean, math.sqrt(deviations @ deviations / max(1, n * (n - 1))), confidence, n - 1)


def correlation(x: Floats, y: Floats, method: Method, confidence: float = 0.95) -> Figure:
    first, second = on_both(x, y)
    return _correlation(_Series(first), _Series(second), method, confidence)


def correlation_matrix(table: Floats) -> Floats:
    """Returns Pearson's r between every two rows, over the columns where neither is NaN.

    It is NaN where a row varies too little there for its sums to be exact enough. `correlation` settles those.
    """
    present = 1.0 * ~np.isnan(table)
    values = np.where(present, table, 0)
    values -= present * (values.sum(axis=1) / np.maximum(present.sum(axis=1), 1))[:, None]
    shared, sums, squares = present @ present.T, values @ present.T, values**2 @ present.T
    means = sums / np.maximum(shared, 1)
    spread = squares - sums * means
    is_exact = (shared >= 3) & (spread > 1e-3 * squares + NO_VARIANCE)
    r = divide(values @ values.T - sums * means.T, np.sqrt(np.abs(spread * spread.T)), is_exact & is_exact.T)
    return np.clip(r, -1, 1)


class _Series:
    """Holds scores without gaps, and sorts them once for all the correlations that need their order."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    @cached_property
    def varies(self) -> bool:
        return bool(self.values.max() - self.values.min() >= 1e-12)

    @cached_property
    def levels(self) -> tuple[Ints, Ints]:
        """Returns each score's place among the distinct values, and how often each of those occurs."""
        codes = np.unique(self.values, return_inverse=True)[1]
        return codes, np.bincount(codes)

    @property
    def ranks(self) -> Floats:
        codes, counts = self.levels
        ranks: Floats = (counts.cumsum() - (counts - 1) / 2)[codes]
        return ranks


def _pearson(first: Floats, second: Floats) -> float:
    x, y = first - first.sum() / len(first), second - second.sum() / len(second)
    return float(x @ y) / math.sqrt(x @ x) / math.sqrt(y @ y)


def _kendall(first: _Series, second: _Series) -> float:
    (row, in_row), (column, in_column) = first.levels, second.levels
    if (cells := len(in_row) * len(in_column)) > _MAX_CELLS:
        # Here, because importing it takes half a second, and only continuous scores on both sides need it.
        from scipy import stats

        return float(stats.kendalltau(first.values, second.values, method="asymptotic").statistic)
    table = np.bincount(row * len(in_column) + column, minlength=cells).reshape(len(in_row), -1)
    above = table[:-1].cumsum(axis=0)
    up_to = above.cumsum(axis=1)
    # A score is concordant with those above and to the left of it, and discordant with those above and to the right.
    lead = int(np.vdot(table[1:], (up_to - above) - (up_to[:, -1:] - up_to)))
    untied_rows, untied_columns = ((len(row) ** 2 - int(counts @ counts)) / 2 for counts in (in_row, in_column))
    return lead / math.sqrt(untied_rows) / math.sqrt(untied_columns)


def _correlation(first: _Series, second: _Series, method: Method, confidence: float) -> Figure:
    if (n := len(first.values)) < 3:
        return Figure.undefined("a correlation needs three items")
    if not (first.varies and second.varies):
        return Figure.undefined("one side is the same on every item")
    if method == "kendall":
        value = _kendall(first, second)
    else:
        value = _pearson(first.ranks, second.ranks) if method == "spearman" else _pearson(first.values, second.values)
    value = min(max(value, -1.0), 1.0)
    if n < 5 or abs(value) > 1 - 1e-12:
        return Figure(value, reason="an interval needs five items and a correlation short of perfect")
    # Variances of Fisher's z, for ranks as in Bonett and Wright (2000).
    variance = {"pearson": 1 / (n - 3), "spearman": (1 + value**2 / 2) / (n - 3), "kendall": 0.437 / (n - 4)}[method]
    z, half_width = math.atanh(value), critical_value(confidence) * math.sqrt(variance)
    return Figure(value, math.tanh(z - half_width), math.tanh(z + half_width))
