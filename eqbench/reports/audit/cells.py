"""A table held by column, with each distinct cell stored once, so that millions of rows are checked quickly."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count, islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from eqbench.errors import Refusal
from eqbench.reports.audit.codes import Codes, narrowed
from eqbench.reports.audit.plain_csv import CodedColumns, Irregular, coded_columns
from eqbench.studies.readers.formats.table import Table, cell_text
from eqbench.studies.readers.records import Place

T = TypeVar("T")
# Few enough that the garbage collector frees them young.
ROWS_AT_ONCE = 250


@dataclass(frozen=True)
class Places:
    """Lines are counted on through all the tables, each of which has its own from one of the `starts`."""

    tables: Sequence[Callable[[int], Place]]
    starts: Sequence[int] = (0,)

    @classmethod
    def of(cls, file: str, places: Sequence[Place] = ()) -> "Places":
        """`places` stand for the lines, where the file has none to go by."""
        return cls([places.__getitem__ if places else partial(Place, file)])

    def place(self, line: int) -> Place:
        table = bisect_right(self.starts, line) - 1
        return self.tables[table](line - self.starts[table])


@dataclass(frozen=True, eq=False)
class Cells:
    """Row `n` holds `texts[codes[n]]`, and is on line `lines[n]`."""

    texts: list[str]
    codes: Codes
    lines: NDArray[np.int32]
    file: Places

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    def place(self, row: int) -> Place:
        return self.file.place(int(self.lines[row]))

    def place_of(self, code: int) -> Place:
        return self.place(int(np.argmax(self.codes == code)))

    def where(self, rows: NDArray[np.bool_] | NDArray[np.int64]) -> "Cells":
        return Cells(self.texts, self.codes[rows], self.lines[rows], self.file)

    def filled_with(self, text: str) -> "Cells":
        return Cells([text], np.zeros(len(self.codes), dtype=np.uint8), self.lines, self.file)

    def holding(self, columns: Iterable["Cells"]) -> "Cells":
        """Returns the cells of the columns, one below the other, on these lines."""
        texts: list[str] = []
        codes = []
        for column in columns:
            codes.append(column.codes.astype(np.int32) + len(texts))
            texts += column.texts
        return Cells(texts, narrowed(np.concatenate(codes), len(texts)), self.lines, self.file)

    def used(self) -> list[int]:
        is_used = np.zeros(len(self.texts), dtype=bool)
        is_used[self.codes] = True
        codes: list[int] = np.flatnonzero(is_used).tolist()
        return codes

    def parsed(self, parse: Callable[[str], T]) -> dict[int, T]:
        """Parses each text that occurs, by its code. A refusal names the first line that has the text."""
        results = {}
        for code in self.used():
            try:
                results[code] = parse(self.texts[code])
            except Refusal as refusal:
                raise self.place_of(code).refusal(str(refusal)) from refusal
        return results

    def mapped(self, by_code: dict[int, T], dtype: type[np.generic]) -> np.ndarray:
        lookup = np.zeros(len(self.texts), dtype=dtype)
        lookup[list(by_code)] = list(by_code.values())
        return lookup[self.codes]


def read_columns(table: Table, wanted: list[int], file: Places) -> dict[int, Cells]:
    try:
        lines, texts, codes = coded_columns(table, wanted)
    except Irregular:
        lines, texts, codes = _coded_row_by_row(table, wanted)
    return {column: Cells(list(map(cell_text, texts[column])), codes[column], lines, file) for column in wanted}


def _coded_row_by_row(table: Table, wanted: list[int]) -> CodedColumns:
    code_of: dict[int, dict[str, int]] = {column: defaultdict(count().__next__) for column in wanted}
    parts: dict[int, list[Codes]] = {column: [] for column in wanted}
    line_parts = []
    while some := list(islice(table.rows, ROWS_AT_ONCE)):
        numbers, rows = zip(*some, strict=True)
        by_column = list(zip(*rows, strict=True))
        line_parts.append(np.array(numbers, dtype=np.int32))
        for column in wanted:
            parts[column].append(np.fromiter(map(code_of[column].__getitem__, by_column[column]), np.int32, len(rows)))
    if not line_parts:
        raise table.place.refusal("there are no rows under the header.")
    texts = {column: list(code_of[column]) for column in code_of}
    codes = {column: narrowed(np.concatenate(parts.pop(column)), len(texts[column])) for column in code_of}
    return CodedColumns(np.concatenate(line_parts), texts, codes)


def joined_cells(tables: Sequence[Mapping[str, Cells]]) -> dict[str, Cells]:
    """Puts tables one below the other, with empty cells where one lacks a role."""
    if len(tables) == 1:
        return dict(tables[0])
    items = [table["item"] for table in tables]
    starts = [0, *accumulate(int(item.lines.max()) + 1 for item in items[:-1])]
    lines = np.concatenate([item.lines + start for item, start in zip(items, starts, strict=True)])
    whole = Cells([], lines, lines, Places([item.file.tables[0] for item in items], starts))
    roles = dict.fromkeys(role for table in tables for role in table)
    return {role: whole.holding(table.get(role) or table["item"].filled_with("") for table in tables) for role in roles}
