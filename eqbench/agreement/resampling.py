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

Unit = Literal["scenarios", "items"]

MIN_SCENARIOS = 20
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
        if len(np.unique(scenario[known])) < MIN_SCENARIOS and not always:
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
    level = _expanded(resampling.confidence, clusters.count) if estimator.scores.is_clustered else resampling.confidence
    for name, value in defined.items():
        figures[name] = _bca(value, resampled[name], _acceleration(left_out[name], repeats), level)
    if resampling.crowd:
        rater, item = estimator.scores.rater, estimator.scores.item
        by_item = clusters.unit == "items"
        cell = np.arange(len(item)) if by_item else compact(rater * clusters.count + clusters.of_item[item])[0]
        for name, effects in estimator.effects_of_scores().items():
            if figures[name].low is not None:
                variance = float(np.nanvar(resampled[name]))
                figures[name] = allow_for_raters(figures[name], variance, effects, rater, cell, resampling.confidence)
    return figures


def _expanded(confidence: float, clusters: int) -> float:
    """Resamples of few clusters spread too little. This level gives the width of Student's t (Hesterberg, 2015)."""
    half_width = np.sqrt(clusters / (clusters - 1)) * critical_value(confidence, clusters - 1)
    return float(2 * special.ndtr(half_width) - 1)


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


def _acceleration(left_out: Floats, weights: Ints) -> float:
    usable = ~np.isnan(left_out)
    left_out, weights = left_out[usable], weights[usable]
    if not usable.any() or np.ptp(left_out) < TIE:
        return 0.0
    influence = weights @ left_out / weights.sum() - left_out
    squares = weights * influence * influence
    return float((squares @ influence) / (6 * squares.sum() ** 1.5))


def _bca(value: float, resampled: Floats, acceleration: float, confidence: float) -> Figure:
    ordered = np.sort(resampled[~np.isnan(resampled)])
    count = len(ordered)
    if (undefined := 1 - count / len(resampled)) > MAX_UNDEFINED_SHARE:
        return Figure(value, reason=f"no interval, being undefined in {undefined:.0%} of resamples")
    below = np.searchsorted(ordered, [value - TIE, value + TIE]).mean()
    median_bias = special.ndtri(min(max(below, 0.5), count - 0.5) / count)
    shifted = median_bias + special.ndtri(np.array([1 - confidence, 1 + confidence]) / 2)
    levels = special.ndtr(median_bias + shifted / (1 - acceleration * shifted))
    low, high = np.interp(levels * (count - 1), np.arange(count), ordered)
    return Figure(value, min(float(low), value), max(float(high), value))
