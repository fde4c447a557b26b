"""Rows from JSON: one object a line, or one array of objects."""

import gc
import json
import re
from collections.abc import Iterator
from typing import Any

from eqbench.errors import Refusal
from eqbench.limits import NESTING, OBJECT_CHARACTERS, OBJECT_VALUES, TITLE_CHARACTERS
from eqbench.studies.readers.formats.table import check_titles
from eqbench.studies.readers.records import Place, Row
from eqbench.studies.text import column_name, quoted

_NOT_SPACE = re.compile(r"\S")
_A_PLAIN_MESSAGE = {"role", "content"}
_BLOCK = 2**20
# A text that is cut inside -Infinity or an escaped pair of surrogates fails this far before its end.
_LONGEST_TOKEN = 16
_TOO_DEEP = f"the JSON is nested too deeply; the limit is {NESTING} levels."


def with_folded_names(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.keys() == _A_PLAIN_MESSAGE:
        return fields
    named = dict(zip(map(column_name, fields), fields.values(), strict=True))
    return (
        named
        if len(named) == len(fields)
        else _without_conflicts([(column_name(name), value) for name, value in fields.items()])
    )


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) == len(pairs):
        return fields
    for name, value in pairs:
        if fields[name] is not value and fields[name] != value:
            raise Refusal(f"the field {quoted(name)} occurs twice, with different values.")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_conflicts)


def json_rows(file: str, pieces: Iterator[str]) -> Iterator[Row]:
    """Yields each object with its field names as written. Only one is in memory at a time, even in an array."""
    stream = _Stream(file, pieces)
    while character := stream.peek():
        if character != "[":
            yield stream.row(may_be_a_line=True)
            continue
        character = stream.peek(after=1)
        while character != "]":
            yield stream.row()
            if (character := stream.peek()) == ",":
                character = stream.peek(after=1)
            elif character != "]":
                raise stream.place.refusal("not valid JSON: expected a comma or the closing ].")
        stream.peek(after=1)


class _Stream:
    def __init__(self, file: str, pieces: Iterator[str]) -> None:
        self._file, self._pieces = file, pieces
        # `_column` is that of the text's first character.
        self._text, self._position, self._line, self._column = "", 0, 1, 1

    @property
    def place(self) -> Place:
        return Place(self._file, self._line)

    def peek(self, after: int = 0) -> str:
        """Returns the next character that is not white space, or nothing at the end."""
        self._position += after
        while True:
            found = _NOT_SPACE.search(self._text, self._position)
            self._move_to(found.start() if found else len(self._text))
            if found or not self._read_more():
                return found[0] if found else ""

    def row(self, *, may_be_a_line: bool = False) -> Row:
        place = self.place
        try:
            value, end = self._decoded()
        except json.JSONDecodeError as error:
            raise self._invalid(error, may_be_a_line) from error
        except RecursionError as error:
            raise place.refusal(_TOO_DEEP) from error
        except (Refusal, ValueError) as error:
            raise place.refusal(str(error)) from error
        if _is_too_deep(value):
            raise place.refusal(_TOO_DEEP)
        if not isinstance(value, dict):
            raise place.refusal(f"expected a JSON object, and found {quoted(value)}.")
        if end - self._position > TITLE_CHARACTERS:
            check_titles(place, value)
        self._move_to(end)
        return Row(place, value)

    def _decoded(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = error.pos > len(self._text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if may_go_on and len(self._text) - self._position > OBJECT_CHARACTERS:
                    raise Refusal(f"this JSON object is over the limit of {OBJECT_CHARACTERS:,} characters.") from None
                if not (may_go_on and self._read_more()):
                    raise
                # Each costs tens of bytes once it is decoded, and can be written in one.
                if sum(map(self._text.count, "[{,")) > OBJECT_VALUES:
                    raise Refusal(f"this JSON object is over the limit of {OBJECT_VALUES:,} values.") from None

    def _invalid(self, error: json.JSONDecodeError, may_be_a_line: bool) -> Refusal:
        start, text, at = self._text.rfind("\n", 0, error.pos), self._text, self._position
        lines, column = text.count("\n", at, error.pos), error.pos - start + (start < 0) * (self._column - 1)
        if lines and may_be_a_line and not text[at : text.index("\n", at)].rstrip().endswith(("{", "[", ",")):
            return self.place.refusal("not valid JSON: the line ends before its object does.")
        return Place(self._file, self._line + lines).refusal(
            f"not valid JSON: {error.msg.removesuffix(' at')} at column {column}."
        )

    def _move_to(self, position: int) -> None:
        # Finding is ten times as quick as counting, and an object is most often on one line.
        if (first := self._text.find("\n", self._position, position)) >= 0:
            self._line += self._text.count("\n", first, position)
        self._position = position

    def _read_more(self) -> bool:
        """Doubles the text that is held, so that a large object is decoded only a few times."""
        left, more, size = len(self._text) - self._position, [], 0
        for piece in self._pieces:
            more.append(piece)
            if (size := size + len(piece)) > max(_BLOCK, min(left, OBJECT_CHARACTERS - left)):
                break
        if size:
            line_start = self._text.rfind("\n", 0, self._position)
            self._column = self._position - line_start + (line_start < 0) * (self._column - 1)
            self._text, self._position = "".join([self._text[self._position :], *more]), 0
        return bool(size)


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(NESTING):
        # This returns what the lists and dictionaries hold, several times as fast as a loop over them.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(part, dict | list) for part in level)
