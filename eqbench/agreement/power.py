"""Estimates how many items a study needs, taking errors to shrink with the square root of their number."""

import math

import numpy as np
from scipy import special

from eqbench.agreement.figure import Figure, critical_value
from eqbench.agreement.judge import Comparison, compare_judge
from eqbench.agreement.scores import Scores
from eqbench.agreement.verdict import MAX_GROWTH, Thresholds

_SIMULATED_ITEMS = 2000


def _errors_apart(power: float, confidence: float = 0.95) -> float:
    """Returns how many standard errors from a threshold a true value must be to clear it with this power."""
    return critical_value(confidence) + float(special.ndtri(power))


def items_for_a_verdict(comparison: Comparison, limits: Thresholds, power: float) -> tuple[int, bool] | None:
    """Returns the items needed if the figures are true and whether the judge would pass, or None if out of reach."""

    def growth(figure: Figure, threshold: float, sign: int) -> float:
        if figure.value is None or figure.low is None or figure.high is None or sign * (figure.value - threshold) <= 0:
            return math.inf
        error = (figure.high - figure.low) / (2 * critical_value(comparison.confidence, figure.freedom))
        return (_errors_apart(power, comparison.confidence) * error / (figure.value - threshold)) ** 2

    within = growth(comparison.within_model, 0, 1) if comparison.models > 1 else 0
    ways = ((comparison.agreement, comparison.gap), (comparison.rescaled, comparison.rescaled_gap))
    to_pass = min(
        max(growth(agreement, limits.floor, 1), growth(gap, -limits.margin, 1), within) for agreement, gap in ways
    )
    to_fail = min(growth(comparison.agreement, limits.floor, -1), growth(comparison.gap, -limits.margin, -1))
    if (least := to_pass if to_pass <= MAX_GROWTH else to_fail) > MAX_GROWTH:
        return None
    return max(limits.min_items, math.ceil(least * comparison.items)), to_pass <= MAX_GROWTH


def assumed_comparison(alpha: float, gap: float, ratings_per_item: int) -> Comparison:
    """Simulates an unbiased judge with normal errors, whose figures are exactly the assumed ones."""
    noise = np.random.default_rng(0).normal(size=(_SIMULATED_ITEMS, ratings_per_item + 2))
    truth, own, *errors = np.sqrt(_SIMULATED_ITEMS) * np.linalg.qr(noise - noise.mean(axis=0))[0].T
    people = np.sqrt(alpha) * truth[:, None] + np.sqrt(1 - alpha) * np.transpose(errors)
    loading = (alpha + gap) / np.sqrt(alpha)
    return compare_judge(Scores.from_matrix(people), loading * truth + np.sqrt(1 - loading**2) * own)


def units_for_a_difference(difference: float, variance: float, power: float) -> int:
    """`variance` is that of the difference on one unit, such as a scenario that both models met."""
    return math.ceil(variance * (_errors_apart(power) / difference) ** 2)
