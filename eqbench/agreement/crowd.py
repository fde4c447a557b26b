"""Widens intervals for a crowd, where another study would have had other raters too."""

from dataclasses import replace

import numpy as np

from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.figure import Figure, critical_value


def looks_like_a_crowd(item: Ints, rater: Ints) -> bool:
    """Says whether the typical score comes from someone who rated under half of the items."""
    loads = np.bincount(rater)
    return bool(2 * loads @ loads < loads.sum() * np.count_nonzero(np.bincount(item)))


def allow_for_raters(
    figure: Figure, item_variance: float, effects: Floats, rater: Ints, cell: Ints, confidence: float
) -> Figure:
    """Widens an interval from resampled items by the variance that comes from who rated them.

    This is two-way clustering (Cameron, Gelbach and Miller, 2011). `effects` are each score's pull on the
    figure. Resampling items covers the pulls within a cluster; what it misses is that one rater pulls the
    same way in many. `cell` numbers each pairing of a rater and a cluster.
    """
    loads = np.bincount(rater)
    raters = float(loads.sum() ** 2 / (loads @ loads))
    if item_variance < 1e-20 or raters < 2:
        return figure
    effects = effects - effects.mean()
    by_rater = np.bincount(rater, effects)
    by_cell = np.bincount(cell, effects)
    rater_variance = (raters - 1) / raters * float(by_rater @ by_rater)
    extra = max(0.0, rater_variance - float(by_cell @ by_cell) * (raters - 1) / raters)
    total = item_variance + extra
    # Satterthwaite: with few raters, their share of the variance is itself uncertain.
    freedom = max(raters - 1, (raters - 1) * (total / rater_variance) ** 2) if rater_variance else np.inf
    factor = np.sqrt(total / item_variance) * critical_value(confidence, freedom) / critical_value(confidence)
    return replace(figure.widened(float(factor)), freedom=float(freedom))
