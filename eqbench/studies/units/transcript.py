"""A whole conversation as one item."""

from typing import TYPE_CHECKING

from eqbench.studies.units.base import Conversation, NewItem, Unit

if TYPE_CHECKING:
    from eqbench.studies.rubrics.rubric import Rubric


class TranscriptUnit(Unit):
    name = "transcript"
    is_whole_transcript = True

    def make_items(self, rubric: "Rubric", conversation: Conversation) -> list[NewItem]:
        return [NewItem(conversation.key, conversation.subset)]
