"""Estimates how many raters a judge is worth: its survey equivalence (Resnick and others, arXiv 2106.01254).

The mean of k raters correlates with one more by a * sqrt(k / (1 + (k - 1) * a)), where a is their alpha. The k at which
that equals the judge's r can be infinite, so its bounds come from testing each k, and not from resampling k itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from eqbench.agreement.arrays import Floats
from eqbench.agreement.estimator import Values
from eqbench.agreement.judge import NOT_COMPARABLE, Examination
from eqbench.agreement.resampling import Resampling
from eqbench.agreement.scores import NUMERIC_ONLY, Scores

MOST_RATERS = 10
_TESTED = np.array([0, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 7, MOST_RATERS])


@dataclass(frozen=True)
class Worth:
    """`at_most` is None where the judge may be worth `MOST_RATERS` or more. Where both are, `reason` says why."""

    at_least: float | None
    at_most: float | None
    reason: str | None = None


def correlation_of_a_mean(alpha: Floats, raters: float) -> Floats:
    """Returns how the mean of this many raters correlates with one more. Alpha under zero counts as zero."""
    alpha = np.minimum(np.maximum(alpha, 0), 1)
    return alpha * np.sqrt(raters / (1 + (raters - 1) * alpha)) if raters else 0 * alpha


def worth(people: Scores, judge: ArrayLike, resampling: Resampling | None = None) -> Worth:
    """`judge` has a score for each item, and NaN where there is none."""
    return worth_of(Examination(people, people.per_item(judge), resampling or Resampling()))


def worth_of(examination: Examination) -> Worth:
    if examination.people.nominal:
        return Worth(None, None, NUMERIC_ONLY)
    if not examination.bootstrap:
        return Worth(None, None, NOT_COMPARABLE)

    def leads(figures: Values) -> Values:
        alpha, r = figures["human"], figures["rescaled"]
        return {"human": alpha} | {str(raters): r - correlation_of_a_mean(alpha, raters) for raters in _TESTED}

    figures = examination.bootstrap.figures(leads)
    if (alpha := figures.pop("human")).low is None:
        return Worth(None, None, alpha.reason)
    if not alpha.surely_over(0):
        return Worth(None, None, "people may agree no more than chance would have it")
    lows, highs = np.array([(figure.low, figure.high) for figure in figures.values()], dtype=np.float64).T
    # Against this, each bound falls almost in a straight line, so a few tested sizes are enough.
    position = np.array([correlation_of_a_mean(np.array(alpha.value), raters) for raters in _TESTED])

    def crossing(bounds: Floats) -> float:
        if (falling := np.minimum.accumulate(bounds))[-1] >= 0:
            return float(MOST_RATERS)
        r, a = float(np.interp(0, -falling, position)), alpha.value or 0
        return min(MOST_RATERS, r**2 * (1 - a) / (a * (a - r**2))) if a > r**2 else 1.0

    at_most = crossing(highs)
    return Worth(float(crossing(lows)), None if at_most == MOST_RATERS else at_most)
