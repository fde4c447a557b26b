"""Item details, as in items.csv. Transcripts carry the same fields beside their messages."""

import json

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.readers.columns import refuse_summary_row
from eqbench.studies.readers.records import ItemRecord, Row
from eqbench.studies.text import identifier, language_tag, quoted, storable
from eqbench.studies.transcripts.messages import Message
from eqbench.studies.units.keys import conversation_key

DESCRIPTIONS = ("model", "scenario", "language", "category", "reply_words", "dimensions")
# Fields that a conversation with no item or id may be known by.
OTHER_IDS = ("_id", "item_id", "conversation_id", "conv_id", "dialogue_id", "dialog_id", "uid", "uuid")
OWN_FIELDS = {
    "item",
    "id",
    "model",
    "scenario",
    "scenario_id",
    "language",
    "simulated",
    "dimensions",
    "messages",
    "conversations",
}


def recognises(row: Row) -> bool:
    return "item" in row.fields and any(field in row.fields for field in DESCRIPTIONS)


def read(row: Row) -> ItemRecord:
    item = row.required_name("item")
    # A row of totals has only numbers.
    if not row.name("model", "scenario", "language", "category", "dimensions"):
        refuse_summary_row(item)
    return describe(row, [])


def details_in(row: Row) -> dict[str, str]:
    return {
        storable(field, "a field's name"): storable(_as_text(value), f"the field {quoted(field)}")
        for field, value in row.fields.items()
        if field not in OWN_FIELDS and value not in (None, "")
    }


def content_key(messages: list[Message], model: str, scenario: str) -> str:
    """Returns the key of a conversation that has no id, so that loading its file again finds the same item."""
    return f"t-{content_hash([messages, model, scenario])[:16]}"


def describe(row: Row, messages: list[Message]) -> ItemRecord:
    model, scenario, iteration = row.name("model"), row.name("scenario", "scenario_id"), row.name("iteration_index")
    # As in EQ-Bench, whose verdicts name a conversation by these three.
    natural_key = conversation_key(scenario, model, iteration) if model and scenario and iteration else ""
    key = row.name("item", "id") or natural_key
    return ItemRecord(
        place=row.place,
        key=key or content_key(messages, model, scenario),
        messages=messages,
        model=model,
        scenario=scenario,
        language=language_tag(row.name("language")),
        simulated=row.flag("simulated"),
        details=details_in(row),
        dimensions=row.names("dimensions"),
        own_id="" if key else _own_id(row),
    )


def _own_id(row: Row) -> str:
    given = next((row.fields[name] for name in OTHER_IDS if row.fields.get(name) not in (None, "")), None)
    try:
        # MongoDB exports an id as {"$oid": ...}.
        return identifier(given.get("$oid") if isinstance(given, dict) else given, "the id")
    except Refusal:
        return ""


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
