"""The messages of a conversation."""

from typing import TypedDict

# The tested model never saw these. Whether raters do is a setting of the study.
HIDDEN_ROLES = ("profile", "monologue")
PERSONS_ROLES = ("user", *HIDDEN_ROLES)
_OTHER_SPEAKERS = {
    "en": ("Background", "Tool output", "The person's private profile", "The person's private thoughts"),
    "es": ("Contexto", "Salida de herramienta", "Perfil privado de la persona", "Pensamientos privados de la persona"),
}


class Message(TypedDict):
    role: str
    content: str


def other_speakers(language: str) -> dict[str, str]:
    """Labels for the roles that a rubric does not name."""
    return dict(
        zip(("system", "tool", *HIDDEN_ROLES), _OTHER_SPEAKERS.get(language, _OTHER_SPEAKERS["en"]), strict=True)
    )


def reply_words(messages: list[Message]) -> int:
    """The length of what the tested model wrote."""
    return sum(len(message["content"].split()) for message in messages if message["role"] == "assistant")
