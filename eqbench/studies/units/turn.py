"""Each reply as an item, with one more item for any questions on the whole conversation."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from eqbench.errors import Refusal
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.text import MAX_NAME_LENGTH, quoted
from eqbench.studies.transcripts.messages import Message, replies_in, words_by_turn
from eqbench.studies.units.base import Conversation, NewItem, Unit
from eqbench.studies.units.keys import MAX_TURN, conversation_and_turn, turn_key

if TYPE_CHECKING:
    from eqbench.studies.rubrics.rubric import Rubric

_LONGEST_KEY = MAX_NAME_LENGTH - len(f"@{MAX_TURN}")
_POSITIONS_PER_CONVERSATION = 2**16


class TurnUnit(Unit):
    """A turn is counted from 1, and None stands for the whole conversation."""

    name = "turn"
    is_part_of_conversation = True
    prompt_note = "The questions are about the last reply alone. What comes before it is context."

    def check_transcript_key(self, key: str) -> None:
        if conversation_and_turn(key)[1] or len(key) > _LONGEST_KEY:
            raise Refusal(
                f"{quoted(key)} cannot be a conversation's id here: ids such as c1@2 name turns, and an id has "
                f"at most {_LONGEST_KEY} characters."
            )

    def asked_turns(self, messages: list[Message]) -> Iterable[int]:
        return range(1, min(len(replies_in(messages)), MAX_TURN) + 1)

    def make_items(self, rubric: "Rubric", conversation: Conversation) -> list[NewItem]:
        key, messages, subset = conversation.key, conversation.read_messages(), conversation.subset
        turns = {conversation_and_turn(item)[1] for item in conversation.rated_items}
        words, last = words_by_turn(messages), max(filter(None, turns), default=0)
        if messages and last > len(words):
            raise Refusal(f"turn {last} of {key} is rated, and its last turn is {len(words)}.")
        # Where there are participants, only what they answered is asked of others.
        if messages and not rubric.design_type.has_participants:
            turns |= {turn for turn in (*self.asked_turns(messages), None) if rubric.keys_on(turn, subset)}
            if not turns:
                raise Refusal(f"{key} has no reply to rate.")
        return [
            NewItem(
                turn_key(key, turn),
                (asked := rubric.keys_on(turn, subset)) or rubric.keys_on(turn),
                turn,
                self.length([words], turn) if turn and messages else None,
                is_asked=bool(asked),
            )
            for turn in sorted(turns, key=lambda turn: self.queue_position(0, turn))
        ]

    def conversation_of(self, item_key: str) -> str:
        return conversation_and_turn(item_key)[0]

    def rated_item(self, rubric: "Rubric", key: str, turn: int | None, dimension: Dimension) -> str:
        """Takes the turn from the item's id or from its own column."""
        conversation, turn_in_key = conversation_and_turn(key)
        if turn and turn_in_key and turn != turn_in_key:
            raise Refusal(f"the item is {key}, and the turn is {turn}.")
        key = turn_key(conversation, turn := turn_in_key or turn)
        if rubric.unit_of(dimension).is_part_of_conversation != bool(turn):
            raise Refusal(
                f"{dimension.key} is about a whole conversation, and {key} is a turn."
                if turn
                else f"{dimension.key} is about one reply. Say which: as the item {key}@2, or in a column named turn."
            )
        return key

    def queue_position(self, conversation_position: int, turn: int | None) -> int:
        """Keeps a conversation's items together and in order, with the whole conversation last."""
        start = conversation_position - conversation_position % _POSITIONS_PER_CONVERSATION
        return start + (turn or _POSITIONS_PER_CONVERSATION - 1)

    def length(self, sides: Sequence[Sequence[int]], turn: int | None) -> int:
        return sum(sides[0][turn - 1 : turn] if turn else sides[0])
