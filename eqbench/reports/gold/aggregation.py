"""One dimension's gold labels as arrays: each method's value, with its spread, error and certainty."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.arrays import Floats, Mask, divide
from eqbench.agreement.rater_models import fit_choices, fit_scale, typical_noise
from eqbench.agreement.sets import masi
from eqbench.reports.datasets.coding import as_number
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.studies.rubrics.dimension import Dimension, Score

Method = Literal["median", "mean", "weighted"]
METHODS = get_args(Method)
# The median of a normal sample is this much less precise than its mean, from three scores on.
_MEDIANS_ERROR = np.sqrt(np.pi / 2)


@dataclass
class Labels:
    """Gold labels, with an entry for each item. `value` is NaN for a tie and for "not applicable"."""

    value: Floats
    method: np.ndarray
    count: Floats
    spread: Floats
    standard_error: Floats
    certainty: Floats
    not_applicable: Mask


def aggregated(
    dataset: Dataset, column: Column, dimension: Dimension, method: Method, ruled: dict[int, Score]
) -> Labels:
    numbers = {index: as_number(score, dimension) for index, score in ruled.items()}
    if not dimension.scale and not dimension.tags:
        # "Not applicable" is one more choice.
        last = len(dimension.choices)
        scores = dataset.scores(replace(column, value=np.nan_to_num(column.value, nan=last)), nominal=True)
        chosen = {index: last if np.isnan(number) else number for index, number in numbers.items()}
        labels = _on_choices(scores, last + dimension.not_applicable, method, chosen)
        labels.not_applicable = labels.value == last
        labels.value[labels.not_applicable] = np.nan
        return labels
    given = {index: number for index, number in numbers.items() if not np.isnan(number)}
    scores = dataset.scores(column, nominal=bool(dimension.tags))
    labels = _on_tags(scores, dimension, given) if dimension.tags else _on_a_scale(scores, dimension, method, given)
    if dimension.not_applicable:
        # Whether the question applies at all is settled first.
        does_not_apply = dataset.scores(replace(column, value=column.not_applicable.astype(np.float64)), nominal=True)
        applies = _on_choices(does_not_apply, 2, method, {index: float(index not in given) for index in numbers})
        applies.not_applicable = applies.value == 1
        no_number = (applies.value != 0) | np.isnan(labels.value)
        applies.value[:] = np.nan
        labels.count = np.where(labels.count > 0, labels.count, applies.count)
        for name, values in vars(applies).items():
            getattr(labels, name)[no_number] = values[no_number]
    return labels


def _blank(scores: Scores, method: str) -> Labels:
    value, spread, error, certainty = np.full((4, scores.n_items), np.nan)
    methods, nowhere = np.full(scores.n_items, method, dtype=object), np.zeros(scores.n_items, dtype=bool)
    return Labels(value, methods, scores.counts.copy(), spread, error, certainty, nowhere)


def _overrule(labels: Labels, ruled: dict[int, float]) -> None:
    for index, number in ruled.items():
        labels.value[index], labels.method[index], labels.standard_error[index] = number, "adjudication", np.nan


def _on_a_scale(scores: Scores, dimension: Dimension, method: Method, ruled: dict[int, float]) -> Labels:
    assert dimension.scale
    counts, fit = scores.counts, fit_scale(scores) if scores.paired.n_items else None
    labels = _blank(scores, "mean" if method == "weighted" and not fit else method)
    labels.value[:] = scores.consensus if method == "median" else scores.means
    squares = scores.sum_by_item((scores.value - scores.means[scores.item]) ** 2)
    labels.spread = np.sqrt(divide(squares, counts - 1, counts > 1))
    if fit and method == "weighted":
        labels.value, labels.standard_error = (
            fit.estimate.clip(dimension.scale.min, dimension.scale.max),
            fit.standard_error,
        )
    elif fit:
        factor = np.where((counts > 2) & (method == "median"), _MEDIANS_ERROR, 1)
        labels.standard_error = factor * np.sqrt(
            divide(np.full(len(counts), typical_noise(scores)), counts, counts > 0)
        )
    _overrule(labels, ruled)
    if fit:
        labels.certainty = fit.chance_within(labels.value, near(dimension))
    return labels


def _on_tags(scores: Scores, dimension: Dimension, ruled: dict[int, float]) -> Labels:
    """Takes the tags that over half chose. With no such tag it is a tie, unless over half chose none at all."""
    labels, sets = _blank(scores, "majority"), scores.value.astype(np.int64)
    majority = np.zeros(scores.n_items)
    for bit in range(len(dimension.tags)):
        majority += 2.0**bit * (2 * scores.sum_by_item(sets >> bit & 1 == 1) > scores.counts)
    labels.value = np.where((majority > 0) | (2 * scores.sum_by_item(sets == 0) > scores.counts), majority, np.nan)
    labels.spread = divide(
        scores.sum_by_item(masi(scores.value, majority[scores.item])), scores.counts, scores.counts > 1
    )
    _overrule(labels, ruled)
    return labels


def near(dimension: Dimension) -> float:
    """Returns how close to the truth a right label is: within a tenth of the scale, and at least half a point."""
    assert dimension.scale
    return max(0.5, (dimension.scale.max - dimension.scale.min) / 10)


def _on_choices(scores: Scores, n_choices: int, method: Method, ruled: dict[int, float]) -> Labels:
    counts, fit = scores.counts, fit_choices(scores, n_choices) if scores.paired.n_items else None
    is_weighted = fit is not None and method == "weighted"
    labels = _blank(scores, "weighted" if is_weighted else "majority")
    labels.value[:] = scores.consensus
    if fit:
        labels.spread = 1 - divide(scores.table.max(axis=1).toarray(), counts, counts > 1)
    if fit and is_weighted:
        # Only among the choices that somebody made.
        chances = np.zeros_like(fit.chances)
        given = scores.item, scores.value.astype(np.int64)
        chances[given] = fit.chances[given]
        second, best = np.sort(chances, axis=1)[:, -2:].T
        labels.value = np.where(best - second > 1e-9, chances.argmax(axis=1), np.nan)
    _overrule(labels, ruled)
    if fit:
        decided = np.flatnonzero(~np.isnan(labels.value))
        labels.certainty[decided] = fit.chances[decided, labels.value[decided].astype(np.int64)]
    return labels
