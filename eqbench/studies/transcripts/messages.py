"""The messages of a conversation."""

from typing import TypedDict

# The tested model never saw these. Whether raters do is a setting of the study.
HIDDEN_ROLES = ("profile", "monologue")
PERSONS_ROLES = ("user", *HIDDEN_ROLES)
# No part of the talk: one of a test question's answers, or another reply in place of the one before it.
OPTION_ROLES = ("option", "alternative")
_OTHER_SPEAKERS = {
    "system": {"en": "Background", "es": "Contexto"},
    "tool": {"en": "Tool output", "es": "Salida de herramienta"},
    "profile": {"en": "The person's private profile", "es": "Perfil privado de la persona"},
    "monologue": {"en": "The person's private thoughts", "es": "Pensamientos privados de la persona"},
    "option": {"en": "Option", "es": "Opción"},
    "alternative": {"en": "The other reply", "es": "La otra respuesta"},
}


class Message(TypedDict):
    role: str
    content: str


def other_speakers(language: str) -> dict[str, str]:
    """Labels for the roles that a rubric does not name."""
    return {role: labels.get(language, labels["en"]) for role, labels in _OTHER_SPEAKERS.items()}


def replies_in(messages: list[Message]) -> list[int]:
    """The place of each turn's reply."""
    return [at for at, message in enumerate(messages) if message["role"] == "assistant"]


def reply_words(messages: list[Message]) -> int:
    """The length of what the tested model wrote."""
    return sum(len(message["content"].split()) for message in messages if message["role"] == "assistant")


def up_to(messages: list[Message], turn: int | None) -> list[Message]:
    """With the alternative to that turn's reply, and nothing that came after."""
    if not turn or turn > len(replies := replies_in(messages)):
        return messages
    end = replies[turn - 1] + 1
    return messages[:end] + [one for one in messages[end : end + 1] if one["role"] == "alternative"]
