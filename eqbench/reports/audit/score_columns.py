"""An audit's scores as a dataset's columns, with retests apart and exact copies dropped."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from eqbench.agreement.arrays import Ints, Mask
from eqbench.reports.audit.cells import Cells
from eqbench.reports.audit.names import Names
from eqbench.reports.audit.probabilities import FileProbabilities
from eqbench.reports.audit.retests import Scored
from eqbench.reports.audit.scored_rows import FAILED, Rows
from eqbench.reports.datasets.coding import intensities, intensity_keys
from eqbench.reports.datasets.dataset import Column
from eqbench.reports.datasets.probabilities import ByReading
from eqbench.reports.datasets.retests import second_answers
from eqbench.studies.readers.retests import advice_on_files
from eqbench.studies.readers.values import parse_score
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import quoted


@dataclass
class ScoreColumns:
    """The mappings are by dimension, and the numbers count scores."""

    rows: Rows
    probabilities: FileProbabilities
    columns: dict[str, Column] = field(default_factory=dict)
    retests: dict[str, Column] = field(default_factory=dict)
    distributions: dict[str, ByReading] = field(default_factory=dict)
    repeated: int = 0
    retested: int = 0
    without_first: int = 0

    def add(self, scored: Scored) -> None:
        rows, key = self.rows, scored.dimension.key
        own, column = self._in_order(scored)
        values = rows.cells["value"].where(own)
        is_new, is_retest = ~_repeated_rows(column, values, rows.items, rows.raters, key), rows.is_retest[own]
        first, later = is_new & ~is_retest, is_new & is_retest
        self.columns[key] = _sharing(column.where(first), self.columns.values())
        self.columns |= _intensity_columns(self.columns[key], values.where(first), scored.dimension)
        self.distributions[key] = self.probabilities.by_reading(key, column, own)
        self.repeated += int((~is_new).sum())
        if later.any():
            self.retests[key] = second_answers(self.columns[key], column.where(later))
            has_first = np.isin(rows.pairing(own[later]), rows.pairing(own[first]))
            self.retested += int(has_first.sum())
            self.without_first += int((~has_first).sum())

    def _in_order(self, scored: Scored) -> tuple[Ints, Column]:
        """Returns the dimension's rows, sorted by item, rater and reading, and their column."""
        rows, own = self.rows, scored.rows
        # A person's other order of the sides is a retest, and no reading of its own.
        swapped = rows.sides_swapped[own] & rows.by_judge[own]
        item, rater, repeat = rows.items.of(own), rows.raters.of(own), rows.repeat[own].astype(np.int64)
        failed = scored.value == FAILED
        column = Column(item, rater, repeat, swapped, np.where(failed, np.nan, scored.value), failed)
        return own[order := column.order()], column.where(order)


def _sharing(column: Column, earlier: Iterable[Column]) -> Column:
    """Usually the same people rate the same items on every dimension, and one copy of who rated what will do."""
    for other in earlier:
        if np.array_equal(column.item, other.item) and np.array_equal(column.rater, other.rater):
            return replace(column, item=other.item, rater=other.rater)
    return column


def _intensity_columns(column: Column, cells: Cells, dimension: Dimension) -> dict[str, Column]:
    if not dimension.intensity:
        return {}
    column, cells = column.where(~column.failed), cells.where(~column.failed)
    given = cells.parsed(lambda text: intensities(parse_score(text, dimension, fractional=False), dimension))
    columns = {}
    for key in intensity_keys(dimension).values():
        value = cells.mapped({code: by_key.get(key, np.nan) for code, by_key in given.items()}, np.float64)
        columns[key] = replace(column, value=value).where(~np.isnan(value))
    return columns


def _repeated_rows(column: Column, cells: Cells, items: Names, raters: Names, key: str) -> Mask:
    """Marks the copies of the row above, and refuses two values that nothing tells apart."""
    again = column.given_again()
    for row in np.flatnonzero(again).tolist():
        if not np.array_equal(column.value[row], column.value[row - 1], equal_nan=True):
            here, there = (quoted(cells.text(index)) for index in (row, row - 1))
            place, other = cells.place(row), cells.place(row - 1)
            where = f"on line {other.line}" if other.file == place.file and not other.path else f"in {other}"
            raise place.refusal(
                f"rater {raters.names[column.rater[row]]} on item "
                f"{items.names[column.item[row]]} has two values for {key}: "
                f"{here} here and {there} {where}.{advice_on_files(place, other)} If a column tells them apart, "
                "give it as --dimension-column, or as --repeat-column with another number for each repeat."
            )
    return again
