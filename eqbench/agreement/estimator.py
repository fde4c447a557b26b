"""Expresses a statistic as features of each item, and figures from their totals.

A resample is then a weighted sum of rows, and leaving something out is a subtraction.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from operator import iadd

import numpy as np
from scipy import sparse

from eqbench.agreement.arrays import Floats, Ints, membership, rows_of, tally
from eqbench.agreement.scores import Scores

Features = Mapping[str, Floats | sparse.csr_array]
Totals = Mapping[str, Floats]
Values = dict[str, Floats]
BLOCK_CELLS = 250_000
# About how many numbers are worked out for each row of scores.
_CELLS_A_ROW = 32


@dataclass(frozen=True)
class Estimator:
    """`describe` gets rows like those of `scores.table` and the item that each stands for.

    `compute` gets each feature's totals, a row a resample, and gives NaN where a figure is undefined.
    Every item in `scores` has at least `min_scores`.
    """

    scores: Scores
    describe: Callable[[sparse.csr_array, Ints], Features]
    compute: Callable[[Totals], Values]
    min_scores: int = 2

    @cached_property
    def _features(self) -> Features:
        return self.describe(self.scores.table, np.arange(self.scores.n_items))

    @cached_property
    def totals(self) -> Floats:
        return np.concatenate([_total(feature) for feature in self._features.values()], dtype=np.float64)

    def summed(self, group_of_item: Ints, groups: int) -> Floats:
        """Sums the features in each group of items."""
        sums = []
        for feature in self._features.values():
            if isinstance(feature, np.ndarray):
                sums.append(np.bincount(group_of_item, feature, groups)[None])
            else:
                cell, width = feature.indices * groups + group_of_item[rows_of(feature)], feature.shape[1]
                sums.append(np.bincount(cell, feature.data, width * groups).reshape(width, groups))
        return np.concatenate(sums, dtype=np.float64).T

    def summed_compactly(self, group_of_item: Ints, groups: int) -> Floats | sparse.csr_array:
        """Gives a sparse table if it is mostly zeros, as on a long scale with its thousands of pairs of values."""
        features = self._features.values()
        filled = sum(groups if isinstance(feature, np.ndarray) else feature.nnz for feature in features)
        if filled > groups * len(self.totals) / 8:
            return self.summed(group_of_item, groups)
        members = membership(group_of_item, groups).tocsr()
        sums = [
            sparse.csr_array((members @ feature)[:, None]) if isinstance(feature, np.ndarray) else members @ feature
            for feature in features
        ]
        return sparse.csr_array(sparse.hstack(sums, format="csr"))

    def projected(self, directions: Floats) -> Floats:
        """Multiplies each item's features by `directions`, which has a row for each feature."""
        return self._projected(self._features, directions)

    def figures(self, totals: Iterable[Floats]) -> Values:
        """Computes the figures for each row in some blocks of totals."""
        if len(self.totals) == len(self._columns):
            # With one column for each feature, a call costs more than its rows do, so one call takes them all.
            columns = np.ascontiguousarray(np.concatenate([block.T for block in totals], axis=1))
            return self._computed(columns.T)
        results = list(map(self._computed, totals))
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

    def without_each_rater(self, raters: int) -> Values:
        table, items, row_of_score = self._without_one_score
        rest, remains = self.describe(table, items), row_of_score >= 0
        rater, item = self.scores.rater, self.scores.item
        lost = tally(rater, item, (raters, self.scores.n_items))
        regained = tally(rater[remains], row_of_score[remains], (raters, int(row_of_score.max()) + 1))
        changes = [regained @ rest[name] - lost @ feature for name, feature in self._features.items()]
        dense = [change if isinstance(change, np.ndarray) else change.toarray() for change in changes]
        return self.figures([self.totals + np.column_stack(dense)])

    def nudged(self) -> Iterator[Floats]:
        """Yields blocks of the totals, with one of them raised slightly in each row."""
        width = len(self.totals)
        return (self.totals + np.eye(at.stop - at.start, width, at.start) * self._steps for at in blocks(width, width))

    def effects_of_scores(self, changes: Floats) -> Floats:
        """Returns a row for each score, of how much more each figure changes without it than without the average one.

        This is to first order. `changes` has a row for each figure, of how it changes when the totals are `nudged`.
        """
        slopes = np.where(np.isnan(changes), 0, changes / self._steps).T.copy()
        # In this order, the first one's working arrays are freed before the second, the largest of all, is made.
        as_they_are, effects = self.projected(slopes), self._projected_without_each_score(slopes)
        for at in blocks(len(effects), _CELLS_A_ROW):
            effects[at] -= as_they_are.take(self.scores.item[at], axis=0)
        effects -= np.ones(len(effects)) @ effects / len(effects)
        return effects

    def _projected_without_each_score(self, directions: Floats) -> Floats:
        table, items, row_of_score = self._without_one_score
        projected = np.zeros((len(row_of_score), directions.shape[1]))
        for at in blocks(len(projected), _CELLS_A_ROW):
            if (remains := (rows := row_of_score[at]) >= 0).any():
                span = slice(rows[remains].min(), rows.max() + 1)
                features = self.describe(table if span.stop - span.start == len(items) else table[span], items[span])
                self._projected(features, directions).take(rows - span.start, axis=0, out=projected[at], mode="clip")
                # These items drop out.
                projected[at][~remains] = 0
        return projected

    def _computed(self, totals: Floats) -> Values:
        return self.compute({name: totals[:, at] for name, at in self._columns.items()})

    @cached_property
    def _steps(self) -> Floats:
        return 1e-6 * np.maximum(np.abs(self.totals), 1)

    @cached_property
    def _without_one_score(self) -> tuple[sparse.csr_array, Ints, Ints]:
        """Returns `Scores.without_one_score` less the rows with too few scores left, for which a score has -1."""
        rest, item, row_of_score = self.scores.without_one_score
        if (enough := self.scores.counts[item] > self.min_scores).all():
            return rest, item, row_of_score
        rows = np.where(enough, enough.cumsum() - 1, -1)
        return rest[enough], item[enough], rows[row_of_score]

    @cached_property
    def _columns(self) -> dict[str, int | slice]:
        columns: dict[str, int | slice] = {}
        start = 0
        for name, feature in self._features.items():
            width = 1 if feature.ndim == 1 else feature.shape[-1]
            columns[name] = start if feature.ndim == 1 else slice(start, start + width)
            start += width
        return columns

    def _projected(self, features: Features, directions: Floats) -> Floats:
        plain = [name for name, feature in features.items() if feature.ndim == 1]
        rows = directions[np.array([self._columns[name] for name in plain], dtype=np.int64)]
        parts = chain(
            [np.array([features[name] for name in plain]).T @ rows] if plain else [],
            (features[name] @ directions[self._columns[name]] for name in features if name not in plain),
        )
        total: Floats = reduce(iadd, parts)
        return total


def _total(feature: Floats | sparse.csr_array) -> Floats:
    """Adds the items in order, as `summed` does, since a nudge magnifies the least difference in rounding."""
    if isinstance(feature, np.ndarray):
        return feature.cumsum()[-1:]
    return np.bincount(feature.indices, feature.data, feature.shape[1]).astype(np.float64)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Splits the rows of a table, so that the arrays made from each part stay small."""
    size = max(1, BLOCK_CELLS // max(1, width))
    return (slice(start, min(rows, start + size)) for start in range(0, rows, size))


def row_blocks(table: sparse.csr_array, width: int) -> Iterator[sparse.csr_array]:
    """Yields the `blocks` of a sparse table. A slice of one is a copy, so a small table comes as it is."""
    return (table if at.stop - at.start == table.shape[0] else table[at] for at in blocks(table.shape[0], width))
