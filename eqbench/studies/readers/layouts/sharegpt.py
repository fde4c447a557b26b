"""Transcripts in the ShareGPT layout."""

from eqbench.studies.readers.layouts import chat, items
from eqbench.studies.readers.records import ItemRecord, Row


def recognises(row: Row) -> bool:
    return "conversations" in row.fields


def read(row: Row) -> ItemRecord:
    return items.describe(row, chat.messages_in(row, "conversations", "from", lambda entry: entry.get("value")))
