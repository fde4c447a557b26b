"""The hash of a dataset's ratings, which reports and cards record. It must stay the same from release to release."""

from __future__ import annotations

import hashlib
import json
from typing import TYPE_CHECKING

import numpy as np

from eqbench.agreement.arrays import Floats, Mask
from eqbench.reports.datasets.coding import intensity_keys
from eqbench.studies.rubrics.dimension import Dimension

if TYPE_CHECKING:
    from eqbench.reports.datasets.dataset import Column, Dataset, Probabilities


def digest_of(dataset: Dataset) -> str:
    # Calibrated judges come last, and follow from the rest.
    stored = [rater for rater in dataset.raters if not rater.calibrated_from]
    names: list[object] = [[item[:5] for item in dataset.items], [rater[:3] for rater in stored]]
    names += [[item.model_b for item in dataset.items]] if dataset.unit.is_comparison else []
    digest = hashlib.sha256(json.dumps(names).encode())

    def add_numbers(*arrays: np.ndarray) -> None:
        for array in arrays:
            digest.update(np.ascontiguousarray(array, dtype="<f8").data)

    def add(column: Column, *values: Floats | Mask) -> None:
        repeat = column.reading if dataset.unit.is_comparison or dataset.has_swapped_sides else column.repeat
        add_numbers(column.item, column.rater, repeat, *values)

    for dimension in sorted(dataset.dimensions, key=lambda dimension: dimension.key):
        column = dataset.columns[dimension.key].where(dataset.columns[dimension.key].rater < len(stored))
        if not len(column.item):
            continue
        for given in (dataset.columns[key] for key in intensity_keys(dimension).values()):
            add(given, given.value)
        digest.update(json.dumps([dimension.key, sorted(dimension.choices)]).encode())
        add(column, _hashed_values(column, dimension), column.failed)
        if (later := dataset.retests.get(dimension.key)) is not None and len(later.item):
            digest.update(b"retests")
            add_numbers(later.item, later.rater, _hashed_values(later, dimension))
        if (probabilities := dataset.probabilities.get(dimension.key)) is not None:
            digest.update(b"probabilities" + _hashed_probabilities(probabilities, dimension).tobytes())
    return digest.hexdigest()


def _hashed_probabilities(given: Probabilities, dimension: Dimension) -> Floats:
    """Returns numbers that depend neither on the order of the choices nor on answers that have no probability."""
    names = np.argsort(np.argsort(dimension.choices)) if dimension.choices else np.array(dimension.options)
    table = given.table[:, np.argsort(names)]
    row, column = np.nonzero(table)
    return np.stack([given.item[row], given.rater[row], np.sort(names)[column], table[row, column].round(9)]).astype(
        "<f8"
    )


def _hashed_values(column: Column, dimension: Dimension) -> Floats:
    """Returns values that do not depend on the order of the rubric's choices."""
    value = np.nan_to_num(column.value, nan=-1e300)
    if not dimension.choices:
        return value
    alphabetical = np.argsort(np.argsort(dimension.choices))
    return np.where(value < 0, value, alphabetical[np.maximum(value, 0).astype(np.int64)])
