"""Participants answer questions about their own conversations, and models and other people predict those answers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from eqbench.studies.designs.base import Design
from eqbench.studies.rubrics.dimension import Dimension, Score
from eqbench.studies.transcripts.messages import Message

if TYPE_CHECKING:
    from eqbench.studies.rubrics.rubric import Rubric

# The unit of each part of a rubric, and the setting that its answers need.
_PARTS = {
    "mood_before": ("transcript", "scale"),
    "mood_after": ("transcript", "scale"),
    "shift": ("turn", "tags"),
    "did": ("turn", "choices"),
    "wanted": ("turn", "choices"),
    "preference": ("turn", "picks_option"),
    "closing": ("transcript", ""),
    "branch": ("transcript", "scale"),
}


class FirstPersonDesign(Design):
    name = "first_person"
    has_judges = False
    has_participants = True
    models_label = "Tested models"
    guidance = (
        "A real person had the conversation below, and then answered some questions about it. Predict their answers. "
        "Go by what this person would say, and not by what you think of the conversation yourself."
    )

    def check_dimension(self, rubric: "Rubric", dimension: Dimension) -> None:
        unit, setting = _PARTS[str(dimension.part)]
        if rubric.unit_of(dimension).name != unit or (setting and not getattr(dimension, setting)):
            raise ValueError(f'{dimension.key} needs unit = "{unit}"{setting and f" and {setting}"}')
        if dimension.part == "preference" and len(dimension.choices) != 2:
            raise ValueError(f"{dimension.key} needs two choices: for the reply, and for the alternative")
        if not rubric.unit_type.is_part_of_conversation:
            raise ValueError('a first-person rubric needs a dimension with unit = "turn"')

    def options(self, shown: list[Message], turn: int | None) -> list[str]:
        """Returns the last reply and the alternative to it, if it has one."""
        has_alternative = turn and shown and shown[-1]["role"] == "alternative"
        return [message["content"] for message in shown[-2:]] if has_alternative else []

    def background(self, rubric: "Rubric", language: str, own_scores: Mapping[str, Score]) -> list[Message]:
        """Returns only the mood before the conversation, since others predict the change from it."""
        answered = (dimension for dimension in rubric.form(language).dimensions if dimension.key in own_scores)
        moods = [dimension for dimension in answered if dimension.part == "mood_before"]
        if not moods or not (scale := moods[0].scale):
            return []
        title, listed = moods[0].group or moods[0].question, (f"{mood.label} {own_scores[mood.key]}" for mood in moods)
        return [Message(role="system", content=f"{title} ({scale.min}–{scale.max}): {', '.join(listed)}")]
