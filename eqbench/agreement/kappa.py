from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats, Ints, distinct, on_both
from eqbench.agreement.figure import Figure

Weights = Literal["unweighted", "linear", "quadratic"]
_ALL_THE_SAME = "both gave the same score to every item"


def cohen_kappa(
    one: ArrayLike, other: ArrayLike, weights: Weights = "quadratic", *, confidence: float = 0.95
) -> Figure:
    """Items where either is NaN are left out. The interval is that of Fleiss, Cohen and Everitt (1969).

    Weights come from the scores themselves, not from their ranks, so unused points of a scale change nothing
    and fractional scores need no rounding.
    """
    first, second = on_both(one, other)
    if len(first) < 2:
        return Figure.undefined("fewer than two items have both scores")
    return kappas_of_runs(first, second, np.array([len(first)]), weights, confidence)[0]


def kappas_of_runs(
    first: Floats, second: Floats, sizes: Ints, weights: Weights, confidence: float = 0.95
) -> list[Figure]:
    """Cuts two series without gaps into runs of these `sizes`, each at least two, and computes each run's kappa."""
    starts = sizes.cumsum() - sizes

    def means(values: Floats) -> Floats:
        by_run: Floats = np.add.reduceat(values, starts) / sizes
        return by_run

    if weights == "quadratic":
        distance, centres = (first - second) ** 2, (means(first).repeat(sizes), means(second).repeat(sizes))
        from_first = (first - centres[1]) ** 2 + means((second - centres[1]) ** 2).repeat(sizes)
        from_second = (second - centres[0]) ** 2 + means((first - centres[0]) ** 2).repeat(sizes)
    else:
        distance = 1.0 * (first != second) if weights == "unweighted" else np.abs(first - second)
        from_first, from_second = np.empty((2, len(first)))
        for run in map(slice, starts, starts + sizes):
            from_first[run] = _mean_distance(first[run], second[run], weights)
            from_second[run] = _mean_distance(second[run], first[run], weights)
    observed = means(distance)
    varies = (observed > 0) | (np.maximum.reduceat(first, starts) > np.minimum.reduceat(first, starts))
    expected = np.where(varies, means(from_first), 1)
    influence = (observed / expected).repeat(sizes) * (from_first + from_second) - distance
    errors = np.sqrt(means((influence - means(influence).repeat(sizes)) ** 2) / sizes) / expected
    return [
        Figure.with_error(value, error, confidence).within(-1, 1) if is_defined else Figure.undefined(_ALL_THE_SAME)
        for value, error, is_defined in zip((1 - observed / expected).tolist(), errors.tolist(), varies, strict=True)
    ]


def _mean_distance(values: Floats, others: Floats, weights: Weights) -> Floats:
    """Returns the mean distance from each of `values` to all of `others`, unweighted or linear."""
    ordered, n = np.sort(others), len(others)
    # A scale has few points, however many scores there are.
    below = ordered.searchsorted(points := distinct(values))
    if weights == "unweighted":
        distance = 1 - (ordered.searchsorted(points, side="right") - below) / n
    else:
        running = np.concatenate([[0], ordered.cumsum()])
        distance = (points * (2 * below - n) + running[-1] - 2 * running[below]) / n
    return distance[points.searchsorted(values)]
