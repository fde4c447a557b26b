"""The length of an item, which counts only words that the rater was shown."""

from collections.abc import Sequence

from eqbench.studies.transcripts.messages import Message, reply_words


def words_by_turn(messages: list[Message]) -> list[int]:
    return [reply_words([message]) for message in messages if message["role"] == "assistant"]


def shown_words(sides: Sequence[Sequence[int]], turn: int | None) -> int | None:
    """Returns an item's length from the `words_by_turn` of each side, or None if a text is missing.

    A turn is as long as its own reply. A pair's length is side A's words minus side B's, up to its turn.
    """
    if not all(sides):
        return None
    if len(sides) == 2:
        return sum(sides[0][:turn]) - sum(sides[1][:turn])
    return sum(sides[0][turn - 1 : turn] if turn else sides[0])
