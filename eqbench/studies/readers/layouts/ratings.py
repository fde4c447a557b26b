"""A table of ratings as records, a row at a time, so that a file of any size takes little memory."""

from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from eqbench.errors import Refusal
from eqbench.studies.readers.columns import RatingsTable, kind_in, refuse_summary_row
from eqbench.studies.readers.formats.table import cell_text
from eqbench.studies.readers.layouts.pairs import ComparedConversations
from eqbench.studies.readers.layouts.rated_items import RatedItems
from eqbench.studies.readers.probabilities import has_probabilities
from eqbench.studies.readers.records import Place, Record, Row, ScoreRecord
from eqbench.studies.readers.sizes import bounded_comment
from eqbench.studies.readers.values import parse_repeat, parse_turn
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import folded, identifier, required_identifier, storable

COLUMNS = ("item", "rater", "kind", "dimension", "value")
OWN, RETEST = "own", "retest"
OTHER_PURPOSES = ("extra", "practice", "check", "adjudication")
OTHER_DIMENSIONS = "cells of other dimensions"
_MOST_JOINED, _MOST_REMEMBERED = 200, 4096
# What a row says of its rater and their way of rating. A table has few different combinations.
_OF_THE_RATER = ("purpose", "rater", "kind", "repeat", "group", "simulated", "sides_swapped", "turn")
_Rows = list[tuple[int, list[str]]]
# A score's line, dimension and value.
_Cell = tuple[int, str, str | None]


def recognises(row: Row) -> bool:
    return "rater" in row.fields or "dimension" in row.fields


def is_asked_for(record: ScoreRecord, rubric: Rubric) -> bool:
    """A benchmark's file holds more than any one rubric asks. A table's scores must all fit."""
    if not record.unit:
        return True
    dimension = next((one for one in rubric.stored_dimensions if folded(one.key) == folded(record.dimension)), None)
    fits = dimension is not None and rubric.unit_of(dimension).name == record.unit
    return fits and (rubric.design_type.has_participants or not record.is_own)


def records_in(found: RatingsTable, *, joined: bool = False) -> Iterator[Record]:
    """Yields the scores, and then what the rows say about their items. For `joined`, see `read_files`."""
    titles, reading, rated = found.table.titles, found.reading, RatedItems(found)
    compared, scores = ComparedConversations.of(found), _Scores(found, rated, joined)
    for rows in _alike(found) if joined and not found.spread else ([row] for row in found.table.rows):
        line, cells = rows[0]
        fields = {role: cell_text(cells[index]) for role, index in found.column_of.items()}
        row = Row(Place(found.table.place.file, line), fields)
        if records := scores.records(row, rows):
            yield from records
            row.place = records[0].place
            rated.note(records[0].item, row, records[0].kind)
            if compared:
                yield from compared.records_in(records[0].item, row, cells)
    reading.columns |= {titles[index]: "" for index in found.probabilities if not scores.has_probabilities}
    reading.count_ratings(scores.count, len(scores.items), len(set(map(folded, scores.dimensions.values()))))
    yield from rated.records()


def _alike(found: RatingsTable) -> Iterator[_Rows]:
    """Gathers the rows that follow each other, and differ only in their dimension and value."""
    differing = found.column_of.get("dimension"), found.column_of.get("value")
    shared_in = itemgetter(*(index for index in range(len(found.table.titles)) if index not in differing))
    rows, shared = _Rows(), None
    try:
        for row in found.table.rows:
            if (its_own := shared_in(row[1])) != shared or len(rows) == _MOST_JOINED:
                if rows:
                    yield rows
                rows, shared = [], its_own
            rows.append(row)
    except Refusal:
        # A fault in the rows before is named first.
        yield from filter(None, [rows])
        raise
    yield from filter(None, [rows])


class _Rater(NamedTuple):
    name: str
    kind: str
    repeat: int
    group: str
    simulated: bool
    sides_swapped: bool
    turn: int | None
    purpose: str


