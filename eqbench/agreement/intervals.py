"""Turns the values that figures take in resamples into BCa intervals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.crowd import allow_for_raters
from eqbench.agreement.figure import Figure, critical_value
from eqbench.agreement.scores import NO_VARIATION, Scores

MIN_UNITS = 5
MAX_UNDEFINED_SHARE = 0.1
TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Replicates:
    """`values`, `resampled` and `left_out` have a row for each of the `names`, with NaN where it is undefined.

    `left_out` has a column for each unit, and `repeats` says how many alike units that stands for. For a crowd,
    `effects` has a row for each score and a column for each name: see `Estimator.effects_of_scores`.
    """

    scores: Scores
    names: list[str]
    values: Floats
    resampled: Floats
    left_out: Floats
    repeats: Ints
    effects: Floats | None

    def __sub__(self, other: Self) -> Self:
        """Both must come from the same draws of the same scores."""
        return replace(
            self,
            values=self.values - other.values,
            resampled=self.resampled - other.resampled,
            left_out=self.left_out - other.left_out,
            effects=None if self.effects is None or other.effects is None else self.effects - other.effects,
        )

    def figures(self, confidence: float) -> dict[str, Figure]:
        clusters, values = self.scores.clusters, self.values.tolist()
        if clusters.count < MIN_UNITS:
            reason = f"an interval needs at least {MIN_UNITS} {clusters.unit}"
            figures = [Figure(value, reason=reason) for value in values]
        else:
            figures = self._with_intervals(values, confidence)
        return {
            name: Figure.undefined(NO_VARIATION) if math.isnan(value) else figure
            for name, value, figure in zip(self.names, values, figures, strict=True)
        }

    def _with_intervals(self, values: list[float], confidence: float) -> list[Figure]:
        spreads, influences = list(map(_Spread.of, np.sort(self.resampled))), _influences(self.left_out, self.repeats)
        figures = [
            _bca(value, spread, influence.acceleration, self._critical(confidence, influence, spread))
            for value, spread, influence in zip(values, spreads, influences, strict=True)
        ]
        if self.effects is None:
            return figures
        return allow_for_raters(figures, [spread.variance for spread in spreads], self.effects, self.scores, confidence)

    def _critical(self, confidence: float, influence: "_Influence", spread: "_Spread") -> float:
        clusters = self.scores.clusters
        if self.scores.is_clustered:
            return _expanded(confidence, clusters.count)
        if self.effects is not None or clusters.unit == "scenarios":
            return _expanded_by_jackknife(confidence, clusters.count, influence, spread)
        return critical_value(confidence)


@dataclass(slots=True)
class _Spread:
    """`ordered` has a figure's values in the resamples where it is defined, and `undefined` is the others' share."""

    ordered: Floats
    undefined: float
    variance: float

    @classmethod
    def of(cls, ascending: Floats) -> Self:
        # NaN is sorted last.
        ordered = ascending[: ascending.searchsorted(np.nan)]
        if not (count := len(ordered)):
            return cls(ordered, 1, 0)
        deviations = ordered - ordered.sum() / count
        return cls(ordered, 1 - count / len(ascending), float(deviations @ deviations) / count)

    def quantile(self, level: float) -> float:
        last = len(self.ordered) - 1
        below = int(place := level * last)
        low, high = self.ordered.item(below), self.ordered.item(min(below + 1, last))
        return float(low + (place - below) * (high - low))


@dataclass(slots=True)
class _Influence:
    """Sums up how a figure moves when each unit is left out. All is zero where it does not move."""

    variance: float = 0.0
    acceleration: float = 0.0
    kurtosis: float = 0.0


def _influences(left_out: Floats, repeats: Ints) -> Iterator[_Influence]:
    undefined, ranges = np.isnan(left_out), np.fmax.reduce(left_out, axis=1) - np.fmin.reduce(left_out, axis=1)
    weights, left_out = np.where(undefined, 0.0, repeats), np.where(undefined, 0.0, left_out)
    counts = weights.sum(axis=1)
    influence = (np.vecdot(weights, left_out) / np.maximum(counts, 1))[:, None] - left_out
    squared = influence * influence
    sums = (np.vecdot(weights * squared, factor).tolist() for factor in (np.ones(len(repeats)), influence, squared))
    for moves, count, squares, cubes, fourths in zip(ranges >= TIE, counts.tolist(), *sums, strict=True):
        if moves:
            yield _Influence((count - 1) / count * squares, cubes / (6 * squares**1.5), count * fourths / squares**2)
        else:
            yield _Influence()


def _expanded(confidence: float, clusters: int) -> float:
    """Resamples of few clusters spread too little. This z gives the width of Student's t (Hesterberg, 2015)."""
    return math.sqrt(clusters / (clusters - 1)) * critical_value(confidence, clusters - 1)


def _expanded_by_jackknife(confidence: float, clusters: int, influence: _Influence, spread: _Spread) -> float:
    """Returns the z that gives the width of Student's t on the jackknife's variance, and is at least `_expanded`.

    That one is enough for the mean of normal scores. A ratio such as alpha spreads still less in resamples, and where
    a few clusters carry most of it, its variance is known less well than their count suggests.
    """
    least = _expanded(confidence, clusters)
    if not influence.variance or not spread.variance or spread.ordered[-1] - spread.ordered[0] < TIE:
        return least
    # Satterthwaite: the chi-squared that varies as much as a sample variance does at this kurtosis.
    freedom = min(clusters - 1, 2 * clusters / (influence.kurtosis - (clusters - 3) / (clusters - 1)))
    return max(least, math.sqrt(influence.variance / spread.variance) * critical_value(confidence, freedom))


def _bca(value: float, spread: _Spread, acceleration: float, critical: float) -> Figure:
    if spread.undefined > MAX_UNDEFINED_SHARE:
        return Figure(value, reason=f"no interval, being undefined in {spread.undefined:.0%} of resamples")
    ordered, count = spread.ordered, len(spread.ordered)
    below = int(ordered.searchsorted(value - TIE) + ordered.searchsorted(value + TIE)) / 2
    median_bias = float(special.ndtri(min(max(below, 0.5), count - 0.5) / count))
    # Past its pole, the formula would jump to the other tail.
    low, high = (
        spread.quantile(float(special.ndtr(median_bias + shifted / max(1 - acceleration * shifted, TIE))))
        for shifted in (median_bias - critical, median_bias + critical)
    )
    return Figure(value, min(low, value), max(high, value))
