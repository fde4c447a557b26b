"""The usual design, which the others override: people and judges rate, and are compared with each other."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from eqbench.errors import Refusal
from eqbench.studies.rubrics.dimension import Dimension, Score
from eqbench.studies.transcripts.messages import Message

if TYPE_CHECKING:
    from eqbench.studies.rubrics.rubric import Rubric


class Design:
    name = "rating"
    # Otherwise there are right answers, and models are tested against them.
    has_judges = True
    # Some people have a conversation of their own, and answer questions about it.
    has_participants = False
    # Each question has its own options, and its right answer among its details.
    has_key = False
    models_label = "Judges"
    # What opens a tested model's prompt.
    guidance = ""
    # The details that an export of transcripts needs, to be loaded as the same study.
    exported_details: tuple[str, ...] = ()

    def check_dimension(self, rubric: "Rubric", dimension: Dimension) -> None:
        """Raises ValueError if the dimension does not suit this design."""
        if dimension.picks_option or dimension.about_option:
            raise ValueError(f"{dimension.key} asks about options, which only tests and first-person studies have")

    def check_transcript(self, rubric: "Rubric", messages: list[Message], details: Mapping[str, str]) -> None:
        """Raises Refusal if the transcript does not suit this design."""
        if any(message["role"] == "option" for message in messages):
            raise wrong_test(details)

    def options(self, shown: list[Message], turn: int | None) -> list[str]:
        """Returns the texts that a rater chooses between."""
        return [message["content"] for message in shown if message["role"] == "option"]

    def background(self, rubric: "Rubric", language: str, own_scores: Mapping[str, Score]) -> list[Message]:
        """Returns what others are told of a participant's answers, ahead of the conversation."""
        return []


def wrong_test(details: Mapping[str, str]) -> Refusal:
    needed = "eqbench-v2" if "prompt" in details else "multiple-choice"
    return Refusal(f"this is a test's question, and needs a study with the rubric {needed}.")
