from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats, on_both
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
    if len(first) < 2:
        return Figure.undefined("fewer than two items have both scores")
    if np.ptp([first, second]) == 0:
        return Figure.undefined("both gave the same score to every item")
    power = 2 if weights == "quadratic" else 1
    distance = 1.0 * (first != second) if weights == "unweighted" else np.abs(first - second) ** power
    from_first, from_second = _mean_distance(first, second, weights), _mean_distance(second, first, weights)
    observed, expected = distance.mean(), from_first.mean()
    influence = (observed / expected * (from_first + from_second) - distance) / expected
    return Figure.with_error(1 - observed / expected, influence.std() / np.sqrt(len(first)), confidence).within(-1, 1)


def _mean_distance(values: Floats, others: Floats, weights: Weights) -> Floats:
    """Returns the mean distance from each of `values` to all of `others`."""
    if weights == "quadratic":
        return (values - float(others.mean())) ** 2 + float(others.var())
    ordered, n = np.sort(others), len(others)
    below = np.searchsorted(ordered, values)
    if weights == "unweighted":
        return 1 - (np.searchsorted(ordered, values, side="right") - below) / n
    running = np.concatenate([[0], np.cumsum(ordered)])
    distance: Floats = (values * (2 * below - n) + running[-1] - 2 * running[below]) / n
    return distance
