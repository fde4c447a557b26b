"""A test with an answer key. Each question is a transcript whose options are messages and whose key is a detail."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from eqbench.errors import Refusal
from eqbench.paths import FIXTURES
from eqbench.studies.designs.base import Design, wrong_test
from eqbench.studies.rubrics.dimension import Dimension, Score
from eqbench.studies.text import quoted
from eqbench.studies.transcripts.messages import Message

if TYPE_CHECKING:
    from eqbench.studies.rubrics.rubric import Rubric

# The names of details: the key as JSON, a prompt that the test's own file prescribes, and the emotions that it lists.
ANSWERS, PROMPT, EMOTIONS = "answers", "prompt", "emotions"
# The dimensions of the two built-in rubrics for tests.
CHOICE = "answer"
FIRST_PASS, REVISED = (tuple(f"{name}_{number}" for number in range(1, 5)) for name in ("emotion", "revised"))


class AnswerKeyDesign(Design):
    name = "answer_key"
    has_judges = False
    has_key = True
    models_label = "Tested models"
    guidance = "You are taking a test on understanding people. Give the best answer."
    exported_details = (ANSWERS, PROMPT, EMOTIONS)

    def check_dimension(self, rubric: "Rubric", dimension: Dimension) -> None:
        if not rubric.unit_of(dimension).is_whole_transcript:
            raise ValueError(f'{dimension.key} needs unit = "transcript"')

    def check_transcript(self, rubric: "Rubric", messages: list[Message], details: Mapping[str, str]) -> None:
        if messages and not self.options(messages, None):
            raise Refusal("the study is a test, and this is a conversation with no options to answer with.")
        if messages and (rubric.dimensions[0].key == FIRST_PASS[0]) != (PROMPT in details):
            raise wrong_test(details)
        try:
            rubric.check(key_in(details), partial=True)
        except (ValueError, TypeError) as error:
            raise Refusal(f"{ANSWERS} must be an object, not {quoted(details[ANSWERS])}.") from error
        except Refusal as refusal:
            raise Refusal(f"the key does not fit the rubric: {refusal}") from refusal


def key_in(details: Mapping[str, str]) -> dict[str, Score]:
    """Returns a question's right answers, which are empty until its key is loaded."""
    return dict(json.loads(details.get(ANSWERS, "{}")))


def sample_tests() -> dict[str, Path]:
    return {f"sample:{path.stem}": path for path in sorted((FIXTURES / "samples").iterdir())}
