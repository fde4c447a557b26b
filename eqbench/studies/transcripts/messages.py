"""The messages of a conversation."""

from typing import TypedDict

from pydantic_core import to_json

from eqbench.phrases import phrases

# The tested model never saw these. Whether raters do is a setting of the study.
HIDDEN_ROLES = ("profile", "monologue")
PERSONS_ROLES = ("user", *HIDDEN_ROLES)
# Not part of the conversation: one of a test question's answers, or another reply in place of the one before it.
OPTION_ROLES = ("option", "alternative")
# What `str.split` takes for white space, in ASCII and beyond it.
_SPACE_OR_X = bytes(ord(" " if code < 128 and chr(code).isspace() else "x") for code in range(256))
_WIDE_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class Message(TypedDict):
    role: str
    content: str


def other_speakers(language: str) -> dict[str, str]:
    """Returns the labels of the roles that a rubric does not name."""
    return phrases(language, "speakers")


def replies_in(messages: list[Message]) -> list[int]:
    """Returns the index of each turn's reply."""
    return [index for index, message in enumerate(messages) if message["role"] == "assistant"]


def words_by_turn(messages: list[Message]) -> list[int]:
    """Counts the words of each of the tested model's replies."""
    return [len(message["content"].split()) for message in messages if message["role"] == "assistant"]


def reply_words(messages: list[Message]) -> int:
    """Returns the sum of `words_by_turn`, without making a string of each word."""
    text = " ".join([message["content"] for message in messages if message["role"] == "assistant"])
    if not text.isascii() and any(space in text for space in _WIDE_SPACES):
        return len(text.split())
    return f" {text}".encode(errors="replace").translate(_SPACE_OR_X).count(b" x")


def canonical_messages(messages: list[Message]) -> str:
    """Returns what `hashing.canonical` does, in under half the time."""
    is_ascii = all(message["content"].isascii() for message in messages)
    in_order = [{"content": message["content"], "role": message["role"]} for message in messages]
    return to_json(in_order, ensure_ascii=not is_ascii).decode().replace("\x7f", "\\u007f")


def up_to(messages: list[Message], turn: int | None) -> list[Message]:
    """Cuts the conversation after that turn's reply, and after its alternative if it has one."""
    if not turn or turn > len(replies := replies_in(messages)):
        return messages
    end = replies[turn - 1] + 1
    return messages[:end] + [message for message in messages[end : end + 1] if message["role"] == "alternative"]
