import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats, Ints, on_both
from eqbench.agreement.figure import Figure

Weights = Literal["unweighted", "linear", "quadratic"]


def cohen_kappa(
    one: ArrayLike, other: ArrayLike, weights: Weights = "quadratic", *, confidence: float = 0.95
) -> Figure:
    """Items where either is NaN are left out. The interval is that of Fleiss, Cohen and Everitt (1969).

    Weights come from the scores themselves, not from their ranks, so unused points of a scale change nothing
    and fractional scores need no rounding.
    """
    first, second = on_both(one, other)
    return kappas_by_group(first, second, np.zeros(len(first), dtype=np.int64), 1, weights, confidence)[0]


def kappas_by_group(
    first: Floats, second: Floats, group: Ints, groups: int, weights: Weights, confidence: float = 0.95
) -> list[Figure]:
    """Computes kappa within each group of places. Neither series may have a gap."""
    sizes = np.bincount(group, minlength=groups)

    def means(values: Floats) -> Floats:
        return np.bincount(group, values, groups) / np.maximum(sizes, 1)

    if weights == "quadratic":
        distance, centres = (first - second) ** 2, (means(first)[group], means(second)[group])
        from_first = (first - centres[1]) ** 2 + means((second - centres[1]) ** 2)[group]
        from_second = (second - centres[0]) ** 2 + means((first - centres[0]) ** 2)[group]
    else:
        distance = 1.0 * (first != second) if weights == "unweighted" else np.abs(first - second)
        from_first, from_second = np.empty((2, len(group)))
        for own in np.split(np.argsort(group, kind="stable"), sizes.cumsum()[:-1]):
            from_first[own] = _mean_distance(first[own], second[own], weights)
            from_second[own] = _mean_distance(second[own], first[own], weights)
    some_score = np.zeros(groups)
    some_score[group] = first
    varies = means(np.abs(first - some_score[group]) + np.abs(second - some_score[group])) > 0
    expected = np.where(varies, means(from_first), 1)
    ratio = means(distance) / expected
    influence = (ratio[group] * (from_first + from_second) - distance) / expected[group]
    variances = means((influence - means(influence)[group]) ** 2)
    by_group = zip(sizes.tolist(), varies.tolist(), ratio.tolist(), variances.tolist(), strict=True)
    return [_kappa(*each, confidence) for each in by_group]


def _kappa(items: int, varies: bool, ratio: float, variance: float, confidence: float) -> Figure:
    """`ratio` is the distance observed over that expected by chance, and `variance` that of the items' influence."""
    if items < 2:
        return Figure.undefined("fewer than two items have both scores")
    if not varies:
        return Figure.undefined("both gave the same score to every item")
    return Figure.with_error(1 - ratio, math.sqrt(variance / items), confidence).within(-1, 1)


def _mean_distance(values: Floats, others: Floats, weights: Weights) -> Floats:
    """Returns the mean distance from each of `values` to all of `others`, unweighted or linear."""
    ordered, n = np.sort(others), len(others)
    below = ordered.searchsorted(values)
    if weights == "unweighted":
        return 1 - (ordered.searchsorted(values, side="right") - below) / n
    running = np.concatenate([[0], ordered.cumsum()])
    distance: Floats = (values * (2 * below - n) + running[-1] - 2 * running[below]) / n
    return distance
