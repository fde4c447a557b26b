"""What the readers pass on, each with the place that it came from."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from eqbench.errors import Refusal
from eqbench.studies.text import identifier, parse_flag, required_identifier
from eqbench.studies.transcripts.messages import Message

# The group of those who have a conversation of their own in a first-person study.
PARTICIPANTS = "participant"


class Place(NamedTuple):
    file: str
    line: int
    # The path within a file that is one nested object.
    path: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.file, self.path or (f"line {self.line}" if self.line else "")]))

    @property
    def brief(self) -> str:
        """Leaves out the folder, for a warning that may go into a published report."""
        return str(self._replace(file=PurePath(self.file).name))

    def refusal(self, cause: str) -> Refusal:
        return Refusal(f"{self}: {cause}")


# Rows, items and scores are not frozen: a file makes very many, and a frozen one takes five times as long to make.
@dataclass(slots=True)
class Row:
    """A line of a table or a JSON object. Readers get it with its field names folded."""

    place: Place
    fields: dict[str, Any]

    def name(self, *fields: str) -> str:
        """Returns the first of these fields that is filled in."""
        for column in fields:
            if (value := self.fields.get(column)) is not None and (name := identifier(value, f"the {column}")):
                return name
        return ""

    def required_name(self, column: str) -> str:
        return required_identifier(self.fields.get(column), f"the {column}")

    def listed(self, column: str) -> Any:
        """Returns the field, as a list if it is a table's cell that holds one in JSON."""
        if isinstance(value := self.fields.get(column), str) and value.startswith("["):
            with suppress(ValueError, RecursionError):
                return json.loads(value)
        return value

    def names(self, column: str) -> tuple[str, ...]:
        """Returns the names in a JSON list, or in a cell with commas, semicolons or bars between them."""
        if (given := self.listed(column)) is None:
            return ()
        parts = given if isinstance(given, list) else re.split("[,;|]", given) if isinstance(given, str) else [given]
        return tuple(filter(None, (identifier(part, f"one of the {column}") for part in parts)))

    def flag(self, column: str) -> bool:
        return parse_flag(self.fields.get(column), column)


@dataclass(slots=True)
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
    is_foreign: bool = False
    # Where the key was made from the content, what the file has in a field such as _id.
    own_id: str = ""
    # The messages without what earlier releases left out of them. A study may have the conversation in that form.
    former_messages: list[Message] | None = None
    # The language of a test's questions, in a file that has results in several. A study can take only one.
    translation: str = ""


class Side(NamedTuple):
    transcript: str
    model: str = ""


@dataclass(frozen=True, slots=True)
class PairRecord:
    """Two conversations to compare. With a `turn`, both end after that reply."""

    place: Place
    key: str
    a: Side
    b: Side
    scenario: str = ""
    turn: int | None = None
    dimensions: tuple[str, ...] = ()
    details: dict[str, str] = field(default_factory=dict)
    is_foreign: bool = False


@dataclass(slots=True)
class ScoreRecord:
    """One score. `dimension` and `value` are as the file has them, since only a rubric can say what they mean."""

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
    # Whether side B was shown first. The value is the same way round as the item.
    sides_swapped: bool = False
    # What was scored, where another benchmark's file says so.
    unit: str = ""
    # The turn of the item's conversation, in a study of turns.
    turn: int | None = None
    # A participant's answer on their own conversation.
    is_own: bool = False
    # These help to tell a person's retest from their first rating. `unread` has the row's other cells, by column.
    is_retest: bool = False
    rated_at: str = ""
    unread: Mapping[str, object] = field(default_factory=dict)
    # The cells that may hold a probability for each answer, by column.
    probabilities: Mapping[str, object] = field(default_factory=dict)
    # As for an item.
    translation: str = ""
    # The line, dimension and value of the next scores, which differ in nothing else. See `read_files`.
    more: Sequence[tuple[int, str, object]] = ()


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Something in another tool's file that cannot be loaded and is no fault. `what` is a plural."""

    place: Place
    what: str


@dataclass(frozen=True, slots=True)
class RatedItem:
    """What rows of ratings say about their item. It only fills in what is not known otherwise.

    The `details` of a `pair` hold for both of its sides.
    """

    details: ItemRecord
    pair: PairRecord | None = None

    @property
    def place(self) -> Place:
        return self.details.place


# A benchmark's file holds more than any one rubric asks.
# What is foreign, or has a unit, is passed over if it does not fit.
Record = ItemRecord | PairRecord | ScoreRecord | RatedItem | LeftOut
