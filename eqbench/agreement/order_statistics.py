"""Percentiles, places and gaps in tables of resamples, for a whole table at a time."""

from collections.abc import Iterator

import numpy as np

from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import MAX_UNDEFINED_SHARE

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


def below_and_above(table: Floats, tie: float = 0) -> tuple[Ints, Ints]:
    """Counts the cells of its row that are below each cell, and those above it. Those within `tie` are neither."""
    rows, size = table.shape
    order = (np.argsort(table, axis=1) + size * np.arange(rows)[:, None]).ravel()
    # The sorted rows lie end to end, and are cut into runs of tied cells.
    starts = np.ones(table.size + 1, dtype=bool)
    starts[1:-1] = np.diff(table.ravel()[order]) > tie
    starts[:: size or 1] = True
    edges, run = np.flatnonzero(starts), np.empty(table.size, dtype=np.int64)
    run[order] = np.cumsum(starts[:-1]) - 1
    run, first_cell = run.reshape(table.shape), size * np.arange(rows)[:, None]
    return edges[run] - first_cell, first_cell + size - edges[1:][run]


def gaps_between(table: Floats, first: Ints, second: Ints) -> Iterator[Floats]:
    """Yields the columns `first` minus the columns `second`, with a row for each pair, and a few pairs at a time."""
    columns, pairs = np.ascontiguousarray(table.T), max(1, _BLOCK_CELLS // len(table))
    for start in range(0, len(first), pairs):
        gaps = columns[first[start : start + pairs]]
        gaps -= columns[second[start : start + pairs]]
        yield gaps
