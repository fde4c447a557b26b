"""Small whole numbers that stand for a column's distinct cells."""

import numpy as np
from numpy.typing import NDArray

# They are of the smallest type that fits, so widen them before any arithmetic.
Codes = NDArray[np.integer]


def narrowed(codes: Codes, distinct: int) -> Codes:
    return codes.astype(np.min_scalar_type(distinct))


def first_rows(codes: Codes, distinct: int) -> NDArray[np.int32]:
    """Returns the first row that has each code, or the number of rows where none has it. It needs no sorting."""
    first = np.full(distinct, len(codes), dtype=np.int32)
    np.minimum.at(first, codes, np.arange(len(codes), dtype=np.int32))
    return first
