"""The conversations and the comments of the few items that an audit's report shows."""

from collections.abc import Collection

import numpy as np

from eqbench.reports.audit.item_files import item_records
from eqbench.reports.audit.scored_rows import Rows
from eqbench.reports.datasets.dataset import ItemText
from eqbench.studies.loading.facts import joined
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.text import folded, storable


def texts_of(rated: list[str], rows: Rows | None, options: ReadOptions, keys: Collection[str]) -> dict[str, ItemText]:
    """`rows` are given only where they have comments, since they are large and the dataset keeps this function."""
    key_of = {key.casefold(): key for key in keys}
    has_files = options.item_files or options.mixed_files
    conversations = {options.unit.conversation_of(name.casefold()) for name in rated} if has_files else set()
    # Read again, because a large study's texts would not fit in memory.
    texts = {
        key_of[record.key.casefold()]: record.messages
        for record in item_records(options, conversations, with_text=True)
        if isinstance(record, ItemRecord) and record.messages and record.key.casefold() in key_of
    }
    comments = _comments(rows, keys) if rows else {}
    return {key: ItemText(texts.get(key, []), comments.get(key, {})) for key in keys}


def _comments(rows: Rows, keys: Collection[str]) -> dict[str, dict[str, str]]:
    """Returns each item's comments by rater, without those on retests."""
    items, raters, column, dimension = rows.items, rows.raters, rows.cells["comment"], rows.cells["dimension"]
    comments: dict[str, dict[str, dict[str, str]]] = {key: {} for key in keys}
    is_wanted = np.array([name in comments for name in items.names])[items.of_row]
    for row in np.flatnonzero(is_wanted & ~rows.is_retest).tolist():
        if comment := storable(column.text(row), f"{column.place(row)}: the comment"):
            given = comments[items.names[items.of_row[row]]].setdefault(raters.names[raters.of_row[row]], {})
            given.setdefault(comment, folded(dimension.text(row)))
    return {key: {rater: joined(given) for rater, given in comments[key].items()} for key in keys}
