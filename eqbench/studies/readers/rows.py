"""Tells from a row's fields what it holds, and makes records of all but ratings."""

from collections.abc import Collection, Iterable, Iterator

from eqbench.errors import Refusal
from eqbench.studies.readers import shapes, tools
from eqbench.studies.readers.conversations import Conversations
from eqbench.studies.readers.formats.json_rows import with_folded_names
from eqbench.studies.readers.layouts import chat, items, multiple_choice, pairs, ratings, sheets
from eqbench.studies.readers.options import ITEM_ROLES, ReadOptions
from eqbench.studies.readers.reading import DETAIL, Reading
from eqbench.studies.readers.records import Place, Record, Row
from eqbench.studies.readers.values import is_blank, parse_number
from eqbench.studies.text import column_name, folded, listed

# The columns that a table's header is known by, where it has no items.
OTHER_HEADERS = (
    "question",
    "messages",
    *sheets.SPEAKERS,
    *sheets.PROMPTS,
    "conversations",
    "conversation",
    *sheets.LIKELY_PROMPTS,
)
OTHER_SPEAKERS = (
    "If a row is one message, give --speaker-column and --text-column. "
    "If each speaker of a conversation has a column, give --speaker as TITLE=user and TITLE=assistant."
)
# The names that a sheet of messages is read by, ahead of any other.
_NAMES = {"speaker": "role", "text": "content"}
_NO_VOTES = "It was read as a list of pairs. To read it as votes instead, give --value-column as winner."
_DETAILS = {"item", "simulated", *items.DESCRIPTIONS}


class UnknownLayout(Refusal):
    def __init__(self, place: Place, fields: Iterable[str]) -> None:
        super().__init__(
            f"{place}: the fields here ({listed(fields)}) fit no known layout. A transcript has messages or "
            f"conversations; a rating has {', '.join(ratings.COLUMNS)}; item details have item and one of "
            f"{', '.join(items.DESCRIPTIONS)}; a test's question has question and options. If a column identifies what "
            f"was rated, name it with --item-column. {OTHER_SPEAKERS}"
        )


def are_only_details(titles: Iterable[str]) -> bool:
    return set(map(column_name, titles)) <= _DETAILS


