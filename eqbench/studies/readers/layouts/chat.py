"""Transcripts as lists of messages: in OpenAI's style, which transcripts.jsonl extends, or in ShareGPT's."""

import json
import re
from dataclasses import replace
from typing import Any

from eqbench import limits
from eqbench.errors import Refusal
from eqbench.studies.readers.formats.json_rows import with_folded_names
from eqbench.studies.readers.layouts import items
from eqbench.studies.readers.records import ItemRecord, Row
from eqbench.studies.readers.speakers import ROLES, Speakers
from eqbench.studies.text import is_storable, quoted, storable
from eqbench.studies.transcripts.messages import Message

_LISTS = ("messages", "conversations")
SPEAKER_FIELDS, TEXT_FIELDS = ("role", "author", "speaker", "from"), ("content", "text", "value")
_SENTENCE_ENDS = tuple(".!?\N{IDEOGRAPHIC FULL STOP}")
# One word with a digit or a joining sign in it, such as gpt-4o.
_MODEL_ID = re.compile(r"(?=.*[\d/_-])[\w./:-]+", re.ASCII)


class EmptyConversation(Refusal):
    """Among other conversations, it is only left out."""


def recognises(row: Row) -> bool:
    return not row.fields.keys().isdisjoint(_LISTS)


def read(row: Row, speakers: Speakers) -> ItemRecord:
    field = next(field for field in _LISTS if field in row.fields)
    record = items.describe(row, messages := messages_in(row, field, speakers))
    if messages[0]["role"] == "system" or not (prompt := system_prompt(row)):
        return record
    # The key stays that of the messages alone, so that a study which has them finds them again.
    return replace(
        record,
        messages=checked([Message(role="system", content=prompt), *messages]),
        details={name: value for name, value in record.details.items() if name != "system"},
        former_messages=messages,
    )


def system_prompt(row: Row) -> str:
    """Returns the field `system`, unless it may name the tested system, which raters must never see."""
    if not isinstance(system := row.fields.get("system"), str) or not system.strip():
        return ""
    is_sharegpts = "conversations" in row.fields and not _MODEL_ID.fullmatch(system.strip())
    return system if is_sharegpts or system.strip().endswith(_SENTENCE_ENDS) else ""


def messages_of(row: Row) -> list[Message]:
    """Returns the messages of a conversation whose format fixes the roles, so that none can be mapped."""
    messages = messages_in(row, "messages", speakers := Speakers(), where="")
    if not speakers.are_known:
        raise Refusal(f"{speakers.first_unknown}; use one of {', '.join(ROLES)}.")
    return messages


def messages_in(row: Row, field: str, speakers: Speakers, *, where: str | None = None) -> list[Message]:
    """An unknown speaker gets an empty role, so the caller must `check` the speakers."""
    given = row.listed(field)
    if not isinstance(entries := [] if given in (None, "") else given, list):
        raise Refusal(f"{field} must be a list, not {quoted(entries)}.")
    if len(entries) > limits.MESSAGES:
        raise Refusal(f"the conversation has {len(entries):,} messages, and the limit is {limits.MESSAGES:,}.")
    names, texts = _plainly_said(entries) or _all_said(entries, field)
    if not any(map(str.strip, texts)):
        raise EmptyConversation("the conversation is empty.")
    roles = speakers.roles(names, f"{row.place}: " if where is None else where)
    _check(texts)
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]


def checked(messages: list[Message]) -> list[Message]:
    _check([message["content"] for message in messages])
    return messages


def _check(texts: list[str]) -> None:
    whole = "".join(texts)
    # Usually the whole shows that no message has a fault.
    for number, text in enumerate(texts if len(whole) > limits.MESSAGE_CHARACTERS or not is_storable(whole) else (), 1):
        if (size := len(storable(text, f"message {number}"))) > limits.MESSAGE_CHARACTERS:
            raise Refusal(f"message {number} has {size:,} characters, and the limit is {limits.MESSAGE_CHARACTERS:,}.")
    if (size := len(whole)) > limits.CONVERSATION_CHARACTERS:
        raise Refusal(f"the conversation has {size:,} characters, and the limit is {limits.CONVERSATION_CHARACTERS:,}.")


def _plainly_said(entries: list[Any]) -> tuple[list[str], list[str]] | None:
    """Returns the speakers and the texts at once, if each message has those two under their usual names and no more."""
    if set(map(type, entries)) != {dict} or set(map(len, entries)) != {2}:
        return None
    speaker, text = ("from", "value") if "from" in entries[0] else ("role", "content")
    names, texts = [entry.get(speaker) for entry in entries], [entry.get(text) for entry in entries]
    return (names, texts) if set(map(type, names + texts)) == {str} and all(map(str.strip, names)) else None


def _all_said(entries: list[Any], field: str) -> tuple[list[str], list[str]]:
    said = [_said(entry, number, field) for number, entry in enumerate(entries, start=1)]
    return [name for name, _ in said], [text for _, text in said]


def _said(given: object, number: int, field: str) -> tuple[str, str]:
    """Returns a message's speaker and text."""
    entry = with_folded_names(given) if isinstance(given, dict) else {}
    usual = "from" if field == "conversations" else "role"
    if not (name := next((name for name in (usual, *SPEAKER_FIELDS) if name in entry), None)):
        raise Refusal(f'message {number} must be an object with "{usual}", not {quoted(given)}.')
    speaker, text = entry[name], entry["value"] if name == "from" and "value" in entry else _content(entry)
    if not isinstance(text, str):
        raise Refusal(f"message {number} has no text: {quoted(entry)}.")
    if not isinstance(speaker, str | int) or not str(speaker).strip():
        raise Refusal(f"message {number} names no speaker: {quoted(entry)}.")
    return str(speaker), text


def _content(entry: dict[str, Any]) -> object:
    content = next((entry[name] for name in TEXT_FIELDS if name in entry), None)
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
