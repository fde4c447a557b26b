"""Long and wide tables of ratings, all turned into one score a row."""

import re
from pathlib import Path

import numpy as np

from eqbench.errors import Refusal
from eqbench.reports.audit.cells import Cells, open_table, read_columns
from eqbench.reports.audit.options import ROLES, ReadOptions
from eqbench.studies.readers.formats.table import Table
from eqbench.studies.text import folded, quoted

ITEM_FACTS = ("model", "scenario", "language", "category", "reply_words", "item_simulated")
SOLE_DIMENSION = "score"
# What `export ratings` and pandas add, and what people note beside their scores.
_ASIDE = re.compile(
    r"rated_at|for_tuning|(rubric|text)_hash|unnamed:?_\d+|index|comments|notes?|remarks|timestamp|date"
)
_SUMMARIES = {
    "total",
    "totals",
    "grand_total",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "consensus",
    "gold",
    "majority",
}


def read_long(path: Path, options: ReadOptions) -> tuple[dict[str, Cells], str]:
    """Returns the cells by role (at least item, rater, dimension and value), and a sentence on how they were read."""
    names = {
        role: options.columns.get(role, role) for role in (*ROLES, *ITEM_FACTS, "simulated", "purpose", "sides_swapped")
    }
    table = open_table(path, names["item"], options.sheet)
    header = table.header
    for name in (*options.columns.values(), *options.ignored_columns):
        if folded(name) not in header:
            raise table.place.refusal(f"there is no column {quoted(name)}, only {', '.join(table.titles)}.")
    ignored = set(map(folded, options.ignored_columns))
    # A column that an option or the rubric names has that role alone, even if its name is another role's.
    taken = set(map(folded, options.columns.values())) | ignored
    if options.rubric:
        taken |= {folded(dimension.key) for dimension in options.rubric.dimensions} & set(ITEM_FACTS)
    column_of = {
        role: header.index(folded(name))
        for role, name in names.items()
        if folded(name) in header and (role in options.columns or folded(name) not in taken)
    }
    others = [
        index
        for index, name in enumerate(header)
        if name and name not in ignored and not _ASIDE.fullmatch(name) and index not in column_of.values()
    ]
    spread_role = _role_of_other_columns(table, column_of, others, options)
    named = ", ".join(table.titles[index] for index in others[:12]) + (" and more" if len(others) > 12 else "")
    others = others if spread_role else []
    if spread_role == "rater":
        # On a row that all raters share, these are about the item, or about nobody in particular.
        column_of = {
            role: index for role, index in column_of.items() if role not in ("comment", "group", "simulated")
        } | ({"item_simulated": column_of["simulated"]} if "simulated" in column_of else {})

    columns = read_columns(table, [*column_of.values(), *others])
    cells = {role: columns[index] for role, index in column_of.items()}
    _refuse_summary_rows(cells["item"])
    if spread_role:
        cells = _melted(cells, {table.titles[index]: columns[index] for index in others}, spread_role)
    if "dimension" not in cells:
        item = cells["item"]
        only_key = options.rubric.dimensions[0].key if options.rubric else SOLE_DIMENSION
        cells["dimension"] = Cells([only_key], np.zeros_like(item.codes), item.lines, item.file)
    how = f"Each of these columns was read as a {spread_role}" if spread_role else "These columns were not read"
    return cells, f"{how}: {named}." if named else ""


def _role_of_other_columns(
    table: Table, column_of: dict[str, int], others: list[int], options: ReadOptions
) -> str | None:
    listed = ", ".join(table.titles)
    is_wide_by_dimension = "rater" in column_of and "value" not in column_of
    if options.rubric and len(options.rubric.dimensions) > 1 and not ("dimension" in column_of or is_wide_by_dimension):
        raise table.place.refusal(f"no column says which dimension a score is for ({listed}). Give --dimension-column.")
    if "value" in column_of:
        if "rater" not in column_of:
            raise table.place.refusal(f"no column says who gave each score ({listed}). Give --rater-column.")
        if others and "dimension" not in column_of and "value" not in options.columns:
            raise table.place.refusal(
                f"it is not clear what {quoted(table.titles[others[0]])} holds. If it names each row's dimension, give "
                "--dimension-column; if value alone holds scores, --value-column value; if value is one of several "
                "dimensions, rename it."
            )
        return None
    if not others or ("rater" in column_of and "dimension" in column_of):
        raise table.place.refusal(f"no column is known to hold the scores ({listed}). Give --value-column.")
    if "rater" not in column_of and "kind" in column_of:
        raise table.place.refusal(f"no column says who gave each score ({listed}). Give --rater-column.")
    for index in others:
        # "Human mean" is no rater, but "Mean spirited" may be a dimension.
        if _SUMMARIES.intersection(
            [table.header[index]] if "rater" in column_of else re.split(r"[\W_]", table.header[index])
        ):
            title = table.titles[index]
            raise table.place.refusal(
                f"the column {quoted(title)} looks like a summary. Pass --ignore-column {quoted(title)}, or rename it."
            )
    return "dimension" if "rater" in column_of else "rater"


def _refuse_summary_rows(item: Cells) -> None:
    def check(text: str) -> None:
        if len(text) < 14 and text.lower().rstrip(":").replace(" ", "_") in _SUMMARIES:
            raise Refusal(f"the row {quoted(text)} looks like a summary, not an item. Remove or rename it.")

    item.parsed(check)


def _melted(cells: dict[str, Cells], spread: dict[str, Cells], role: str) -> dict[str, Cells]:
    item = cells["item"]
    rows = np.tile(np.arange(len(item.codes)), len(spread))
    melted = {name: column.where(rows) for name, column in cells.items()}
    lines = melted["item"].lines
    melted[role] = Cells(
        list(spread), np.repeat(np.arange(len(spread), dtype=np.int32), len(item.codes)), lines, item.file
    )
    texts: list[str] = []
    codes = []
    for column in spread.values():
        codes.append(column.codes + len(texts))
        texts += column.texts
    return melted | {"value": Cells(texts, np.concatenate(codes), lines, item.file)}
