"""Reads a regular CSV file by column with NumPy, which makes no Python string for each of millions of cells.

It gives what the table's own rows would, or gives up. So every message, and all that is forgiven, stays with those.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eqbench.agreement.arrays import Ints
from eqbench.limits import ROW_CHARACTERS
from eqbench.reports.audit.codes import Codes, first_rows, narrowed
from eqbench.studies.readers.formats.table import Table, cell_text
from eqbench.studies.text import column_name

BLOCK_BYTES = 2**20
# With more columns a block has too few rows to gain, and longer cells are texts, which seldom repeat.
_MOST_COLUMNS, _LONGEST_COMPARED = 1000, 64
_QUOTE, _RETURN, _NEW_LINE = b'"\r\n'
_FIRST_BYTES = np.array([256**size - 1 for size in range(9)], dtype=np.uint64)
# Multiplying by 2**64 over the golden ratio is a usual hash. Cells that collide are only read more slowly.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


class Irregular(Exception):
    """The file has to be read a row at a time."""


class CodedColumns(NamedTuple):
    """Has each row's line, and by column its distinct cells in the order in which they come, and each row's code."""

    lines: NDArray[np.int32]
    texts: dict[int, list[str]]
    codes: dict[int, Codes]


def coded_columns(table: Table, wanted: list[int]) -> CodedColumns:
    if not (table.separator and all(table.titles) and 1 < len(table.titles) <= _MOST_COLUMNS):
        raise Irregular
    columns, lines, line = {at: _Column() for at in wanted}, [], table.place.line + 1
    with Path(table.place.file).open("rb") as file:
        _skip_header(file, table)
        for block in _blocks(file):
            starts, ends, lines_above = _cell_bounds(block, ord(table.separator), len(table.titles))
            padded = block + bytes(_LONGEST_COMPARED + 8)
            for at, column in columns.items():
                column.add(padded, starts[at], ends[at])
            lines.append((line + lines_above[:-1]).astype(np.int32))
            line += int(lines_above[-1])
    texts, header = {at: list(column.code_of) for at, column in columns.items()}, table.header
    if not any(_are_all_data(texts[at], header[at]) for at in sorted(texts, key=lambda at: len(texts[at]))):
        raise Irregular
    return CodedColumns(np.concatenate(lines), texts, {at: np.concatenate(one.codes) for at, one in columns.items()})


def _are_all_data(cells: list[str], name: str) -> bool:
    """Tells from one column that the table has rows, and that none is empty, a rule or the header again."""
    return bool(cells) and all(any(map(str.isalnum, cell)) and column_name(cell) != name for cell in cells)


def _skip_header(file: IO[bytes], table: Table) -> None:
    """A packed file is given up here too."""
    lines = [file.readline(ROW_CHARACTERS) for _ in range(table.place.line)]
    _require_plain_text(b"".join(lines))
    header = lines[-1].decode("utf-8-sig")
    try:
        cells = next(csv.reader([header], delimiter=table.separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise Irregular from error
    if list(map(cell_text, cells)) != table.titles:
        raise Irregular


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yields whole rows, of which the last ends with a new line."""
    while block := file.read(BLOCK_BYTES) + file.readline(ROW_CHARACTERS):
        if b'"' in block and block.count(b'"') % 2:
            block += _rest_of_row(file)
        _require_plain_text(block)
        yield block if block.endswith(b"\n") else block + b"\n"


def _require_plain_text(lines: bytes) -> None:
    has_lone_returns = b"\r" in lines and lines.count(b"\r") != lines.count(b"\r\n")
    if len(lines) >= ROW_CHARACTERS or has_lone_returns or b"\0" in lines:
        raise Irregular
    try:
        lines.decode()
    except UnicodeDecodeError as error:
        raise Irregular from error


def _rest_of_row(file: IO[bytes]) -> bytes:
    """Reads on from a line break within quotes."""
    rest = bytearray()
    while len(rest) < ROW_CHARACTERS and (line := file.readline(ROW_CHARACTERS)):
        rest += line
        if line.count(b'"') % 2:
            return bytes(rest)
    raise Irregular


def _cell_bounds(block: bytes, separator: int, width: int) -> tuple[Ints, Ints, Ints]:
    """Returns where the cells start and end, by column, and how many lines stand above each row and in the block."""
    data = np.frombuffer(block, np.uint8)
    ends, quotes = np.flatnonzero((data == separator) | (data == _NEW_LINE)), np.flatnonzero(data == _QUOTE)
    line_ends = ends[data[ends] == _NEW_LINE]
    if len(quotes):
        # A quote may only stand at a cell's ends, or doubled. Then every other one opens, and hides what follows.
        beside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
        if not np.isin(beside, [separator, _QUOTE, _RETURN, _NEW_LINE]).all():
            raise Irregular
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    starts, ends_a_row = np.r_[0, ends[:-1] + 1], data[ends] == _NEW_LINE
    ends -= data[ends - 1] == _RETURN
    if (is_blank_line := (starts == ends) & ends_a_row & np.r_[True, ends_a_row[:-1]]).any():
        starts, ends, ends_a_row = starts[~is_blank_line], ends[~is_blank_line], ends_a_row[~is_blank_line]
    if len(ends) != width * np.count_nonzero(ends_a_row) or not ends_a_row[width - 1 :: width].all():
        raise Irregular
    lines_above = np.searchsorted(line_ends, np.append(starts[::width], len(data)))
    return starts.reshape(-1, width).T.copy(), ends.reshape(-1, width).T.copy(), lines_above


class _Column:
    def __init__(self) -> None:
        self.code_of = code_of = defaultdict[str, int](count().__next__)
        self.codes: list[Codes] = []
        self._coded: Callable[[bytes], int] = cache(lambda cell: code_of[_unquoted(cell.decode())])

    def add(self, block: bytes, starts: Ints, ends: Ints) -> None:
        like = _rows_alike(block, starts, ends - starts)
        rows, codes = np.flatnonzero(like == np.arange(len(like))), np.zeros(len(like), dtype=np.int32)
        cells = map(block.__getitem__, map(slice, starts[rows].tolist(), ends[rows].tolist()))
        codes[rows] = list(map(self._coded, cells))
        self.codes.append(narrowed(codes, len(self.code_of)).take(like))


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell.lstrip(" ")


def _rows_alike(block: bytes, starts: Ints, lengths: Ints) -> NDArray[np.integer]:
    """Returns for each cell the first row that has the same bytes, or else its own row."""
    rows, longest = np.arange(len(starts)), int(lengths.max(initial=0))
    if longest > _LONGEST_COMPARED:
        return rows
    # The eight bytes from each place on, as one number.
    eights = np.ndarray(len(block) - 7, "<u8", block, strides=1)
    words = [eights[starts + at] & _FIRST_BYTES.take(lengths - at, mode="clip") for at in range(0, longest + 1, 8)]
    hashes = np.zeros(len(rows), dtype=np.uint64)
    for word in words:
        hashes = (hashes + word) * _SCATTER
    slots = (hashes >> 48).astype(np.int64)
    like = first_rows(slots, 2**16).take(slots)
    return np.where(np.all([word == word.take(like) for word in words], axis=0), like, rows)
