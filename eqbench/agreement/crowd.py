"""Widens intervals for a crowd, where another study would have had other raters too."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.estimator import row_blocks
from eqbench.agreement.figure import Figure, critical_value
from eqbench.agreement.scores import Scores


def looks_like_a_crowd(item: Ints, rater: Ints) -> bool:
    """Says whether the typical score comes from someone who rated under half of the items."""
    loads = np.bincount(rater)
    return bool(2 * loads @ loads < loads.sum() * np.count_nonzero(np.bincount(item)))


def allow_for_raters(
    figures: list[Figure], item_variances: Sequence[float], effects: Floats, scores: Scores, confidence: float
) -> list[Figure]:
    """Widens intervals from resampled items by the variance that comes from who rated them.

    This is two-way clustering (Cameron, Gelbach and Miller, 2011). `effects` has a column of the scores' pulls on each
    figure, around zero. Resampling items covers the pulls within a cluster; what it misses is that one rater pulls the
    same way in many.
    """
    loads = np.bincount(scores.rater)
    if (raters := float(loads.sum() ** 2 / (loads @ loads))) < 2:
        return figures
    squares = _squares(scores.of_each_rater @ effects), _squares_by_cell(scores.of_each_cell, effects)
    by_rater, by_cell = ((raters - 1) / raters * np.array(squares)).tolist()
    return [
        _widened(*each, raters, confidence) for each in zip(figures, item_variances, by_rater, by_cell, strict=True)
    ]


def _squares(sums: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->j", sums, sums)
    return squares


def _squares_by_cell(cells: csr_array, effects: Floats) -> Floats:
    """Takes some cells at a time, since there may be nearly as many as scores."""
    squares: Floats = np.sum([_squares(some @ effects) for some in row_blocks(cells, effects.shape[1])], axis=0)
    return squares


def _widened(
    figure: Figure, by_item: float, by_rater: float, by_cell: float, raters: float, confidence: float
) -> Figure:
    """Takes the variances from clustering by items, by raters, and by both at once."""
    if figure.low is None or by_item < 1e-20:
        return figure
    total = by_item + max(0.0, by_rater - by_cell)
    # Satterthwaite: with few raters, their share of the variance is itself uncertain.
    freedom = (raters - 1) * max(1, (total / by_rater) ** 2) if by_rater else math.inf
    wider = figure.widened(
        math.sqrt(total / by_item) * critical_value(confidence, freedom) / critical_value(confidence)
    )
    return Figure(wider.value, wider.low, wider.high, freedom=freedom)
