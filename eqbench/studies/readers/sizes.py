"""Holds the texts of a record to their limits, whichever layout or tool it came from."""

import re

from eqbench import limits
from eqbench.errors import Refusal
from eqbench.studies.readers.records import ItemRecord, PairRecord, Record, ScoreRecord
from eqbench.studies.text import bounded, quoted

# A study joins a rating's comments, each after its dimension's key, and its export must load again.
_JOINT = re.compile(r"^\w+: ", re.MULTILINE)


def bounded_comment(text: str, *, is_judge: bool) -> str:
    if is_judge:
        return bounded(text, "the judge's explanation", limits.EXPLANATION_CHARACTERS)
    is_joined = len(text) <= limits.EXPLANATION_CHARACTERS and _JOINT.match(text)
    for comment in _JOINT.split(text) if is_joined else [text]:
        bounded(comment.removesuffix("\n"), "the comment", limits.COMMENT_CHARACTERS)
    return text


def check_sizes(record: Record) -> None:
    try:
        if isinstance(record, ScoreRecord):
            bounded_comment(record.comment, is_judge=record.kind == "judge")
        if isinstance(record, ItemRecord | PairRecord):
            _check_details(record.details)
        for message in record.messages if isinstance(record, ItemRecord) else ():
            if len(message["content"]) > limits.MESSAGE_CHARACTERS:
                bounded(message["content"], "the message", limits.MESSAGE_CHARACTERS)
    except Refusal as refusal:
        raise record.place.refusal(str(refusal)) from refusal


def _check_details(details: dict[str, str]) -> None:
    if (size := sum(map(len, details.values()))) > limits.DETAILS_CHARACTERS:
        longest = max(details, key=lambda name: len(details[name]))
        raise Refusal(
            f"the item's details have {size:,} characters, and the limit is {limits.DETAILS_CHARACTERS:,}. "
            f"The longest is {quoted(longest)}."
        )
