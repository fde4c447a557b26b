"""Transcripts as OpenAI-style messages, which our own transcripts.jsonl extends with an id and a model."""

import json
from collections.abc import Callable
from typing import Any

from eqbench import limits
from eqbench.errors import Refusal
from eqbench.studies.readers.formats.json_rows import with_folded_names
from eqbench.studies.readers.layouts import items
from eqbench.studies.readers.records import ItemRecord, Row
from eqbench.studies.text import quoted, storable
from eqbench.studies.transcripts.messages import HIDDEN_ROLES, OPTION_ROLES, Message

_SPELLINGS = {
    "user": ("user", "human", "person", "client"),
    "assistant": ("assistant", "gpt", "chatgpt", "bing", "bard", "model", "ai", "bot", "chatbot", "function_call"),
    "system": ("system", "developer"),
    "tool": ("tool", "function", "observation"),
    **{role: (role,) for role in (*HIDDEN_ROLES, *OPTION_ROLES)},
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}


def recognises(row: Row) -> bool:
    return "messages" in row.fields


def read(row: Row) -> ItemRecord:
    return items.describe(row, messages_of(row))


def messages_of(row: Row) -> list[Message]:
    return messages_in(row, "messages", "role", _content)


def messages_in(row: Row, field: str, role_field: str, content: Callable[[dict[str, Any]], object]) -> list[Message]:
    entries = row.listed(field)
    if not isinstance(entries, list):
        raise Refusal(f"{field} must be a list, not {quoted(entries)}.")
    if len(entries) > limits.MESSAGES:
        raise Refusal(f"the conversation has {len(entries):,} messages, and the limit is {limits.MESSAGES:,}.")
    messages: list[Message] = []
    for number, given in enumerate(entries, start=1):
        entry = with_folded_names(given) if isinstance(given, dict) else {}
        if role_field not in entry:
            raise Refusal(f'message {number} must be an object with "{role_field}", not {quoted(given)}.')
        role, text = _ROLES.get(str(entry[role_field]).strip().lower()), content(entry)
        if role is None:
            roles = ", ".join(_SPELLINGS)
            raise Refusal(f"message {number} has the role {quoted(entry[role_field])}; use one of {roles}.")
        if not isinstance(text, str):
            raise Refusal(f"message {number} has no text: {quoted(entry)}.")
        if len(text) > limits.MESSAGE_CHARACTERS:
            raise Refusal(
                f"message {number} has {len(text):,} characters, and the limit is {limits.MESSAGE_CHARACTERS:,}."
            )
        messages.append({"role": role, "content": storable(text, f"message {number}")})
    if not any(message["content"].strip() for message in messages):
        raise Refusal("the conversation is empty.")
    if (size := sum(len(message["content"]) for message in messages)) > limits.CONVERSATION_CHARACTERS:
        raise Refusal(f"the conversation has {size:,} characters, and the limit is {limits.CONVERSATION_CHARACTERS:,}.")
    return messages


def _content(entry: dict[str, Any]) -> object:
    content = entry.get("content")
    if content is None:
        content = entry.get("refusal")
    if isinstance(content, list):
        content = "\n\n".join(_part(part) for part in content if not _is_reasoning(part))
    if calls := entry.get("tool_calls") or entry.get("function_call"):
        return f"{content or ''}\n\n[tool call: {json.dumps(calls, ensure_ascii=False)}]".lstrip()
    return content


def _is_reasoning(part: object) -> bool:
    """Tells whether this is the model's reasoning, which the person never saw."""
    return isinstance(part, dict) and part.get("type") in ("reasoning", "thinking")


def _part(part: object) -> str:
    if not isinstance(part, dict):
        return str(part)
    text = part.get("text", part.get("refusal"))
    return text if isinstance(text, str) else f"[{part.get('type', 'attachment')} not shown]"
