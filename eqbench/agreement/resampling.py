"""Computes BCa bootstrap intervals for any estimator."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy import sparse, special

from eqbench.agreement.arrays import Floats, Ints, compact
from eqbench.agreement.crowd import allow_for_raters
from eqbench.agreement.estimator import Estimator
from eqbench.agreement.figure import Figure, critical_value
from eqbench.agreement.scores import NO_VARIATION, UNKNOWN
from eqbench.thresholds import MIN_SCENARIOS as MIN_SCENARIOS

Unit = Literal["scenarios", "items"]

# Fewer are more likely categories than a sample, and their resamples would spread too little.
MIN_RESAMPLED_SCENARIOS = 10
MIN_UNITS = 5
MAX_UNITS = 2000
MAX_PATTERNS = 300
MAX_UNDEFINED_SHARE = 0.1
TIE = 1e-12


@dataclass(frozen=True)
class Resampling:
    """With `crowd`, the raters are a sample too, and intervals allow for that."""

    resamples: int = 2000
    confidence: float = 0.95
    seed: int = 0
    crowd: bool = False

    def __post_init__(self) -> None:
        if self.resamples < 2 or not 0 < self.confidence < 1 or self.seed < 0:
            raise ValueError("Give at least 2 resamples, a confidence between 0 and 1, and a seed of 0 or more.")


@dataclass(frozen=True)
class Clusters:
    """A resample draws whole scenarios where there are enough of them, and items otherwise."""

    unit: Unit
    of_item: Ints
    count: int

    @classmethod
    def of(cls, scenario: Ints, *, always: bool = False) -> "Clusters":
        each_alone = np.arange(len(scenario))
        known = scenario != UNKNOWN
        if len(np.unique(scenario[known])) < MIN_RESAMPLED_SCENARIOS and not always:
            return cls("items", each_alone, len(scenario))
        return cls("scenarios", *compact(np.where(known, scenario, -1 - each_alone)))


def estimate(estimator: Estimator, resampling: Resampling) -> dict[str, Figure]:
    """Computes every figure of the estimator from the same resamples."""
    clusters = Clusters.of(estimator.scores.scenario, always=estimator.scores.is_clustered)
    values = {name: float(column[0]) for name, column in estimator.figures([estimator.totals[None]]).items()}
    defined = {name: value for name, value in values.items() if not np.isnan(value)}
    figures = dict.fromkeys(values, Figure.undefined(NO_VARIATION))
    if clusters.count < MIN_UNITS or not defined:
        reason = f"an interval needs at least {MIN_UNITS} {clusters.unit}"
        return figures | {name: Figure(value, reason=reason) for name, value in defined.items()}

    rows, repeats, drawn = _units(estimator, clusters, resampling)
    # A long scale has thousands of pairs of values, and each unit only a few of them.
    table = sparse.csc_array(rows) if np.count_nonzero(rows) < rows.size / 30 else rows
    resampled = estimator.figures(np.asarray(drawn[at] @ table) for at in estimator.blocks(len(drawn)))
    left_out = estimator.figures(estimator.totals - rows[at] for at in estimator.blocks(len(rows)))
    for name, value in defined.items():
        influence = _Influence.of(left_out[name], repeats)
        if estimator.scores.is_clustered:
            critical = _expanded(resampling.confidence, clusters.count)
        elif resampling.crowd or clusters.unit == "scenarios":
            critical = _expanded_by_jackknife(resampling.confidence, clusters.count, influence, resampled[name])
        else:
            critical = critical_value(resampling.confidence)
        figures[name] = _bca(value, resampled[name], influence.acceleration, critical)
    if resampling.crowd:
        rater, item = estimator.scores.rater, estimator.scores.item
        by_item = clusters.unit == "items"
        cell = np.arange(len(item)) if by_item else compact(rater * clusters.count + clusters.of_item[item])[0]
        for name, effects in estimator.effects_of_scores().items():
            if figures[name].low is not None:
                variance = float(np.nanvar(resampled[name]))
                figures[name] = allow_for_raters(figures[name], variance, effects, rater, cell, resampling.confidence)
    return figures


@dataclass(frozen=True)
class _Influence:
    """Sums up how a figure moves when each unit is left out. All is zero where it does not move."""

    variance: float = 0.0
    acceleration: float = 0.0
    kurtosis: float = 0.0

    @classmethod
    def of(cls, left_out: Floats, weights: Ints) -> "_Influence":
        usable = ~np.isnan(left_out)
        left_out, weights = left_out[usable], weights[usable]
        if not usable.any() or np.ptp(left_out) < TIE:
            return cls()
        count = int(weights.sum())
        influence = weights @ left_out / count - left_out
        squares, cubes, fourths = (float(weights @ influence**power) for power in (2, 3, 4))
        return cls((count - 1) / count * squares, cubes / (6 * squares**1.5), count * fourths / squares**2)


def _expanded(confidence: float, clusters: int) -> float:
    """Resamples of few clusters spread too little. This z gives the width of Student's t (Hesterberg, 2015)."""
    return float(np.sqrt(clusters / (clusters - 1))) * critical_value(confidence, clusters - 1)


