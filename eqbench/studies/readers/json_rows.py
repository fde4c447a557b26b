"""Rows from JSON: one object a line, or one array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from eqbench.errors import Refusal
from eqbench.studies.readers.records import Place, Row
from eqbench.studies.text import folded, quoted

_SPACE = re.compile(r"\s*")


def with_folded_names(fields: dict[str, Any]) -> dict[str, Any]:
    return _without_conflicts((folded(name), value) for name, value in fields.items())


def _without_conflicts(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise Refusal(f"the field {quoted(name)} occurs twice, with different values.")
        fields[name] = value
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_conflicts)


def json_rows(file: str, lines: Iterator[str]) -> Iterator[Row]:
    """With the field names as they are written."""
    for number, line in enumerate(lines, start=1):
        text = line.strip()
        if text.startswith("[") or (text.startswith("{") and not text.endswith("}") and _goes_on(text)):
            yield from _rows_in(line + "".join(lines), Place(file, number))
        elif text:
            yield from _rows_in(text, Place(file, number))


def _goes_on(line: str) -> bool:
    """Whether the line opens an object that is laid out over several, as opposed to being cut short."""
    return line.endswith(("{", "[", ","))


def _rows_in(text: str, start: Place) -> Iterator[Row]:
    """Decodes one element at a time, which is the only way to know the line that each is on."""
    position, line = 0, start.line

    def next_character(after: int) -> str:
        nonlocal position, line
        end = match.end() if (match := _SPACE.match(text, after)) else after
        position, line = end, line + text.count("\n", position, end)
        return text[position : position + 1]

    def row() -> tuple[Row, int]:
        place = Place(start.file, line)
        try:
            value, end = _DECODER.raw_decode(text, position)
            if not isinstance(value, dict):
                raise Refusal(f"expected a JSON object, and found {quoted(value)}.")
            return Row(place, value), end
        except json.JSONDecodeError as error:
            cause = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
            raise Place(start.file, start.line + error.lineno - 1).refusal(cause) from error
        except RecursionError as error:
            raise place.refusal("the JSON is nested too deeply.") from error
        except (Refusal, ValueError) as error:
            raise place.refusal(str(error)) from error

    end = 0
    while character := next_character(end):
        if character != "[":
            found, end = row()
            yield found
            continue
        character = next_character(position + 1)
        while character != "]":
            found, end = row()
            yield found
            if (character := next_character(end)) == ",":
                character = next_character(position + 1)
            elif character != "]":
                raise Place(start.file, line).refusal("not valid JSON: expected a comma or the closing ].")
        end = position + 1