class RowReader:
    """Reads one file's or sheet's rows. With `wants_ratings`, what may be ratings or item details is ratings."""

    def __init__(self, options: ReadOptions, reading: Reading, *, is_json: bool, wants_ratings: bool) -> None:
        self._options, self._reading, self._is_json, self._wants_ratings = options, reading, is_json, wants_ratings
        self._ignored = set(map(column_name, options.ignored_columns))
        self._item = column_name(options.columns.get("item", "item"))
        self._renamed = {
            column_name(title): _NAMES.get(role, role) for role, title in options.columns.items() if role in ITEM_ROLES
        }
        self._conversations, self._number = Conversations(options, reading, wants_ratings=wants_ratings), 0
        # Rows with the same fields hold the same thing.
        self._is_rating: dict[tuple[str, ...], bool] = {}
        self._noted: set[tuple[str, ...]] = set()

    def is_rating(self, row: Row) -> bool:
        if (fields := tuple(row.fields)) not in self._is_rating:
            self._is_rating[fields] = not self._tool_of(row) and self._holds_scores(self._named(row))
        return self._is_rating[fields]

    def read(self, row: Row) -> Iterator[Record]:
        self._number += 1
        try:
            if tool := self._tool_of(row):
                yield from self._conversations.from_tool(tool, row)
                return
            self._note_columns(row, named := self._named(row))
            if self._conversations.recognises(named):
                yield from self._conversations.add(named)
            else:
                yield _record(named, self._number)
        except Refusal as refusal:
            if str(refusal).startswith(f"{row.place.file}, "):
                raise
            raise row.place.refusal(str(refusal)) from refusal

    def finish(self) -> Iterator[Record]:
        return self._conversations.finish()

    def _tool_of(self, row: Row) -> tools.Tool | None:
        return tools.reader_for(row) if self._is_json else None

    def _named(self, row: Row) -> Row:
        """Returns the row with its names folded, the item's column as "item", and no column that is to be ignored."""
        try:
            fields = {**with_folded_names(row.fields)}
        except Refusal as refusal:
            raise row.place.refusal(str(refusal)) from refusal
        for name in self._ignored:
            fields.pop(name, None)
        if self._renamed:
            fields |= {ours: fields.pop(theirs) for theirs, ours in self._renamed.items() if theirs in fields}
        if self._item in fields:
            fields["item"] = fields.pop(self._item)
            if "item" in self._options.columns and self._conversations.sheet_layout(Row(row.place, fields)):
                fields = {name: value for name, value in fields.items() if name == "item" or name not in sheets.IDS}
        return Row(row.place, fields)

    def _holds_scores(self, row: Row) -> bool:
        options, names = self._options, row.fields.keys()
        if shapes.recognises(names):
            return True
        said = {
            column_name(options.columns[role]) for role in ("rater", "dimension", "value") if role in options.columns
        }
        # A conversation may well have one such name, as it has "model" where that column of the ratings is the rater.
        is_rated = ratings.recognises(row) or (bool(said) and said <= names)
        if chat.recognises(row):
            return is_rated and self._wants_ratings
        if options.known_answers and not is_rated:
            return False
        if names <= _DETAILS and items.recognises(row) and not self._wants_ratings:
            return False
        if is_rated or not names.isdisjoint(map(folded, [*(options.judges or ()), *options.usual_judges])):
            return True
        if self._conversations.recognises(row) or multiple_choice.recognises(row):
            return False
        if pairs.recognises(row) or items.recognises(row):
            has_raters = _are_scores(row, names - _DETAILS - {*pairs.FIELDS}) or any(self._is_rating.values())
            return self._wants_ratings or (options.judges is not None and has_raters)
        # Among records, a row of no known layout is a fault, and not the start of a table.
        return not self._is_rating or any(self._is_rating.values())

    def _note_columns(self, row: Row, named: Row) -> None:
        if (titles := tuple(row.fields)) in self._noted:
            return
        self._noted.add(titles)
        if pairs.recognises(named) and "winner" in named.fields and _NO_VOTES not in self._reading.warnings:
            self._reading.warnings.append(_NO_VOTES)
        own = {name: name for name in self._conversations.answer_columns} | self._conversations.explain(named)
        names = self._renamed | {self._item: "item"}
        # A column loses its usual meaning where the user gives that to another.
        names = {names[name]: "" for name in map(column_name, titles) if name in names} | names
        for title in titles:
            name = names.get(column_name(title), column_name(title))
            self._reading.columns.setdefault(
                title, own.get(name, _role_of(name, named)) if name in named.fields else ""
            )


def _role_of(name: str, row: Row) -> str:
    """Says what a field of a conversation, a pair, a question or an item's details is read as."""
    if multiple_choice.recognises(row):
        return name if multiple_choice.reads(name) else ""
    if pairs.recognises(row) and not chat.recognises(row):
        return name if name in pairs.FIELDS else ""
    is_id = name in items.OTHER_IDS and row.fields.keys().isdisjoint(("item", "id"))
    return name if is_id or name in (*items.OWN_FIELDS, *items.DESCRIPTIONS) else DETAIL


def _are_scores(row: Row, columns: Collection[str]) -> bool:
    cells = [row.fields[column] for column in columns if not is_blank(row.fields[column])]
    return len(columns) > 1 and bool(cells) and all(parse_number(cell) is not None for cell in cells)


def _record(row: Row, number: int) -> Record:
    if multiple_choice.recognises(row) and not ratings.recognises(row):
        return multiple_choice.read(row, number)
    for reader in (pairs, items):
        if reader.recognises(row):
            record: Record = reader.read(row)
            return record
    raise UnknownLayout(row.place, row.fields)