def _expanded_by_jackknife(confidence: float, clusters: int, influence: _Influence, resampled: Floats) -> float:
    """Returns the z that gives the width of Student's t on the jackknife's variance, and is at least `_expanded`.

    That one is enough for the mean of normal scores. A ratio such as alpha spreads still less in resamples, and where
    a few clusters carry most of it, its variance is known less well than their count suggests.
    """
    least, defined = _expanded(confidence, clusters), resampled[~np.isnan(resampled)]
    if not influence.variance or not len(defined) or np.ptp(defined) < TIE:
        return least
    # Satterthwaite: the chi-squared that varies as much as a sample variance does at this kurtosis.
    freedom = min(clusters - 1, 2 * clusters / (influence.kurtosis - (clusters - 3) / (clusters - 1)))
    return max(least, float(np.sqrt(influence.variance / defined.var())) * critical_value(confidence, freedom))


def _units(estimator: Estimator, clusters: Clusters, resampling: Resampling) -> tuple[Floats, Ints, Floats]:
    """Returns each unit's totals, how many alike it stands for, and how often each resample draws it."""
    unit_of_item, count = clusters.of_item, clusters.count
    if count > MAX_UNITS:
        rng = np.random.default_rng(resampling.seed)
        if clusters.unit == "items":
            # Short scales give few distinct patterns of scores, however many items there are.
            fingerprint = estimator.projected(rng.random((len(estimator.totals), 1)))[:, 0]
            _, pattern, repeats = np.unique(fingerprint.round(11), return_inverse=True, return_counts=True)
            if len(repeats) <= MAX_PATTERNS:
                drawn = rng.multinomial(count, repeats / count, size=resampling.resamples).astype(np.float64)
                return estimator.summed(pattern, len(repeats)) / repeats[:, None], repeats, drawn
        # Groups dealt at random are as independent as their members, so resampling them estimates the same spread.
        unit_of_item, count = (rng.permutation(count) % MAX_UNITS)[unit_of_item], MAX_UNITS
    drawn = draws(count, resampling.resamples, resampling.seed)
    return estimator.summed(unit_of_item, count), np.ones(count, dtype=np.int64), drawn


@lru_cache(maxsize=4)
def draws(units: int, resamples: int, seed: int) -> Floats:
    """Returns the same draws for the same sizes, so that a figure has one interval wherever it appears."""
    drawn = np.random.default_rng(seed).integers(units, size=(resamples, units))
    drawn += units * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=resamples * units).reshape(resamples, units).astype(np.float64)


def _bca(value: float, resampled: Floats, acceleration: float, critical: float) -> Figure:
    ordered = np.sort(resampled[~np.isnan(resampled)])
    count = len(ordered)
    if (undefined := 1 - count / len(resampled)) > MAX_UNDEFINED_SHARE:
        return Figure(value, reason=f"no interval, being undefined in {undefined:.0%} of resamples")
    below = np.searchsorted(ordered, [value - TIE, value + TIE]).mean()
    median_bias = special.ndtri(min(max(below, 0.5), count - 0.5) / count)
    shifted = median_bias + np.array([-critical, critical])
    # Past its pole, the formula would jump to the other tail.
    levels = special.ndtr(median_bias + shifted / np.maximum(1 - acceleration * shifted, TIE))
    low, high = np.interp(levels * (count - 1), np.arange(count), ordered)
    return Figure(value, min(float(low), value), max(float(high), value))
