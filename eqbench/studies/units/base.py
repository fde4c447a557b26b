"""The protocol of a unit. Units use no database, so that an audit of a file can use them too."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from eqbench.studies.rubrics.dimension import Dimension, Score
from eqbench.studies.transcripts.messages import Message, up_to

if TYPE_CHECKING:
    from eqbench.studies.rubrics.rubric import Rubric


class Conversation(NamedTuple):
    """A transcript that items are made from. `rated_items` are the keys of those that ratings already name."""

    key: str
    read_messages: Callable[[], list[Message]]
    subset: Sequence[str] = ()
    rated_items: Collection[str] = ()


class NewItem(NamedTuple):
    key: str
    dimension_keys: Sequence[str]
    turn: int | None = None
    turn_words: int | None = None
    is_asked: bool = True


class Unit(ABC):
    name: str
    noun = "conversation"
    # An item's fields that point at transcripts.
    sides: tuple[str, ...] = ("transcript",)
    # Each value of `sides_swapped` in which a judge reads an item.
    orders: tuple[bool, ...] = (False,)
    # Each transcript is one item, with the same key.
    is_whole_transcript = False
    # A conversation has several items, which are sampled, queued and resampled together.
    is_part_of_conversation = False
    # A score says which of two sides is ahead.
    is_comparison = False
    # Judges' imported scores may be on these, as well as on the rubric's dimensions.
    extra_dimensions: tuple[Dimension, ...] = ()
    prompt_note = ""

    def check_rubric(self, rubric: "Rubric") -> None:
        """Raises ValueError if the rubric cannot be asked about this unit."""
        return

    def check_transcript_key(self, key: str) -> None:
        """Raises Refusal if a transcript cannot have this key."""
        return

    @abstractmethod
    def make_items(self, rubric: "Rubric", conversation: Conversation) -> list[NewItem]: ...

    def conversation_of(self, item_key: str) -> str:
        """Returns the key that an item shares with the other items of its conversation."""
        return item_key

    def rated_item(self, rubric: "Rubric", key: str, turn: int | None, dimension: Dimension) -> str:
        """Returns the key of the item that a file's row rates."""
        return key

    def queue_position(self, conversation_position: int, turn: int | None) -> int:
        return conversation_position

    def shown(self, messages: list[Message], turn: int | None) -> list[Message]:
        """Returns the part of one side's transcript that raters read."""
        return up_to(messages, turn)

    def length(self, sides: Sequence[Sequence[int]], turn: int | None) -> int:
        """Returns the length of what is rated, from the `words_by_turn` of each side. Unseen words never count."""
        return sum(sides[0][:turn])

    def reorder(self, rubric: "Rubric", scores: Mapping[str, Score], *, swapped: bool) -> dict[str, Score]:
        """Turns scores from the order in which the sides were shown into the stored order, or back."""
        return dict(scores)

    @property
    def export_fields(self) -> dict[str, str]:
        """An item's columns in a release, each with its lookup."""
        return {"item": "key", "model": "transcript__model", "scenario": "transcript__scenario"}
