"""Rows from a table as people save it: any usual separator, a title above the header, empty rows."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from eqbench.errors import Refusal
from eqbench.studies.readers.records import Place, Row
from eqbench.studies.spreadsheet import unescape
from eqbench.studies.text import folded, quoted

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50


def table_rows(file: str, lines: Iterator[str]) -> Iterator[Row]:
    opening = list(islice(lines, HEADER_WITHIN_LINES))
    if not "".join(opening).strip():
        return
    above_header, separator = _find_header(file, opening)
    rows = _cells(file, chain(opening[above_header:], lines), separator, above_header)
    place, titles = next(rows)
    header = [folded(title) for title in titles]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise place.refusal(f"the column {quoted(repeated[0])} occurs twice.")
    needed = max(index for index, name in enumerate(header) if name) + 1
    item_column = header.index("item")

    for place, cells in rows:
        if not any(cells):
            continue
        if len(cells) < needed:
            raise place.refusal(f"the header has {needed} columns, and this row only {len(cells)}.")
        if any(cells[needed:]):
            raise place.refusal(
                f"the header has {needed} columns, and this row more. "
                f"Put quotes around any value that holds {separator!r}."
            )
        is_header_again = cells[item_column].lower() == "item" and list(map(folded, cells[:needed])) == header[:needed]
        if not is_header_again:
            yield Row(place, {name: unescape(cell) for name, cell in zip(header, cells, strict=False) if name})


def _find_header(file: str, opening: list[str]) -> tuple[int, str]:
    for index, line in enumerate(opening):
        for separator in SEPARATORS:
            titles = [folded(title.strip().strip('"')) for title in line.split(separator)]
            if "item" in titles and sum(map(bool, titles)) > 1:
                return index, separator
    first = next(line.strip() for line in opening if line.strip())
    raise Refusal(
        f"{file}: found no header row with a column named item; the file starts {quoted(first)}. "
        "Ratings have the columns item, rater, kind, dimension, value."
    )


def _cells(file: str, lines: Iterator[str], separator: str, skipped: int) -> Iterator[tuple[Place, list[str]]]:
    # Strict, or a stray quote would swallow the rows after it without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        place = Place(file, skipped + reader.line_num + 1)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise place.refusal(f"cannot read the row ({error}). Look for an unmatched quote.") from error
        yield place, [cell.strip() for cell in cells]
