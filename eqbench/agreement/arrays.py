"""Array types and small helpers that the statistics share."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def divide(numerator: Floats, denominator: Floats, where: Mask, otherwise: float = np.nan) -> Floats:
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    quotient: Floats = np.divide(numerator, denominator, out=np.full(shape, float(otherwise)), where=where)
    return quotient


def tally(rows: Ints, columns: Ints, shape: tuple[int, int], weights: Floats | None = None) -> csr_array:
    """A sparse table of how often, or with what total weight, each (row, column) occurs."""
    table = csr_array((np.ones(len(rows)) if weights is None else weights, (rows, columns)), shape=shape)
    table.sum_duplicates()
    return table


def compact(labels: Ints) -> tuple[Ints, int]:
    """The same labels renumbered from zero without gaps, and how many there are."""
    distinct, codes = np.unique(labels, return_inverse=True)
    return codes.astype(np.int64), len(distinct)
