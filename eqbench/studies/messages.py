"""The messages of a conversation."""

from typing import TypedDict


class Message(TypedDict):
    role: str
    content: str


def reply_words(messages: list[Message]) -> int:
    """The length of what the tested model wrote."""
    return sum(len(message["content"].split()) for message in messages if message["role"] == "assistant")
