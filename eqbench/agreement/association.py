"""Measures how far apart two series of scores are, and how they correlate."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats, on_both
from eqbench.agreement.figure import Figure, critical_value

Method = Literal["pearson", "spearman", "kendall"]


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
    return Association(
        difference=mean_figure(first - second, confidence),
        mae=mean_figure(np.abs(first - second), confidence).within(0, np.inf),
        pearson=correlation(first, second, "pearson", confidence),
        spearman=correlation(first, second, "spearman", confidence),
        kendall=correlation(first, second, "kendall", confidence),
    )


def mean_figure(values: Floats, confidence: float) -> Figure:
    error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else 0
    return Figure.with_error(values.mean(), error, confidence, len(values) - 1)


def correlation(x: Floats, y: Floats, method: Method, confidence: float = 0.95) -> Figure:
    # Here, because importing it takes half a second that the rater's server need not spend.
    from scipy import stats

    first, second = on_both(x, y)
    n = len(first)
    if n < 3:
        return Figure.undefined("a correlation needs three items")
    if np.ptp(first) < 1e-12 or np.ptp(second) < 1e-12:
        return Figure.undefined("one side is the same on every item")
    if method == "kendall":
        value = float(stats.kendalltau(first, second, method="asymptotic").statistic)
    else:
        if method == "spearman":
            first, second = stats.rankdata(first), stats.rankdata(second)
        value = float(np.corrcoef(first, second)[0, 1])
    if n < 5 or abs(value) > 1 - 1e-12:
        return Figure(value, reason="an interval needs five items and a correlation short of perfect")
    # Variances of Fisher's z, for ranks as in Bonett and Wright (2000).
    variance = {"pearson": 1 / (n - 3), "spearman": (1 + value**2 / 2) / (n - 3), "kendall": 0.437 / (n - 4)}[method]
    half_width = critical_value(confidence) * np.sqrt(variance)
    return Figure(value, *np.tanh(np.arctanh(value) + np.array([-half_width, half_width])).tolist())
