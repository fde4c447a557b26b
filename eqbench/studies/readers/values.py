"""A score as people type it, turned into the score that it means."""

import re

from eqbench.errors import Refusal
from eqbench.studies.rubric import NOT_APPLICABLE, Dimension, Score
from eqbench.studies.text import quoted

_MISSING = {"", "na", "nan", "null", "none", "#n/a", "-", "."}
_NOT_APPLICABLE = {NOT_APPLICABLE, "not applicable"}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,]000")


def parse_score(value: object, dimension: Dimension, *, fractional: bool) -> Score | None:
    """None where no score is given."""
    if value is None or value != value:
        return None
    word = str(value).strip().casefold()
    for choice in dimension.choices:
        if word == choice.casefold():
            return choice
    if word == "na" and dimension.not_applicable:
        raise Refusal(f"{dimension.key}: NA may mean missing or not applicable. Leave it empty, or write n/a.")
    if word in _NOT_APPLICABLE and dimension.not_applicable:
        return NOT_APPLICABLE
    if word in _MISSING or word in _NOT_APPLICABLE:
        return None
    word = word.replace("\N{MINUS SIGN}", "-")
    if dimension.scale and _NUMBER.fullmatch(word):
        number = float(word.replace(",", "."))
        if _THOUSANDS.fullmatch(word) and dimension.scale.min <= number * 1000 <= dimension.scale.max:
            raise Refusal(f"{dimension.key}: {quoted(value)} may be {number:g} or {number * 1000:g}. Write one.")
        value = int(number) if number.is_integer() else number
    return dimension.check(value, fractional=fractional)
