"""The messages of a conversation."""

from typing import TypedDict

from eqbench.phrases import phrases

# The tested model never saw these. Whether raters do is a setting of the study.
HIDDEN_ROLES = ("profile", "monologue")
PERSONS_ROLES = ("user", *HIDDEN_ROLES)
# Not part of the conversation: one of a test question's answers, or another reply in place of the one before it.
OPTION_ROLES = ("option", "alternative")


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
    return sum(words_by_turn(messages))


def up_to(messages: list[Message], turn: int | None) -> list[Message]:
    """Cuts the conversation after that turn's reply, and after its alternative if it has one."""
    if not turn or turn > len(replies := replies_in(messages)):
        return messages
    end = replies[turn - 1] + 1
    return messages[:end] + [message for message in messages[end : end + 1] if message["role"] == "alternative"]
