"""Turns the layouts that survey, crowd and labelling tools write into an ordinary long or wide table of ratings.

Each step knows its layout by the header and the first rows, and leaves any other table alone.
"""

from dataclasses import replace

from eqbench.studies.readers.formats.table import Table
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.reading import Reading
from eqbench.studies.readers.shapes import (
    answer_columns,
    battles,
    counts,
    exports,
    json_cells,
    lists,
    qualtrics,
    rater_columns,
    raters_in_rows,
    rejected,
    surveys,
)
from eqbench.studies.readers.shapes.battles import recognises
from eqbench.studies.readers.shapes.peeked import PeekedTable
from eqbench.studies.readers.shapes.surveys import advice

__all__ = ["advice", "header_keys", "recognises", "reshape", "survey_key"]

# Rows that are no ratings go first, so that no later step judges a layout by them.
_STEPS = (
    qualtrics,
    rejected,
    exports,
    battles,
    lists,
    json_cells,
    answer_columns,
    raters_in_rows,
    surveys,
    counts,
    rater_columns,
)


def survey_key(options: ReadOptions) -> str | None:
    """Returns the column by which a table with a row for each rater would be known."""
    return None if "item" in options.columns else options.columns.get("rater")


def header_keys(options: ReadOptions) -> list[str]:
    """Returns the columns by which a header is known where it has no item column, in the order to try them."""
    if "item" in options.columns:
        return []
    return [*filter(None, [options.columns.get("rater")]), "model_a", *exports.HEADER_KEYS]


def reshape(table: Table, options: ReadOptions, reading: Reading) -> tuple[Table, ReadOptions]:
    """Returns an ordinary table with the file's line numbers, and the options that fit its columns."""
    peeked = given = PeekedTable.of(table, options, reading)
    for layout in _STEPS if peeked.first else ():
        peeked = layout.step(peeked) or peeked
    return peeked.table if peeked.table is given.table else replace(peeked.table, separator=""), peeked.options
