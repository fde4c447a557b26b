from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.arrays import Floats, Ints, divide
from eqbench.agreement.estimator import Estimator, Features, Totals, Values
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import MIN_UNITS, TIE, Resampling, estimate
from eqbench.agreement.scores import Scores


def mean_figures(
    columns: Mapping[str, Floats], cluster: Ints, derive: Callable[[Values], Values] = dict, *, noun: str
) -> dict[str, Figure]:
    """`derive` turns the columns' means into figures, which get BCa intervals from resampling whole clusters.

    A column has a value or NaN for each unit, and `cluster` a number. `noun` is what clusters are called.
    """
    used = ~np.isnan(np.column_stack(list(columns.values()))).all(axis=1)
    size, selected = int(used.sum()), {name: column[used] for name, column in columns.items()}

    def describe(_: csr_array, units: Ints) -> Features:
        sums = {f"sum {name}": np.nan_to_num(column[units]) for name, column in selected.items()}
        return sums | {f"count {name}": 1.0 * ~np.isnan(column[units]) for name, column in selected.items()}

    def compute(totals: Totals) -> Values:
        counts = {name: totals[f"count {name}"] for name in selected}
        return derive({name: divide(totals[f"sum {name}"], count, count > 0.5) for name, count in counts.items()})

    unscored = Figure.undefined("nothing was scored on it")
    if not size:
        return dict.fromkeys(derive({name: np.full(1, np.nan) for name in columns}), unscored)
    units = replace(Scores.from_matrix(np.zeros((size, 1)), scenario=cluster[used]), is_clustered=True)
    figures = estimate(Estimator(units, describe, compute, min_scores=1), Resampling())
    for name, figure in figures.items():
        if figure.value is None:
            figures[name] = unscored
        elif len(np.unique(cluster[used])) < MIN_UNITS:
            figures[name] = Figure(figure.value, reason=f"an interval needs at least {MIN_UNITS} {noun}")
        elif figure.low is not None and figure.high is not None and figure.high - figure.low < 1000 * TIE:
            figures[name] = Figure(figure.value, reason=f"no interval, as all {noun} score alike")
    return figures
