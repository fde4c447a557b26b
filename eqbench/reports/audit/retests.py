"""Finds which of people's scores in a file are retests."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, Mask
from eqbench.errors import Refusal
from eqbench.reports.audit.cells import Cells
from eqbench.reports.audit.codes import Codes
from eqbench.reports.audit.gathering import OtherColumns
from eqbench.reports.datasets.dataset import Dataset
from eqbench.studies.readers.layouts.ratings import RETEST
from eqbench.studies.readers.retests import FIRST_RETEST, Answer, Repeats
from eqbench.studies.readers.values import parse_score
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import folded

# Numbers the item and rater of each of some rows.
Pairing = Callable[[Ints], Ints]
IF_NO_RETESTS = "give it as --dimension-column, or make it a part of the item"
# With fewer, a column of scores may well differ in every repeat by chance.
_LEAST_TO_DOUBT_SCORES = 5


class Scored(NamedTuple):
    """One dimension's rows that have a score, and those scores."""

    dimension: Dimension
    rows: Ints
    value: Floats


class _Rows(NamedTuple):
    cells: Mapping[str, Cells]
    who: Pairing
    repeat: Codes
    by_judge: Mask
    is_retest: Mask
    may_be_later: Mask


def number_repeats(
    scored: list[Scored],
    cells: Mapping[str, Cells],
    tables: Sequence[OtherColumns],
    who: Pairing,
    repeat: Codes,
    by_judge: Mask,
) -> tuple[Codes, list[str]]:
    """Returns each row's repeat as a study would store it, and remarks.

    Each table is taken by itself, so that a row which two files have is a copy, and no retest.
    """
    item, is_retest = cells["item"], np.zeros(len(by_judge), dtype=bool)
    if purpose := cells.get("purpose"):
        is_retest = purpose.mapped(purpose.parsed(lambda text: text.casefold() == RETEST), np.bool_)
    stored, remarks = np.where(by_judge, repeat, 0), []
    rows = _Rows(cells, who, repeat, by_judge, is_retest, is_retest | (repeat >= FIRST_RETEST))
    bounds = [*np.searchsorted(item.lines, item.file.starts), len(by_judge)]
    for others, span in zip(tables, pairwise(bounds), strict=True):
        parts = ((one, slice(*np.searchsorted(one.rows, span))) for one in scored)
        remarks += _number(
            [Scored(one.dimension, one.rows[at], one.value[at]) for one, at in parts], rows, others, stored
        )
    return stored, list(dict.fromkeys(remarks))


def _number(scored: list[Scored], rows: _Rows, others: OtherColumns, stored: Codes) -> list[str]:
    """Puts the repeats of one table's rows into `stored`, and returns remarks."""
    cells, who, repeat, by_judge, is_retest, may_be_later = rows
    groups = [(one, at) for one in scored for at in _repeated(one.rows, who, by_judge, may_be_later)]
    if not groups:
        return []

    repeated = [one.rows[at] for one, at in groups if len(at) > 1]
    unread, times, values = _suspects(others, who, repeated), cells.get("rated_at"), cells["value"]

    def answers(one: Scored, at: Ints) -> Iterator[Answer]:
        for row, value in zip(one.rows[at].tolist(), one.value[at].tolist(), strict=True):
            # A number says nothing of intensities, and "not applicable" is NaN, which is unequal to itself.
            is_plain = not one.dimension.intensity
            score = repr(value) if is_plain else parse_score(values.text(row), one.dimension, fractional=False)
            more = {title: column.text(cells["row"].codes[row]) for title, column in unread.items()}
            time = times.text(row) if times else ""
            yield Answer(score, values.place(row), int(repeat[row]), bool(is_retest[row]), time, more)

    by_people = sum(int((~by_judge[one.rows]).sum()) for one in scored)
    repeats = Repeats(scores=by_people - sum(len(at) for _, at in groups))
    for one, at in groups:
        repeats.observe(list(answers(one, at)))
    if suspicion := repeats.suspicion():
        file = values.place(int(repeated[0][0])).file
        raise Refusal(
            f"{file}: {suspicion} If it says what was rated, {IF_NO_RETESTS}. If people did rate twice, give "
            "it as --repeat-column if it numbers their ratings, or else as --ignore-column."
        )
    for one, at in groups:
        stored[one.rows[at]] = repeats.numbers(list(answers(one, at)))
    return list(repeats.remarks())


def _repeated(rows: Ints, who: Pairing, by_judge: Mask, may_be_later: Mask) -> list[Ints]:
    """Returns the places in `rows` of each person's scores on an item, unless that is just one first rating."""
    at = np.flatnonzero(~by_judge[rows])
    at = at[np.argsort(who(rows[at]), kind="stable")]
    starts = np.flatnonzero(np.diff(who(rows[at]), prepend=-1))
    sizes = np.diff(starts, append=len(at))
    chosen = (sizes > 1) | may_be_later[rows[at[starts]]]
    return [at[start : start + size] for start, size in zip(starts[chosen], sizes[chosen], strict=True)]


def _suspects(others: OtherColumns, who: Pairing, repeated: list[Ints]) -> dict[str, Cells]:
    """Returns the columns that were not read, or those that were read as scores and might only count the repeats."""
    if not (repeated and others.are_scores):
        return others.read() if repeated else {}
    are_enough = len(np.unique(who(np.array([rows[0] for rows in repeated])))) >= _LEAST_TO_DOUBT_SCORES
    most = max(map(len, repeated)) if are_enough else 0
    columns = others.read().items()
    return {title: cells for title, cells in columns if folded(title) == "turn" or 1 < len(cells.used()) <= most}


def without_raters(dataset: Dataset, unwanted: Ints) -> Dataset:
    """Drops raters who have no answer in the dataset."""
    if not len(unwanted):
        return dataset
    kept = ~np.isin(np.arange(len(dataset.raters)), unwanted)
    number = np.cumsum(kept) - 1
    columns, retests = (
        {key: replace(column, rater=number[column.rater]) for key, column in by_key.items()}
        for by_key in (dataset.columns, dataset.retests)
    )
    raters = [rater for rater, is_kept in zip(dataset.raters, kept, strict=True) if is_kept]
    probabilities = {key: replace(given, rater=number[given.rater]) for key, given in dataset.probabilities.items()}
    return replace(dataset, raters=raters, columns=columns, retests=retests, probabilities=probabilities)
