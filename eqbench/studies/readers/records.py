"""What the readers pass on, each with the place that it came from."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from eqbench.errors import Refusal
from eqbench.studies.messages import Message
from eqbench.studies.text import identifier, parse_flag


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def refusal(self, cause: str) -> Refusal:
        return Refusal(f"{self}: {cause}")


@dataclass(frozen=True, slots=True)
class Row:
    """A line of a table or a JSON object. Readers get it with its field names folded."""

    place: Place
    fields: dict[str, Any]

    def name(self, *fields: str) -> str:
        """The first of these fields that is filled in."""
        return next(filter(None, (identifier(self.fields.get(field), f"the {field}") for field in fields)), "")

    def required_name(self, field: str) -> str:
        if name := self.name(field):
            return name
        raise Refusal(f"the {field} is empty.")

    def names(self, field: str) -> tuple[str, ...]:
        """A JSON list, or one cell with commas, semicolons or bars between the names."""
        given = self.fields.get(field)
        parts = given if isinstance(given, list) else re.split("[,;|]", given) if isinstance(given, str) else [given]
        return tuple(filter(None, (identifier(part, f"one of the {field}") for part in parts)))

    def flag(self, field: str) -> bool:
        return parse_flag(self.fields.get(field), field)


@dataclass(frozen=True, slots=True)
class ItemRecord:
    """A transcript, or only details about one. What is not given is empty."""

    place: Place
    key: str
    messages: list[Message]
    model: str
    scenario: str
    language: str
    simulated: bool
    details: dict[str, str]
    dimensions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ScoreRecord:
    """`dimension` and `value` are as the file has them; only a rubric can say what they mean."""

    place: Place
    item: str
    rater: str
    kind: str
    dimension: str
    value: object
    repeat: int = 0
    group: str = ""
    comment: str = ""
    simulated: bool = False


Record = ItemRecord | ScoreRecord
