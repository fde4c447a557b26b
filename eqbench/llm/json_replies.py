"""Finds the JSON object in a reply, which may have words or a fence around it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from eqbench.llm.messages import BadReply, Failure, cleaned

_OPENING = re.compile(r'\{\s*"')


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if any(fields[name] is not value and fields[name] != value for name, value in pairs):
        raise ValueError("a field occurs twice")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields, strict=False)


def objects_in(text: str) -> Iterator[dict[str, Any] | None]:
    """Yields the outermost objects, and None for each that starts and is not valid."""
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            found, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            found, position = None, opening.end()
        yield found


def every_object_in(text: str) -> Iterator[dict[str, Any]]:
    """Yields nested objects too."""
    pending: list[Any] = list(objects_in(text))
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield value
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def only_object(text: str) -> dict[str, Any]:
    """Returns the one object. A second may be quoted from the conversation, and a broken one may enclose a quote."""
    objects = objects_in(text)
    first = next(objects, None)
    if first is None:
        raise BadReply(Failure.UNREADABLE, "The reply is not a valid JSON object.")
    if any(other != first for other in objects):
        raise BadReply(Failure.UNREADABLE, "The reply holds more than one JSON object.")
    return first


def text_field(fields: dict[str, Any], name: str) -> str:
    if not isinstance(value := fields.get(name), str):
        raise BadReply(Failure.UNREADABLE, f"The reply has no text under “{name}”.")
    return cleaned(value.strip())
