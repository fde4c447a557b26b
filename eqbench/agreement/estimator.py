"""Expresses a statistic as features of each item, and figures from their totals.

A resample is then a weighted sum of rows, and leaving something out is a subtraction.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eqbench.agreement.arrays import Floats, Ints, tally
from eqbench.agreement.scores import Scores

Features = Mapping[str, Floats | sparse.csr_array]
Totals = Mapping[str, Floats]
Values = dict[str, Floats]
BLOCK_CELLS = 250_000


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
        return self.summed(np.zeros(self.scores.n_items, dtype=np.int64), 1).ravel()

    @property
    def rows_per_block(self) -> int:
        return max(1, BLOCK_CELLS // len(self.totals))

    def summed(self, group_of_item: Ints, groups: int) -> Floats:
        """Sums the features in each group of items."""
        n_items = self.scores.n_items
        return _summed(self._features, tally(group_of_item, np.arange(n_items), (groups, n_items)))

    def projected(self, directions: Floats) -> Floats:
        """Multiplies each item's features by `directions`, which has a row for each feature."""
        return self._projected(self._features, directions)

    def figures(self, blocks: Iterable[Floats]) -> Values:
        """Computes the figures for each row of totals in `blocks`."""
        results = [self.compute({name: block[:, at] for name, at in self._columns.items()}) for block in blocks]
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

    def blocks(self, rows: int) -> Iterator[slice]:
        return (slice(start, min(rows, start + self.rows_per_block)) for start in range(0, rows, self.rows_per_block))

    def without_each_rater(self, raters: int) -> Values:
        rest, row_of_score = self._without_one_score
        remains = row_of_score >= 0
        rater, item = self.scores.rater, self.scores.item
        lost = _summed(self._features, tally(rater, item, (raters, self.scores.n_items)))
        regained = _summed(rest, tally(rater[remains], row_of_score[remains], (raters, int(row_of_score.max()) + 1)))
        return self.figures([self.totals - lost + regained])

    def effects_of_scores(self) -> Values:
        """Returns how each figure would change without each single score, to first order."""
        width = len(self.totals)
        steps = 1e-6 * np.maximum(np.abs(self.totals), 1)
        nudges = (np.eye(at.stop - at.start, width, at.start) * steps for at in self.blocks(width))
        nudged, as_is = self.figures(self.totals + nudge for nudge in nudges), self.figures([self.totals[None]])
        slopes = np.nan_to_num(np.column_stack([(nudged[name] - as_is[name]) / steps for name in as_is]))
        rest, row_of_score = self._without_one_score
        # The extra row of zeros is for items that drop out.
        remaining = np.vstack([self._projected(rest, slopes), np.zeros(len(as_is))])
        effects = remaining[row_of_score] - self.projected(slopes)[self.scores.item]
        return dict(zip(as_is, effects.T, strict=True))

    @cached_property
    def _without_one_score(self) -> tuple[Features, Ints]:
        """Returns the items' features with one score removed, and each score's row: -1 if too few are left."""
        scores, n_values = self.scores, len(self.scores.domain)
        enough = scores.counts[scores.item] > self.min_scores
        cases, row = np.unique((scores.item * n_values + scores.codes)[enough], return_inverse=True)
        item, code = np.divmod(cases, n_values)
        rest = sparse.csr_array(scores.table[item] - tally(np.arange(len(item)), code, (len(item), n_values)))
        rest.sort_indices()
        row_of_score = np.full(len(enough), -1)
        row_of_score[enough] = row
        return self.describe(rest, item), row_of_score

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
        parts = [features[name] @ directions[self._columns[name]] for name in features if name not in plain]
        if plain:
            rows = directions[np.array([self._columns[name] for name in plain])]
            parts.append(np.column_stack([np.asarray(features[name]) for name in plain]) @ rows)
        total: Floats = np.sum(parts, axis=0)
        return total


def _summed(features: Features, membership: sparse.csr_array) -> Floats:
    sums = (membership @ feature for feature in features.values())
    return np.column_stack([part if isinstance(part, np.ndarray) else part.toarray() for part in sums])
