"""Measures how well a judge predicts people's scores, which needs only one rating of each item."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, divide, rows_of, tally
from eqbench.agreement.estimator import Estimator, Features, Totals, Values
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import Resampling, estimate
from eqbench.agreement.scores import Scores
from eqbench.agreement.sets import masi


@dataclass(frozen=True)
class Prediction:
    """On a scale, these are Pearson's r and root mean squared errors against each item's mean.

    On choices they are Cohen's kappa and shares of mismatches, and on tags mean MASI distances. The constant is
    people's mean or their commonest answer, and `gain` is its error minus the judge's.
    """

    correlation: Figure
    error: Figure
    constant_error: Figure
    gain: Figure


def prediction(people: Scores, judge: Floats, resampling: Resampling) -> Prediction:
    rated, usable = people.scored_by(judge, min_people=1)
    if not rated.n_items:
        return Prediction(
            *(Figure.undefined("no item has this judge's score and a person's") for _ in fields(Prediction))
        )
    estimator = (_on_choices if people.nominal else _on_a_scale)(rated, judge[usable])
    figures = estimate(estimator, resampling)
    if figures["correlation"].value is None:
        figures["correlation"] = Figure.undefined("one side is the same on every item")
    errors = {name: figures[name].within(0, np.inf) for name in ("error", "constant_error")}
    return Prediction(correlation=figures["correlation"].within(-1, 1), gain=figures["gain"], **errors)


def _on_a_scale(rated: Scores, judge: Floats) -> Estimator:
    centre = rated.value.mean()

    def describe(table: csr_array, items: Ints) -> Features:
        mean, j = table @ rated.domain / (table @ np.ones(len(rated.domain))) - centre, judge[items] - centre
        return {"items": np.ones(len(items)), "m": mean, "j": j, "mm": mean**2, "jj": j**2, "jm": j * mean}

    def compute(totals: Totals) -> Values:
        m, j, mm, jj, jm = (totals[name] / totals["items"] for name in ("m", "j", "mm", "jj", "jm"))
        var_m, var_j, error = np.maximum(mm - m**2, 0), np.maximum(jj - j**2, 0), np.sqrt(np.abs(jj - 2 * jm + mm))
        r = divide(jm - j * m, np.sqrt(var_m * var_j), (var_m > NO_VARIANCE) & (var_j > NO_VARIANCE))
        return {"correlation": r, "error": error, "constant_error": np.sqrt(var_m), "gain": np.sqrt(var_m) - error}

    return Estimator(rated, describe, compute, min_scores=1)


def _on_choices(rated: Scores, judge: Floats) -> Estimator:
    constant = np.full(len(judge), rated.domain[((1 / rated.counts) @ rated.table).argmax()])

    def distance(first: Floats, second: Floats) -> Floats:
        return masi(first, second) if rated.are_sets else 1.0 * (first != second)

    answers, answer = np.unique(judge, return_inverse=True)
    apart = distance(answers[:, None], rated.domain)

    def describe(table: csr_array, items: Ints) -> Features:
        rows, row = np.arange(len(items)), rows_of(table)
        shares, said = table.data / table.sum(axis=1)[row], rated.domain[table.indices]
        errors = {
            name: np.bincount(row, shares * distance(said, side[items][row]), len(items)).astype(np.float64)
            for name, side in (("error", judge), ("constant_error", constant))
        }
        return errors | {
            "people": tally(row, table.indices.astype(np.int64), (len(items), len(rated.domain)), shares),
            "judge": tally(rows, answer[items], (len(items), len(answers))),
        }

    def compute(totals: Totals) -> Values:
        items = totals["judge"].sum(axis=1)
        error, of_constant = totals["error"] / items, totals["constant_error"] / items
        by_chance = ((totals["judge"] @ apart) * totals["people"]).sum(axis=1) / items**2
        kappa = 1 - divide(error, by_chance, by_chance > NO_VARIANCE)
        return {"correlation": kappa, "error": error, "constant_error": of_constant, "gain": of_constant - error}

    return Estimator(rated, describe, compute, min_scores=1)
