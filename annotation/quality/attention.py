"""Adds an attention check, of either kind that Prolific allows, as one more question on an item."""

from eqbench.phrases import phrases
from eqbench.studies.rubrics.dimension import Dimension, Scale

# No rubric's key can start like this.
KEY = "_extra"
CHECKS = ("instructed_2", "nonsense_1", "instructed_4", "nonsense_2", "instructed_1", "nonsense_3")


def question(check: str, language: str) -> Dimension:
    say = phrases(language)
    kind, _, number = check.partition("_")
    if kind == "instructed":
        wording = Dimension(key="check", question=say[kind].format(number=number), scale=Scale(min=1, max=5))
    else:
        # With no neutral point.
        anchors = {str(point): say[f"agreement_{point}"] for point in range(1, 5)}
        wording = Dimension(key="check", question=say[check], scale=Scale(min=1, max=4), anchors=anchors)
    return wording.model_copy(update={"key": KEY, "name": say["check_name"]})


def is_passed(check: str, answer: int) -> bool:
    """On a nonsense item, either answer on the right side passes."""
    kind, _, number = check.partition("_")
    return answer == int(number) if kind == "instructed" else answer <= 2
