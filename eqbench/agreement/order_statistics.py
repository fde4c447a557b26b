"""Percentiles, places and gaps in tables that have a row for each model or pair, and a column for each resample."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eqbench.agreement.arrays import Floats, Ints, divide
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import MAX_UNDEFINED_SHARE

# Counts take the smallest type that holds them, of which the processor compares and adds many at once.
Counts = NDArray[np.unsignedinteger]
# So many cells stay in the processor's cache.
_BLOCK_CELLS = 50_000


def percentile_figures(values: Floats, resampled: Floats, confidence: float) -> list[Figure]:
    """Gives each value the percentile interval of its row of resamples, in which NaN is left out."""
    ordered, size = np.sort(resampled, axis=1), resampled.shape[1]
    # NaN is sorted last.
    missing = np.isnan(ordered).sum(axis=1) if np.isnan(ordered[:, -1]).any() else np.zeros(len(values), dtype=np.int64)
    last, rows = np.maximum(0, size - missing - 1), np.arange(len(values))
    place, share = np.divmod(np.array([[(1 - confidence) / 2], [(1 + confidence) / 2]]) * last, 1)
    below, above = (ordered[rows, np.minimum(place.astype(np.int64) + step, last)] for step in (0, 1))
    low, high = np.where(share < 0.5, below + (above - below) * share, above - (above - below) * (1 - share))
    columns = values, np.minimum(low, values), np.maximum(high, values), missing / size
    return [
        Figure(value, lowest, highest)
        if undefined <= MAX_UNDEFINED_SHARE
        else Figure(value, reason=f"no interval, being undefined in {undefined:.0%} of resamples")
        for value, lowest, highest, undefined in zip(*(column.tolist() for column in columns), strict=True)
    ]


def percentile_figure(value: float, resampled: Floats, confidence: float) -> Figure:
    return percentile_figures(np.array([value]), resampled[None], confidence)[0]


def below_and_above(scores: Floats, tie: float = 0) -> tuple[Counts, Counts]:
    """Counts the scores in its column that are below each, and those above it. NaN and ties are neither."""
    raised = scores + tie
    below, above = np.zeros((2, *scores.shape), dtype=np.min_scalar_type(len(scores)))
    for row, own in enumerate(scores):
        is_below = (raised < own).view(np.uint8)
        is_below.sum(axis=0, dtype=below.dtype, out=below[row])
        above += is_below
    return below, above


def kendalls_taus(first: Counts, second: Counts) -> Floats:
    """Returns tau-b for each column of two tables that count the scores below each."""
    concordant, discordant = np.zeros((2, *first.shape), dtype=first.dtype)
    for a, b in zip(first, second, strict=True):
        is_below = first < a
        concordant += (is_below & (second < b)).view(np.uint8)
        discordant += (is_below & (second > b)).view(np.uint8)
    agree, disagree, *untied = (
        table.sum(axis=0, dtype=np.float64) for table in (concordant, discordant, first, second)
    )
    spread = np.sqrt(untied[0] * untied[1])
    return divide(agree - disagree, spread, spread > 0)


def gaps_between(scores: Floats, first: Ints, second: Ints) -> Iterator[Floats]:
    """Yields the rows `first` minus the rows `second`, a few pairs at a time."""
    pairs = max(1, _BLOCK_CELLS // scores.shape[1])
    for start in range(0, len(first), pairs):
        gaps = scores[first[start : start + pairs]]
        gaps -= scores[second[start : start + pairs]]
        yield gaps
