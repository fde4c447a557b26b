from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array, csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
T = TypeVar("T", Floats, Ints)
# In standardised scores, a variance below this is rounding error.
NO_VARIANCE = 1e-11


def divide(numerator: Floats, denominator: Floats, where: Mask, otherwise: float = np.nan) -> Floats:
    if np.asarray(where).all():
        return numerator / denominator
    shape = np.broadcast(numerator, denominator).shape
    quotient: Floats = np.divide(numerator, denominator, out=np.full(shape, float(otherwise)), where=where)
    return quotient


def tally(rows: Ints, columns: Ints, shape: tuple[int, int], weights: Floats | None = None) -> csr_array:
    """Returns a sparse table of how often, or with what total weight, each (row, column) occurs."""
    weights = np.ones(len(rows)) if weights is None else weights
    if (rows[1:] >= rows[:-1]).all():
        # SciPy takes several times as long to build a table from coordinates.
        starts = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum())
        table = csr_array((weights, columns, starts), shape=shape, copy=True)
    else:
        table = csr_array((weights, (rows, columns)), shape=shape)
    table.sum_duplicates()
    return table


def membership(group: Ints, groups: int) -> csc_array:
    """Returns a table with a row for each group and a column for each member. Multiplying by it sums by group."""
    return csc_array((np.ones(len(group)), group, np.arange(len(group) + 1)), shape=(groups, len(group)))


def rows_of(table: csr_array) -> Ints:
    """Returns the row of each stored entry."""
    return np.repeat(np.arange(table.shape[0]), table.indptr[1:] - table.indptr[:-1])


def pairs_within(group: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yields the places of every two members of a group, in batches. The groups must be in order."""
    for offset in range(1, int(np.bincount(group).max(initial=0))):
        left = np.flatnonzero(group[:-offset] == group[offset:])
        yield left, left + offset


def distinct(values: T) -> T:
    """Returns the sorted values that occur, none being NaN. On many whole numbers, `np.unique` is far slower."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def compact(labels: Ints) -> tuple[Ints, int]:
    """Renumbers the labels from zero without gaps, and counts them."""
    if len(labels) and labels.max() - (lowest := labels.min()) < 4 * len(labels):
        # Counting is quicker than sorting, where the labels lie close together.
        numbers = (np.bincount(labels - lowest) > 0).cumsum()
        return numbers[labels - lowest] - 1, int(numbers[-1])
    used, codes = np.unique(labels, return_inverse=True)
    return codes.astype(np.int64), len(used)


def standardiser(values: Floats) -> Callable[[Floats], Floats]:
    """Maps `values` to mean 0 and variance 1, so that sums of squares lose no precision."""
    return partial(_standardised, float(values.mean()), float(values.std()) if np.ptp(values) else 1.0)


def _standardised(centre: float, spread: float, values: Floats) -> Floats:
    return (values - centre) / spread


def moments(table: csr_array, domain: Floats) -> tuple[Floats, Floats, Floats]:
    """Returns each row's number of scores, their sum and their sum of squares."""
    return table @ np.ones(len(domain)), table @ domain, table @ domain**2


def on_both(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Returns both series without the places where either is NaN."""
    first, second = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    if first.ndim != 1 or first.shape != second.shape or np.isinf(first).any() or np.isinf(second).any():
        raise ValueError("Give two series of the same length, each with a finite score or NaN for every item.")
    present = ~np.isnan(first + second)
    return first[present], second[present]
