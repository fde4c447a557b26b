"""The rubric as data, and the one check that every score passes."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictInt, model_validator

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.text import folded, quoted

Score = int | float | str
NOT_APPLICABLE = "n/a"
MAX_SCALE_POINTS = 1001


def _without_nul(text: str) -> str:
    if "\x00" in text:
        raise ValueError("it holds a NUL character")
    return text


Text = Annotated[str, AfterValidator(_without_nul)]
Phrase = Annotated[str, Field(min_length=1), AfterValidator(_without_nul)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Scale(_Part):
    min: StrictInt
    max: StrictInt

    @model_validator(mode="after")
    def _has_a_usable_range(self) -> Self:
        if not 0 < self.max - self.min < MAX_SCALE_POINTS:
            raise ValueError(f"max must be over min, by {MAX_SCALE_POINTS - 1} at most")
        return self


class Dimension(_Part):
    key: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)]
    question: Phrase
    name: Text = ""
    scale: Scale | None = None
    choices: tuple[Phrase, ...] = ()
    anchors: dict[str, Phrase] = {}
    direction: Literal["higher_is_better", "higher_is_worse", "neither"] = "higher_is_better"
    not_applicable: StrictBool = False

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if (self.scale is None) == (not self.choices):
            raise ValueError("give either a scale or choices")
        if len(self.choices) == 1:
            raise ValueError("give at least two choices")
        _refuse_repeats("choice", (choice.casefold() for choice in self.choices))
        if NOT_APPLICABLE in (choice.casefold() for choice in self.choices):
            raise ValueError(f"in place of a choice {NOT_APPLICABLE!r}, set not_applicable = true")
        if stray := self.anchors.keys() - {str(option) for option in self.options}:
            raise ValueError(f"the anchor {quoted(min(stray))} is not {self.allowed}")
        return self

    @property
    def label(self) -> str:
        return self.name or self.key[0].upper() + self.key[1:].replace("_", " ")

    @property
    def options(self) -> list[int | str]:
        return list(range(self.scale.min, self.scale.max + 1) if self.scale else self.choices)

    @property
    def allowed(self) -> str:
        if self.scale:
            return f"on the scale from {self.scale.min} to {self.scale.max}"
        return f"one of the choices ({', '.join(self.choices)})"

    def check(self, value: object, *, fractional: bool = False) -> Score:
        """The score as it is stored. Only a judge's may be `fractional`, being a mean of several tries."""
        if value == NOT_APPLICABLE:
            if not self.not_applicable:
                raise Refusal(f"{self.key} does not allow “not applicable”.")
            return NOT_APPLICABLE
        if self.scale is None:
            if isinstance(value, str) and value in self.choices:
                return value
        elif isinstance(value, bool) or not isinstance(value, int | float):
            raise Refusal(f"{self.key}: the score {quoted(value)} is not a number {self.allowed}.")
        elif self.scale.min <= value <= self.scale.max:
            if value == int(value):
                return int(value)
            if fractional:
                return value
            raise Refusal(f"{self.key}: a person's score is a whole number, and {value} is not.")
        raise Refusal(f"{self.key}: the score {quoted(value)} is not {self.allowed}.")


class Speakers(_Part):
    user: Phrase = "Person"
    assistant: Phrase = "Assistant"


class Rubric(_Part):
    unit: Literal["transcript", "turn", "pair"] = "transcript"
    title: Text = ""
    instructions: Text = ""
    speakers: Speakers = Speakers()
    dimensions: Annotated[tuple[Dimension, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _has_distinct_keys(self) -> Self:
        _refuse_repeats("key", (folded(dimension.key) for dimension in self.dimensions))
        return self

    @cached_property
    def digest(self) -> str:
        # Without defaults, so that a field added in a later version leaves old hashes as they are.
        return content_hash(self.model_dump(mode="json", exclude_defaults=True))

    @cached_property
    def _by_key(self) -> dict[str, Dimension]:
        return {dimension.key: dimension for dimension in self.dimensions}

    def dimension(self, key: str) -> Dimension:
        if key not in self._by_key:
            raise Refusal(f"the dimension {quoted(key)} is unknown; the rubric has {', '.join(self._by_key)}.")
        return self._by_key[key]

    def check(self, scores: Mapping[str, object], *, partial: bool = False) -> dict[str, Score]:
        """A person's answers as they are stored. Only a draft may be `partial`."""
        checked = {key: self.dimension(key).check(value) for key, value in scores.items()}
        if not partial and (missing := [key for key in self._by_key if key not in checked]):
            raise Refusal(f"there is no score for {', '.join(missing)}.")
        return checked


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"the {what} {quoted(name)} occurs twice")
        seen.add(name)
