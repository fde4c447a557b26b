"""A table in an Excel workbook."""

import warnings
from itertools import chain, islice
from pathlib import Path
from typing import Any

from eqbench.errors import Refusal
from eqbench.studies.readers.formats.packed import open_zip
from eqbench.studies.readers.formats.table import (
    HEADER_WITHIN_LINES,
    NoHeader,
    NumberedRows,
    Table,
    is_header,
    table_of,
)
from eqbench.studies.text import quoted


class SeveralSheets(Refusal):
    pass


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def workbook_table(path: Path, key: str, sheet: str | None = None) -> Table:
    """Reads the table on `sheet`, or else on the only sheet that has a header with the `key` column."""
    sheets = _sheets(path)
    if sheet is not None:
        names = ", ".join(sheets)
        sheets = {name: rows for name, rows in sheets.items() if name.casefold() == sheet.casefold()}
        if not sheets:
            raise Refusal(f"{path}: there is no sheet {quoted(sheet)}, only {names}.")
    found, first_line = {}, ""
    for name, rows in sheets.items():
        for line, cells in islice(rows, HEADER_WITHIN_LINES):
            first_line = first_line or ", ".join(filter(None, cells))
            if is_header(cells, key):
                found[name] = _padded(chain([(line, cells)], rows), len(cells))
                break
    if len(found) > 1:
        raise SeveralSheets(f"{path}: the sheets {', '.join(found)} each hold a table.")
    if not found:
        raise NoHeader(str(path), key, first_line)
    [(name, rows)] = found.items()
    return table_of(f"{path}, sheet {name}", rows, key)


def _sheets(path: Path) -> dict[str, NumberedRows]:
    # It is imported here, so that only those who bring a workbook wait for the import.
    from openpyxl import load_workbook

    try:
        # It warns of styles and extensions that it ignores.
        with open_zip(path), warnings.catch_warnings(action="ignore"):
            workbook = load_workbook(path, read_only=True, data_only=True)
    except Refusal as refusal:
        raise Refusal(str(refusal).replace("a whole ZIP file", "a readable .xlsx workbook")) from refusal
    except Exception as error:  # A damaged file raises whatever its zip or XML parser does.
        raise Refusal(f"{path}: not a readable .xlsx workbook ({error}).") from error
    return {sheet.title: _rows(path, sheet) for sheet in workbook.worksheets}


def _rows(path: Path, sheet: Any) -> NumberedRows:
    # The size that a file states is often wrong, and rows past it would be dropped.
    sheet.reset_dimensions()
    try:
        for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            yield line, ["" if value is None else str(value) for value in values]
    except Exception as error:
        raise Refusal(f"{path}: the sheet {sheet.title} is damaged ({error}).") from error


def _padded(rows: NumberedRows, width: int) -> NumberedRows:
    return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)