class _Scores:
    """Makes records of a table's scores, and counts them."""

    def __init__(self, found: RatingsTable, rated: RatedItems, joined: bool) -> None:
        self._found, self._joined, self._titles = found, joined, found.table.titles
        # Any of these may be what tells a person's repeated rows apart.
        self._unread = [*rated.columns.values(), *(() if found.spread else (*found.others, *found.probabilities))]
        self._chosen = set(map(folded, found.options.dimensions))
        self._rater = lru_cache(maxsize=_MOST_REMEMBERED)(self._read_rater)
        self.count, self.items, self.has_probabilities = 0, set[str](), False
        # The checked name for each spelling.
        self.dimensions: dict[str, str] = {}

    def records(self, row: Row, rows: _Rows) -> list[ScoreRecord]:
        """`row` is the first of the `rows`, by role."""
        found, titles, cells = self._found, self._titles, rows[0][1]
        unread = {titles[at]: cell_text(cells[at]) for at in self._unread} if self._unread else {}
        probabilities = {titles[at]: cell_text(cells[at]) for at in found.probabilities} if found.probabilities else {}
        try:
            records = [self._record(row, *each, unread, probabilities) for each in self._by_rater(row, rows)]
        except Refusal as refusal:
            if str(refusal).startswith(f"{row.place.file}, "):
                raise
            raise row.place.refusal(str(refusal)) from refusal
        if probabilities and not self.has_probabilities:
            self.has_probabilities = has_probabilities(probabilities)
        return records

    def _by_rater(self, row: Row, rows: _Rows) -> Iterator[tuple[dict[str, str], list[_Cell]]]:
        """Yields the fields and the scores of each record."""
        found, fields, scores = self._found, row.fields, self._cells(row, rows)
        if found.spread:
            refuse_summary_row(fields["item"])
        raters = [self._titles[at] for at in found.others] if found.spread == "rater" else None
        if self._chosen:
            chosen = [cell for cell in scores if folded(cell[1]) in self._chosen]
            if len(chosen) < len(scores):
                found.reading.left_out[OTHER_DIMENSIONS] += len(scores) - len(chosen)
            scores = chosen
        if raters or not self._joined:
            for at, cell in enumerate(scores):
                yield fields | {"rater": raters[at]} if raters else fields, [cell]
        elif scores:
            yield fields, scores

    def _cells(self, row: Row, rows: _Rows) -> list[_Cell]:
        found, (line, cells) = self._found, rows[0]
        if found.spread == "dimension":
            return [(line, self._titles[at], cell_text(cells[at])) for at in found.others]
        dimension, value = found.column_of.get("dimension"), found.column_of.get("value")
        name = found.sole_dimension if dimension is None else row.fields["dimension"]
        if found.spread:
            return [(line, name, cell_text(cells[at])) for at in found.others]
        return [
            (
                line,
                name if dimension is None else cell_text(cells[dimension]),
                None if value is None else cell_text(cells[value]),
            )
            for line, cells in rows
        ]

    def _record(
        self,
        row: Row,
        fields: dict[str, str],
        scores: list[_Cell],
        unread: dict[str, str],
        probabilities: dict[str, str],
    ) -> ScoreRecord:
        item = required_identifier(fields.get("item"), "the item")
        rater, names, place = self._rater(*map(fields.get, _OF_THE_RATER)), self.dimensions, row.place
        (line, dimension, value), *more = [
            (line, names.get(name) or self._dimension(name, Place(place.file, line)), value)
            for line, name, value in scores
        ]
        if comment := fields.get("comment", ""):
            storable(bounded_comment(comment, is_judge=rater.kind == "judge"), "the comment")
        self.count += sum(map(self._found.is_score, map(itemgetter(2), scores)))
        self.items.add(item)
        return ScoreRecord(
            place if line == place.line else Place(place.file, line),
            item,
            rater.name,
            rater.kind,
            dimension,
            value,
            repeat=rater.repeat,
            group=rater.group,
            comment=comment,
            simulated=rater.simulated,
            sides_swapped=rater.sides_swapped,
            turn=rater.turn,
            is_own=rater.purpose == OWN,
            is_retest=rater.purpose == RETEST,
            rated_at=fields.get("rated_at", ""),
            unread=unread,
            probabilities=probabilities,
            more=more or (),
        )

    def _dimension(self, text: str, place: Place) -> str:
        try:
            return self.dimensions.setdefault(text, required_identifier(text, "the dimension"))
        except Refusal as refusal:
            raise place.refusal(str(refusal)) from refusal

    def _read_rater(self, *cells: str | None) -> _Rater:
        found, row = self._found, Row(self._found.table.place, dict(zip(_OF_THE_RATER, cells, strict=True)))
        if (purpose := (row.fields["purpose"] or "").casefold()) in OTHER_PURPOSES:
            raise Refusal(
                f"the purpose is {purpose}, and only regular and surplus ratings can be loaded. Remove such rows."
            )
        name = row.required_name("rater")
        rater = _Rater(
            name=name,
            kind=kind_in(row.required_name("kind")) if found.has_kinds else found.kind_named(name),
            repeat=parse_repeat(row.name("repeat")),
            group=row.name("group"),
            simulated=row.flag("simulated"),
            sides_swapped=row.flag("sides_swapped"),
            turn=parse_turn(identifier(row.fields["turn"], "the turn")),
            purpose=purpose,
        )
        found.reading.raters.setdefault(name, rater.kind)
        return rater
