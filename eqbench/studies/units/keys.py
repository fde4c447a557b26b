"""The ids of turns, and of conversations and pairs that come without one. Different files meet through them."""

import re

from eqbench.studies.hashing import content_hash
from eqbench.studies.text import MAX_NAME_LENGTH

MAX_TURN = 1000
_TURN = re.compile(r"(.+)@([1-9][0-9]{0,3})")


def _key(text: str, iteration: str) -> str:
    key = text if iteration in ("", "1") else f"{text}#{iteration}"
    return key if len(key) <= MAX_NAME_LENGTH else f"{key[: MAX_NAME_LENGTH - 17]}~{content_hash(key)[:16]}"


def conversation_key(scenario: str, model: str, iteration: str = "") -> str:
    return _key(f"{scenario}/{model}", iteration)


def pair_key(scenario: str, model_a: str, model_b: str, iteration: str = "") -> str:
    return _key(f"{scenario}/{model_a} vs {model_b}", iteration)


def turn_key(conversation: str, turn: int | None) -> str:
    return f"{conversation}@{turn}" if turn else conversation


def conversation_and_turn(key: str) -> tuple[str, int | None]:
    return (found[1], int(found[2])) if (found := _TURN.fullmatch(key)) else (key, None)
