"""EQ-Bench v2's questions, and its files of one model's results.

Results list the emotions in another order than questions do, so both are taken in the order of the alphabet.
"""

import json
from collections.abc import Iterable, Iterator

from eqbench.errors import Refusal
from eqbench.studies.designs.answer_key import ANSWERS, EMOTIONS, FIRST_PASS, PROMPT, REVISED
from eqbench.studies.readers.records import ItemRecord, Record, ScoreRecord
from eqbench.studies.readers.tools.nested import Node
from eqbench.studies.readers.values import parse_number
from eqbench.studies.text import identifier, parse_flag, quoted
from eqbench.studies.transcripts.messages import Message

_NUMBERS = range(1, 5)
_REFERENCES = {"reference_answer", "reference_answer_fullscale"}


def recognises(file: Node) -> bool:
    is_questions = any(isinstance(value, dict) and value.keys() & _REFERENCES for value in file.value.values())
    return is_questions or {"raw_results", "model_path"} <= file.value.keys()


def read(file: Node) -> Iterator[Record]:
    if "raw_results" not in file.value:
        yield from (_question(identifier(key, "a question's id"), question) for key, question in file.items())
        return
    for repeat, (_, run) in enumerate(file["raw_results"].items()):
        for key, answers in run["respondent_answers"].items():
            yield from _answers(identifier(key, "a question's id"), file["model_path"].name, repeat, answers, run)


def _about(emotions: Iterable[str]) -> dict[str, str]:
    """Returns a detail that both files give, so that results cannot be loaded against other questions."""
    return {EMOTIONS: ", ".join(sorted(map(str.casefold, emotions)))}


def _question(key: str, question: Node) -> ItemRecord:
    reference, prompt = question["reference_answer_fullscale"], question[PROMPT].text
    if not reference:
        raise Refusal(f"{reference.path} is missing, as in version 1, which is scored another way.")
    scores = {reference[f"emotion{at}"].name: reference[f"emotion{at}_score"] for at in _NUMBERS}
    if len(set(map(str.casefold, scores))) < len(_NUMBERS) or not prompt.strip():
        raise Refusal(f"{question.path} needs a prompt and four different emotions.")
    if odd := [score for score in scores.values() if parse_number(score.value) is None]:
        raise Refusal(f"{odd[0].path} must be a number, not {quoted(odd[0].value)}.")
    emotions = sorted(scores, key=str.casefold)
    right = {name: parse_number(scores[emotion].value) for name, emotion in zip(FIRST_PASS, emotions, strict=True)}
    # People get the dialogue and the question, without the format that a model must answer in.
    for_people = prompt.partition("\n".join(["", *scores]))[0].strip()
    return ItemRecord(
        question.place,
        key,
        [Message(role="user", content=for_people), *(Message(role="option", content=emotion) for emotion in emotions)],
        model="",
        scenario="",
        language="",
        simulated=parse_flag(question["simulated"].value, f"{question.path}.simulated"),
        details={PROMPT: prompt, ANSWERS: json.dumps(right), **_about(emotions)},
        dimensions=FIRST_PASS,
    )


def _answers(key: str, model: str, repeat: int, answers: Node, run: Node) -> Iterator[Record]:
    """Yields a model's scores on a question. A pass that the run itself could not score is a failure here too."""
    marks = (run["individual_scores_fullscale"] or run["individual_scores"])[key]
    yield ScoreRecord(answers.place, key, model, "judge", FIRST_PASS[0], "failed", repeat)
    for name, dimensions in (("first_pass", FIRST_PASS), ("revised", REVISED)):
        given = sorted(answers[name].items(), key=lambda entry: entry[0].casefold())
        is_in_range = all((number := parse_number(score.value)) is not None and 0 <= number <= 10 for _, score in given)
        if len(given) == len(dimensions) and is_in_range and not (marks and marks[f"{name}_score"].value is None):
            yield ItemRecord(answers.place, key, [], "", "", "", simulated=False, details=_about(dict(given)))
            for dimension, (_, score) in zip(dimensions, given, strict=True):
                yield ScoreRecord(score.place, key, model, "judge", dimension, score.value, repeat)
