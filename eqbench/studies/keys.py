"""The ids of conversations and pairs that come without one. Different files meet through them."""

from eqbench.studies.hashing import content_hash
from eqbench.studies.text import MAX_NAME_LENGTH


def _key(text: str, iteration: str) -> str:
    key = text if iteration in ("", "1") else f"{text}#{iteration}"
    return key if len(key) <= MAX_NAME_LENGTH else f"{key[: MAX_NAME_LENGTH - 17]}~{content_hash(key)[:16]}"


def conversation_key(scenario: str, model: str, iteration: str = "") -> str:
    return _key(f"{scenario}/{model}", iteration)


def pair_key(scenario: str, model_a: str, model_b: str, iteration: str = "") -> str:
    return _key(f"{scenario}/{model_a} vs {model_b}", iteration)
