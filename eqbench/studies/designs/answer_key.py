"""The questions of a test. Each is a transcript whose options are messages, with its key among its details."""

import json
from collections.abc import Mapping
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.paths import FIXTURES
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.rubrics.dimension import Score
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import quoted

# The names of details: the key as JSON, and a prompt that the test's own file prescribes.
ANSWERS, PROMPT = "answers", "prompt"
# The dimensions of the two built-in rubrics for tests.
CHOICE = "answer"
FIRST_PASS, REVISED = (tuple(f"{name}_{number}" for number in range(1, 5)) for name in ("emotion", "revised"))


def sample_tests() -> dict[str, Path]:
    return {f"sample:{path.stem}": path for path in sorted((FIXTURES / "samples").iterdir())}


def key_in(details: Mapping[str, str]) -> dict[str, Score]:
    """Empty where there is none yet."""
    return dict(json.loads(details.get(ANSWERS, "{}")))


def check_question(record: ItemRecord, rubric: Rubric) -> None:
    options = sum(message["role"] == "option" for message in record.messages)
    if not (options or rubric.is_a_test):
        return
    if record.messages and not options:
        raise record.place.refusal("the study is a test, and this is a conversation with no options to answer with.")
    needed = "eqbench-v2" if PROMPT in record.details else "multiple-choice"
    is_on_emotions = rubric.dimensions[0].key == FIRST_PASS[0]
    if options and (not rubric.is_a_test or is_on_emotions != (PROMPT in record.details)):
        raise record.place.refusal(f"this is a test's question, and needs a study with the rubric {needed}.")
    try:
        rubric.check(key_in(record.details), partial=True)
    except (ValueError, TypeError) as error:
        raise record.place.refusal(f"{ANSWERS} must be an object, not {quoted(record.details[ANSWERS])}.") from error
    except Refusal as refusal:
        raise record.place.refusal(f"the key does not fit the rubric: {refusal}") from refusal
