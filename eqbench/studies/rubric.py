"""The rubric as data, and the one check that every score passes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from eqbench.errors import Refusal
from eqbench.shapes import Phrase, Shape, Text, matching
from eqbench.studies.hashing import content_hash
from eqbench.studies.messages import other_speakers
from eqbench.studies.text import folded, language_code, quoted

Score = int | float | str
NOT_APPLICABLE = "n/a"
MAX_SCALE_POINTS = 1001
MAX_MARGIN = 9
_SHARES = {"a": 1.0, "tie": 0.5, "b": 0.0}
Language = Annotated[str, matching(r"[a-z]{2,3}", "must be a language's code without a region, such as es")]
Key = Annotated[
    str,
    Field(max_length=64),
    matching(r"[A-Za-z][A-Za-z0-9_-]*", "must start with a letter and hold only letters, digits, _ and -"),
]


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"the {what} {quoted(name)} occurs twice")
        seen.add(name)


class Scale(Shape):
    min: StrictInt
    max: StrictInt

    @model_validator(mode="after")
    def _has_a_usable_range(self) -> Self:
        if not 0 < self.max - self.min < MAX_SCALE_POINTS:
            raise ValueError(f"max must be over min, by {MAX_SCALE_POINTS - 1} at most")
        return self


class DimensionWording(Shape):
    question: Phrase
    name: Text = ""
    group: Text = ""
    anchors: dict[str, Phrase] = {}
    checks: tuple[Phrase, ...] = ()


class Dimension(DimensionWording):
    key: Key
    scale: Scale | None = None
    choices: tuple[Phrase, ...] = ()
    direction: Literal["higher_is_better", "higher_is_worse", "neither"] = "higher_is_better"
    not_applicable: StrictBool = False
    translations: dict[Language, DimensionWording] = {}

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
        if self.checks and not self.scale:
            raise ValueError("checks add up to a score, so they need a scale")
        for language, wording in self.translations.items():
            if wording.anchors.keys() != self.anchors.keys() or len(wording.checks) != len(self.checks):
                raise ValueError(f"the translation {language} must have the same anchors, and as many checks")
        return self

    def in_language(self, language: str) -> Self:
        wording = self.translations.get(language)
        return self.model_copy(update={name: text for name, text in wording if text}) if wording else self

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

    @property
    def leeway(self) -> float:
        """How far apart two scores can be and still say the same: a quarter of the scale, and at least a point."""
        return max(1, (self.scale.max - self.scale.min) / 4) if self.scale else 0

    @property
    def can_compare(self) -> bool:
        if self.scale:
            return self.scale.min == -self.scale.max and self.scale.max <= MAX_MARGIN
        return {"a", "b"} <= {choice.casefold() for choice in self.choices} <= _SHARES.keys()

    def mirrored(self, score: Score) -> Score:
        """On a pair: the same answer with the sides swapped."""
        if not isinstance(score, str):
            return -score or 0
        other = {"a": "b", "b": "a"}.get(score.casefold())
        return next((choice for choice in self.choices if choice.casefold() == other), score)

    def share_for_a(self, score: Score) -> float | None:
        """On a pair: from 0 to 1, with a half for a tie."""
        if isinstance(score, str):
            return _SHARES.get(score.casefold())
        assert self.scale
        return 0.5 + score / (2 * self.scale.max)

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


# For a benchmark's files that give only one verdict on a whole pair. No rubric's key can start like this.
OVERALL = Dimension(key="overall", question="Which is better?", scale=Scale(min=-5, max=5)).model_copy(
    update={"key": "_overall"}
)


class Speakers(Shape):
    user: Phrase = "Person"
    assistant: Phrase = "Assistant"


class RubricWording(Shape):
    title: Text = ""
    instructions: Text = ""
    speakers: Speakers = Speakers()


class Rubric(RubricWording):
    unit: Literal["transcript", "turn", "pair"] = "transcript"
    dimensions: Annotated[tuple[Dimension, ...], Field(min_length=1)]
    subsets: dict[Phrase, Annotated[tuple[str, ...], Field(min_length=1)]] = {}
    translations: dict[Language, RubricWording] = {}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        keys = [dimension.key for dimension in self.dimensions]
        _refuse_repeats("key", map(folded, [*keys, *self.subsets]))
        for name, members in self.subsets.items():
            if stray := set(members) - set(keys):
                raise ValueError(f"the subset {quoted(name)} has {quoted(min(stray))}, which is no dimension's key")
        for dimension in self.dimensions:
            if self.is_on_pairs and not dimension.can_compare:
                raise ValueError(
                    f"on pairs, {dimension.key} needs the choices A, B and perhaps tie, or "
                    f"a scale of A's margin such as -5 to 5"
                )
            if odd := dimension.translations.keys() ^ self.translations.keys():
                raise ValueError(f"translations.{min(odd)} must be given for both the rubric and {dimension.key}")
        return self

    @cached_property
    def digest(self) -> str:
        # Without defaults, so that a field added in a later version leaves old hashes as they are.
        return content_hash(self.model_dump(mode="json", exclude_defaults=True))

    @cached_property
    def _by_key(self) -> dict[str, Dimension]:
        return {dimension.key: dimension for dimension in self.dimensions}

    @property
    def is_on_pairs(self) -> bool:
        return self.unit == "pair"

    @property
    def stored_dimensions(self) -> tuple[Dimension, ...]:
        return (*self.dimensions, OVERALL) if self.is_on_pairs else self.dimensions

    def mirrored(self, scores: Mapping[str, Score]) -> dict[str, Score]:
        return {key: self.dimension(key).mirrored(score) for key, score in scores.items()}

    def share_for_a(self, scores: Mapping[str, Score]) -> float | None:
        """Over a pair's dimensions, leaving out the descriptive ones."""
        shares = [
            1 - share if one.direction == "higher_is_worse" else share
            for one in self.stored_dimensions
            if one.key in scores
            and one.direction != "neither"
            and (share := one.share_for_a(scores[one.key])) is not None
        ]
        return sum(shares) / len(shares) if shares else None

    def dimension(self, key: str) -> Dimension:
        if key not in self._by_key:
            raise Refusal(f"the dimension {quoted(key)} is unknown; the rubric has {', '.join(self._by_key)}.")
        return self._by_key[key]

    def keys_for(self, names: Iterable[str]) -> list[str]:
        """The keys that these names of dimensions and subsets stand for, in the rubric's order."""
        known = {folded(name): keys for name, keys in (self.subsets | {key: (key,) for key in self._by_key}).items()}
        chosen = {key for name in names for key in known.get(folded(name)) or [self.dimension(name).key]}
        return [key for key in self._by_key if key in chosen]

    def check(
        self, scores: Mapping[str, object], keys: Sequence[str] = (), *, partial: bool = False
    ) -> dict[str, Score]:
        """A person's answers on `keys` (default: all) as they are stored. Only a draft may be `partial`."""
        checked = {key: self.dimension(key).check(value) for key, value in scores.items()}
        if not partial and (missing := [key for key in keys or self._by_key if key not in checked]):
            raise Refusal(f"there is no score for {', '.join(missing)}.")
        return {key: score for key, score in checked.items() if key in (keys or checked)}

    def form(self, language: str = "", keys: Sequence[str] = ()) -> "Form":
        """What people and judges alike are asked about an item: its dimensions, in its language if possible."""
        code = language_code(language)
        code = code if code in self.translations else ""
        asked = tuple(one.in_language(code) for one in self.dimensions if not keys or one.key in keys)
        return Form(self.translations.get(code, self), asked, code, self.digest, self.is_on_pairs)


@dataclass(frozen=True)
class Form:
    """`translation` is empty for the rubric's own wording."""

    wording: RubricWording
    dimensions: tuple[Dimension, ...]
    translation: str
    rubric_hash: str
    is_on_pairs: bool

    def __hash__(self) -> int:
        return hash((self.rubric_hash, *(dimension.question for dimension in self.dimensions)))

    @property
    def speakers(self) -> dict[str, str]:
        """The label of each role."""
        return {**self.wording.speakers.model_dump(), **other_speakers(self.translation)}
