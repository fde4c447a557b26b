"""Computes the six intraclass correlations of McGraw and Wong (1996), with their F intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from eqbench.agreement.arrays import Floats, compact
from eqbench.agreement.figure import Figure
from eqbench.agreement.scores import NO_VARIATION, NUMERIC_ONLY, Scores

ONE_WAY = ("ICC(1,1)", "ICC(1,k)")
TWO_WAY = ("ICC(A,1)", "ICC(A,k)", "ICC(C,1)", "ICC(C,k)")
MIN_COMPLETE_SHARE = 0.9
TARGET_RELIABILITY = 0.8
_SAME_MEANS = "every item has the same mean score"


@dataclass(frozen=True)
class Intraclass:
    """ICC(1,k) is the reliability of the mean of `k` raters, and `raters_needed` would bring it to 0.8.

    The two-way forms use the `complete_items`, which every rater scored.
    """

    forms: dict[str, Figure]
    k: float | None
    complete_items: int
    raters_needed: Figure


def intraclass(scores: Scores, *, confidence: float = 0.95) -> Intraclass:
    """The one-way forms allow gaps. The two-way forms need 90% of the items scored by every rater."""
    paired = scores.paired
    if reason := _why_undefined(paired):
        return Intraclass(dict.fromkeys(ONE_WAY + TWO_WAY, Figure.undefined(reason)), None, 0, Figure.undefined(reason))
    n, total, tail = paired.n_items, len(paired.value), (1 + confidence) / 2
    k = float((total - paired.counts @ paired.counts / total) / (n - 1))
    between = paired.counts @ (paired.means - paired.value.mean()) ** 2 / (n - 1)
    within = ((paired.value - paired.means[paired.item]) ** 2).sum() / (total - n)
    single = _from_ratio(between, within, n - 1, total - n, k, tail)
    forms = dict(zip(ONE_WAY, (single, _for_mean(single, k)), strict=True))

    rater, raters = compact(paired.rater)
    complete = paired.counts == raters
    if complete.mean() < MIN_COMPLETE_SHARE:
        forms |= dict.fromkeys(TWO_WAY, Figure.undefined("two-way forms need the same raters on every item"))
    else:
        matrix = np.empty((n, raters))
        matrix[paired.item, rater] = paired.value
        forms |= _two_way(matrix[complete], tail)
    return Intraclass(forms, k, int(complete.sum()), _raters_needed(single))


def _why_undefined(paired: Scores) -> str | None:
    if paired.nominal:
        return NUMERIC_ONLY
    if paired.n_items < 2:
        return "fewer than two items have scores from two people"
    if len(paired.domain) == 1:
        return NO_VARIATION
    return _SAME_MEANS if np.ptp(paired.means) < 1e-12 else None


def _from_ratio(between: float, error: float, df_between: float, df_error: float, k: float, tail: float) -> Figure:
    quantiles = [1, 1 / special.fdtri(df_between, df_error, tail), special.fdtri(df_error, df_between, tail)]
    scaled = between * np.array(quantiles)
    return Figure(*((scaled - error) / (scaled + (k - 1) * error)).tolist())


def _for_mean(single: Figure, k: float) -> Figure:
    """Applies the Spearman-Brown formula."""
    value, low, high = (
        None if r is None or 1 + (k - 1) * r <= 0 else k * r / (1 + (k - 1) * r)
        for r in (single.value, single.low, single.high)
    )
    if value is None:
        return Figure.undefined("people disagree more than chance would have it")
    return Figure(value, reason="the interval has no lower end") if low is None else Figure(value, low, high)


def _two_way(matrix: Floats, tail: float) -> dict[str, Figure]:
    n, k = matrix.shape
    centred = matrix - matrix.mean()
    item_effect, rater_effect = centred.mean(axis=1), centred.mean(axis=0)
    if np.ptp(item_effect) < 1e-12:
        return dict.fromkeys(TWO_WAY, Figure.undefined(_SAME_MEANS))
    items, raters = k * item_effect @ item_effect / (n - 1), n * rater_effect @ rater_effect / (k - 1)
    df_error = (n - 1) * (k - 1)
    error = ((centred - item_effect[:, None] - rater_effect) ** 2).sum() / df_error

    consistency = _from_ratio(items, error, n - 1, df_error, k, tail)
    value = (items - error) / (items + (k - 1) * error + k * (raters - error) / n)
    # Satterthwaite's degrees of freedom for the mix of rater and error variance.
    from_raters, from_error = k * value * raters, (n * (1 + (k - 1) * value) - k * value) * error
    spread = from_raters**2 / (k - 1) + from_error**2 / df_error
    df = max(1.0, (from_raters + from_error) ** 2 / spread) if spread else df_error
    scaled = items * np.array([1, 1 / special.fdtri(n - 1, df, tail), special.fdtri(df, n - 1, tail)])
    absolute = Figure(*(n * (scaled - error) / (k * raters + (k * n - k - n) * error + n * scaled)).tolist())
    forms = (absolute, _for_mean(absolute, k), consistency, _for_mean(consistency, k))
    return dict(zip(TWO_WAY, forms, strict=True))


def _raters_needed(single: Figure) -> Figure:
    odds = TARGET_RELIABILITY / (1 - TARGET_RELIABILITY)
    value, most, fewest = (
        max(1, math.ceil(odds * (1 - r) / r - 1e-9)) if r is not None and r > 1e-9 else None
        for r in (single.value, single.low, single.high)
    )
    if value is None:
        return Figure.undefined("people agree no more than chance would have it, so no number of raters is enough")
    return Figure(value, reason="the interval has no upper end") if most is None else Figure(value, fewest, most)
