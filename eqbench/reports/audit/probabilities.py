"""The columns of a file that hold judges' probabilities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.errors import Refusal
from eqbench.reports.audit.cells import Cells
from eqbench.reports.datasets.coding import as_number
from eqbench.reports.datasets.dataset import Column
from eqbench.reports.datasets.probabilities import ByReading
from eqbench.studies.ratings.probabilities import Distribution, distribution_of
from eqbench.studies.readers import probabilities as reader
from eqbench.studies.readers.values import is_blank, is_failure, parse_number
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import folded, listed

# Among the cells by role, a column of probabilities goes by this and its title.
ROLE = "probability:"


@dataclass
class FileProbabilities:
    """Reads a file's probabilities a dimension at a time. `columns` are by title, with a cell for each score."""

    columns: dict[str, Cells]
    by_judge: Mask
    unusable: int = 0
    _by_row: dict[int, Distribution] = field(default_factory=dict)
    _read: set[str] = field(default_factory=set)

    @classmethod
    def among(cls, cells: Mapping[str, Cells], by_judge: Mask) -> "FileProbabilities":
        named = {role.removeprefix(ROLE): column for role, column in cells.items() if role.startswith(ROLE)}
        return cls({title: column for title, column in named.items() if _filled(column).any()}, by_judge)

    def _rows(self, rows: Ints) -> Iterator[tuple[int, int, dict[str, str]]]:
        """Yields each of the rows that has anything in these columns: its place in `rows`, its number and its cells."""
        if not self.columns:
            return
        for at in np.flatnonzero(np.any([_filled(cells.where(rows)) for cells in self.columns.values()], axis=0)):
            row = int(rows[at])
            yield int(at), row, {title: cells.text(row) for title, cells in self.columns.items()}

    def with_their_answers(self, values: Cells, rows: Ints) -> Cells:
        """Adds the answers that only have probabilities to a dimension's cells, for its scale or choices."""
        named: dict[str, tuple[str, int]] = {}
        for at, row, cells in self._rows(rows):
            # A row that has no distribution, such as one with a lone p_best, names no answers.
            answers = reader.answers_in(cells) if self.by_judge[row] else []
            if len(answers) > 1 or is_blank(values.text(at)) or any(map(reader.holds_all, cells)):
                for answer in answers:
                    named.setdefault(answer.casefold(), (answer, int(values.lines[at])))
        if not named:
            return values
        seen = [text for code in values.used() if not (is_blank(text := values.texts[code]) or is_failure(text))]
        known = {_same(text) for text in seen}
        if seen and not known & {_same(answer) for answer in named}:
            named = {reader.without_noun(name): (reader.without_noun(one), line) for name, (one, line) in named.items()}
        if seen and not known & {_same(answer) for answer in named}:
            return values
        are_numbers = set(map(_is_number, seen)) or {True, False}
        new = [one for one in named.values() if _same(one[0]) not in known and _is_number(one[0]) in are_numbers]
        codes = np.arange(len(values.texts), len(values.texts) + len(new), dtype=np.int32)
        lines = np.array([line for _, line in new], dtype=np.int32)
        texts = [*values.texts, *(answer for answer, _ in new)]
        return Cells(texts, np.append(values.codes, codes), np.append(values.lines, lines), values.file)

    def read(self, dimension: Dimension, rows: Ints, value: Floats, is_blank_score: Mask) -> None:
        """Reads one dimension's rows, and puts the likeliest answer into `value` where a judge's row has none."""
        has_any = False
        for at, row, cells in self._rows(rows):
            if dimension.tags or not (self.by_judge[row] and (is_blank_score[at] or np.isfinite(value[at]))):
                self.unusable += reader.has_probabilities(cells)
                continue
            try:
                weights = reader.read_probabilities(cells, dimension)
            except Refusal as refusal:
                raise next(iter(self.columns.values())).place(row).refusal(str(refusal)) from refusal
            if weights and is_blank_score[at]:
                value[at] = as_number(reader.likeliest(weights, dimension), dimension)
            if np.isnan(value[at]):
                self.unusable += 1
            elif distribution := distribution_of(weights):
                self._by_row[row], has_any = distribution, True
        if has_any:
            self._read |= {one for one in self.columns if reader.holds_all(one) or reader.is_about(one, dimension)}

    def by_reading(self, key: str, column: Column, rows: Ints) -> ByReading:
        """Returns those of a column's answers, which are on these rows. A row's copies must agree with it."""
        given: ByReading = {}
        if not self._by_row:
            return given
        readings = zip(column.item.tolist(), column.rater.tolist(), column.reading.tolist(), strict=True)
        for row, reading in zip(rows.tolist(), readings, strict=True):
            if (found := self._by_row.get(row)) and given.setdefault(reading, found) != found:
                place = next(iter(self.columns.values())).place(row)
                raise place.refusal(f"{key}: another row has other probabilities for the same judge, item and repeat.")
        return given

    def remarks(self) -> Iterator[str]:
        if read := [title for title in self.columns if title in self._read]:
            yield f"These columns were read as judges' probabilities: {listed(read)}."
        if unread := [title for title in self.columns if title not in self._read]:
            yield f"These columns hold no judge's probabilities of the answers, and were not read: {listed(unread)}."


def _filled(cells: Cells) -> Mask:
    return cells.mapped(cells.parsed(lambda text: not is_blank(text)), np.bool_)


def _is_number(text: str) -> bool:
    return parse_number(text) is not None


def _same(text: str) -> float | str:
    return folded(text) if (number := parse_number(text)) is None else number
