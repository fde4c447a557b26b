"""The items on which people are far apart."""

import numpy as np

from eqbench.agreement.arrays import Mask
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.studies.rubrics.dimension import Dimension


def disputes(dataset: Dataset) -> dict[str, list[str]]:
    """Returns the disputed dimensions of each item that has any."""
    found: dict[str, list[str]] = {}
    for dimension in dataset.dimensions:
        for index in np.flatnonzero(_is_disputed(dataset, dataset.columns[dimension.key], dimension)):
            found.setdefault(dataset.items[index].key, []).append(dimension.key)
    return found


def _is_disputed(dataset: Dataset, column: Column, dimension: Dimension) -> Mask:
    """Finds the items where no answer has a majority. Scores within a quarter of a scale of the median count as one."""
    scores = dataset.scores(column, nominal=not dimension.scale)
    if dimension.tags:
        # No tag has a majority, and nor has giving none.
        sets = scores.value.astype(np.int64)
        groups = [sets == 0, *(sets >> bit & 1 == 1 for bit in range(len(dimension.tags)))]
        split: Mask = (scores.counts >= 2) & (
            2 * np.max(list(map(scores.sum_by_item, groups)), axis=0) <= scores.counts
        )
        return split
    answers = np.bincount(column.item, minlength=scores.n_items)
    reach = dimension.leeway
    distance = np.abs(scores.value - scores.consensus[scores.item])
    largest_group = np.maximum(scores.sum_by_item(distance <= reach), answers - scores.counts)
    disputed: Mask = (answers >= 2) & (2 * largest_group <= answers)
    if dimension.scale:
        # Or a third of the people are more than half of the scale away from the median.
        disputed |= 3 * scores.sum_by_item(distance > 2 * reach) >= np.maximum(answers, 3)
    return disputed
