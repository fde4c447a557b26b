"""The one resampling engine: BCa intervals for any statistic of sums over items.

A statistic names what it needs to know about each item (its features) and how to turn their totals
into figures. A resample is then a weighted sum of rows, and a jackknife value is the totals less one row.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse, special

from eqbench.agreement.arrays import Floats, Ints, compact, tally
from eqbench.agreement.figure import Figure
from eqbench.agreement.scores import UNKNOWN

Features = Mapping[str, Floats | sparse.csr_array]
Totals = Mapping[str, Floats]
Statistic = Callable[[Totals], dict[str, Floats]]
Unit = Literal["scenarios", "items"]

MIN_SCENARIOS = 20
MIN_UNITS = 5
MAX_UNDEFINED_SHARE = 0.1
MAX_JACKKNIFE_ROWS = 1000
BLOCK_CELLS = 2_000_000
TIE = 1e-12


@dataclass(frozen=True)
class Resampling:
    resamples: int = 2000
    confidence: float = 0.95
    seed: int = 0


@dataclass(frozen=True)
class Clusters:
    """What a resample draws: whole scenarios where there are enough of them, else items."""

    unit: Unit
    of_item: Ints
    count: int

    @classmethod
    def of(cls, scenario: Ints) -> "Clusters":
        each_alone = np.arange(len(scenario))
        known = scenario != UNKNOWN
        if len(np.unique(scenario[known])) < MIN_SCENARIOS:
            return cls("items", each_alone, len(scenario))
        return cls("scenarios", *compact(np.where(known, scenario, -1 - each_alone)))


def estimate(
    features: Features,
    statistic: Statistic,
    clusters: Clusters,
    resampling: Resampling,
    *,
    undefined: str,
) -> dict[str, Figure]:
    """Every figure of `statistic`, all from the same resamples.

    `statistic` gets each feature's totals with one row a resample, and returns NaN where a figure is
    undefined. `undefined` is the reason given if that happens on the data as they are.
    """
    evaluate = _on_stacked_totals(features, statistic)
    patterns, repeats = _merge_identical(_stack_by_cluster(features, clusters))
    totals = (patterns.T @ repeats.astype(np.float64))[None, :]
    values = {name: float(column[0]) for name, column in evaluate(iter([totals])).items()}
    defined = {name: value for name, value in values.items() if not np.isnan(value)}
    figures = {name: Figure.undefined(undefined) for name in values}

    if clusters.count < MIN_UNITS or not defined:
        reason = f"an interval needs at least {MIN_UNITS} {clusters.unit}"
        return figures | {name: Figure(value, reason=reason) for name, value in defined.items()}

    rng = np.random.default_rng(resampling.seed)
    resampled = evaluate(_resampled_totals(patterns, repeats, resampling.resamples, rng))
    removed, weights = _jackknife_rows(patterns, repeats, rng)
    step = _rows_per_block(removed.shape[1])
    left_out = evaluate(totals - removed[at : at + step].toarray() for at in range(0, len(weights), step))
    for name, value in defined.items():
        acceleration = _acceleration(left_out[name], weights)
        figures[name] = _bca(value, resampled[name], acceleration, resampling.confidence)
    return figures


def _on_stacked_totals(features: Features, statistic: Statistic) -> Callable[[Iterator[Floats]], dict[str, Floats]]:
    columns: dict[str, int | slice] = {}
    start = 0
    for name, feature in features.items():
        width = 1 if feature.ndim == 1 else feature.shape[-1]
        columns[name] = start if feature.ndim == 1 else slice(start, start + width)
        start += width

    def evaluate(blocks: Iterator[Floats]) -> dict[str, Floats]:
        results = [statistic({name: block[:, at] for name, at in columns.items()}) for block in blocks]
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

    return evaluate


def _stack_by_cluster(features: Features, clusters: Clusters) -> sparse.csr_array:
    blocks = [
        sparse.csr_array(feature[:, None]) if isinstance(feature, np.ndarray) else feature
        for feature in features.values()
    ]
    by_item = sparse.csr_array(sparse.hstack(blocks, format="csr"))
    if clusters.unit == "items":
        return by_item
    n_items = len(clusters.of_item)
    return sparse.csr_array(tally(clusters.of_item, np.arange(n_items), (clusters.count, n_items)) @ by_item)


def _merge_identical(rows: sparse.csr_array) -> tuple[sparse.csr_array, Ints]:
    """Distinct rows and how often each occurs. Short scales have few, however many items there are."""
    if rows.shape[0] <= MAX_JACKKNIFE_ROWS:
        # Left apart, the same items get the same resamples in every statistic, so their intervals agree.
        return rows, np.ones(rows.shape[0], dtype=np.int64)
    rows.sort_indices()
    # Two rows share both random projections only if they are the same row.
    projected = rows @ np.random.default_rng(0).random((rows.shape[1], 2))
    _, first, repeats = np.unique(projected[:, 0] + 1j * projected[:, 1], return_index=True, return_counts=True)
    return rows[first], repeats.astype(np.int64)


def _rows_per_block(width: int) -> int:
    return max(1, BLOCK_CELLS // width)


def _resampled_totals(
    patterns: sparse.csr_array, repeats: Ints, resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    n_patterns, width = patterns.shape
    n_units = int(repeats.sum())
    pattern_of_unit = np.repeat(np.arange(n_patterns), repeats)
    mostly_filled = patterns.nnz * 20 > n_patterns * width
    table = patterns.toarray() if mostly_filled else patterns
    step = _rows_per_block(max(n_patterns, width))
    for start in range(0, resamples, step):
        size = min(step, resamples - start)
        # The same distribution either way; a multinomial costs more for each pattern than a draw does.
        if n_patterns * 8 < n_units:
            weights = rng.multinomial(n_units, repeats / n_units, size=size).astype(np.float64)
        else:
            weights = np.empty((size, n_patterns))
            for row in weights:
                row[:] = np.bincount(pattern_of_unit[rng.integers(n_units, size=n_units)], minlength=n_patterns)
        yield weights @ table


def _jackknife_rows(
    patterns: sparse.csr_array, repeats: Ints, rng: np.random.Generator
) -> tuple[sparse.csr_array, Ints]:
    """What to leave out in turn, and how many units each stands for."""
    if len(repeats) <= MAX_JACKKNIFE_ROWS:
        return patterns, repeats
    # Leaving out random groups estimates the same skewness, which is all that BCa takes from it.
    pattern_of_unit = np.repeat(np.arange(len(repeats)), repeats)
    group = rng.permutation(len(pattern_of_unit)) % MAX_JACKKNIFE_ROWS
    membership = tally(group, pattern_of_unit, (MAX_JACKKNIFE_ROWS, len(repeats)))
    return sparse.csr_array(membership @ patterns), np.ones(MAX_JACKKNIFE_ROWS, dtype=np.int64)


def _acceleration(left_out: Floats, weights: Ints) -> float:
    usable = ~np.isnan(left_out)
    left_out, weights = left_out[usable], weights[usable]
    if not usable.any() or np.ptp(left_out) < TIE:
        return 0.0
    influence = np.average(left_out, weights=weights) - left_out
    return float((weights @ influence**3) / (6 * (weights @ influence**2) ** 1.5))


def _bca(value: float, resampled: Floats, acceleration: float, confidence: float) -> Figure:
    undefined = np.isnan(resampled)
    if undefined.mean() > MAX_UNDEFINED_SHARE:
        return Figure(value, reason=f"no interval: undefined in {undefined.mean():.0%} of resamples")
    resampled = resampled[~undefined]
    share_below = ((resampled < value - TIE).mean() + (resampled <= value + TIE).mean()) / 2
    half_a_resample = 0.5 / len(resampled)
    median_bias = special.ndtri(np.clip(share_below, half_a_resample, 1 - half_a_resample))
    shifted = median_bias + special.ndtri(np.array([1 - confidence, 1 + confidence]) / 2)
    levels = special.ndtr(median_bias + shifted / (1 - acceleration * shifted))
    low, high = np.quantile(resampled, levels)
    return Figure(value, min(float(low), value), max(float(high), value))
