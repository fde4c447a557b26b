"""The rubric as data, and the form that it gives for one item."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from eqbench.errors import Refusal
from eqbench.shapes import Phrase, Shape, Text
from eqbench.studies.hashing import content_hash
from eqbench.studies.rubrics.dimension import OVERALL, Dimension, Language, Score, Unit, refuse_repeats
from eqbench.studies.text import folded, language_code, quoted
from eqbench.studies.transcripts.messages import other_speakers

# What the answers are held against: other raters', the participant's own, or a key.
Design = Literal["rating", "first_person", "answer_key"]
# The unit of each part of a first-person rubric, and the setting that its answers need.
_PARTS = {
    "mood_before": ("transcript", "scale"),
    "mood_after": ("transcript", "scale"),
    "shift": ("turn", "tags"),
    "did": ("turn", "choices"),
    "wanted": ("turn", "choices"),
    "preference": ("turn", "picks_option"),
    "closing": ("transcript", ""),
    "branch": ("transcript", "scale"),
}


class Speakers(Shape):
    user: Phrase = "Person"
    assistant: Phrase = "Assistant"


class RubricWording(Shape):
    title: Text = ""
    instructions: Text = ""
    speakers: Speakers = Speakers()


class Rubric(RubricWording):
    unit: Unit = "transcript"
    design: Design = "rating"
    dimensions: Annotated[tuple[Dimension, ...], Field(min_length=1)]
    subsets: dict[Phrase, Annotated[tuple[str, ...], Field(min_length=1)]] = {}
    translations: dict[Language, RubricWording] = {}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        keys = [dimension.key for dimension in self.dimensions]
        refuse_repeats("key", map(folded, [*keys, *self.subsets]))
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

    @model_validator(mode="after")
    def _suits_its_design(self) -> Self:
        if self.is_on_pairs and (self.design != "rating" or any(one.unit for one in self.dimensions)):
            raise ValueError("a rubric on pairs takes no design, and its dimensions no unit of their own")
        for one in self.dimensions:
            if self.is_first_person != bool(one.part):
                raise ValueError(f'{one.key} needs a part if the design is "first_person", and none otherwise')
            unit, answer = _PARTS[one.part] if one.part else ("transcript", "")
            if self.design != "rating" and (self.unit_of(one) != unit or (answer and not getattr(one, answer))):
                raise ValueError(f'{one.key} needs unit = "{unit}"{answer and f" and {answer}"}')
            if self.design == "rating" and (one.picks_option or one.about_option):
                raise ValueError(f"{one.key} asks about options, which only tests and first-person studies have")
            if one.part == "preference" and len(one.choices) != 2:
                raise ValueError(f"{one.key} needs two choices: for the reply, and for the alternative")
        if self.is_first_person and not self.has_turns:
            raise ValueError('a first-person rubric needs a dimension with unit = "turn"')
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
    def is_first_person(self) -> bool:
        return self.design == "first_person"

    @property
    def is_a_test(self) -> bool:
        return self.design == "answer_key"

    @property
    def has_right_answers(self) -> bool:
        """Then models are tested, and none is a judge."""
        return self.design != "rating"

    @cached_property
    def has_turns(self) -> bool:
        return any(self.unit_of(one) == "turn" for one in self.dimensions)

    def unit_of(self, dimension: Dimension) -> Unit:
        return dimension.unit or self.unit

    def keys_on(self, turn: int | None, subset: Sequence[str] = ()) -> list[str]:
        """Those that are asked about a turn, or with None about the whole conversation."""
        own = (one.key for one in self.dimensions if (self.unit_of(one) == "turn") == bool(turn))
        return [key for key in own if not subset or key in subset]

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
        unit: Unit = "turn" if all(self.unit_of(one) == "turn" for one in asked) else "transcript"
        wording = self.translations.get(code, self)
        return Form(wording, asked, code, self.digest, "pair" if self.is_on_pairs else unit, self.design)


@dataclass(frozen=True)
class Form:
    """`translation` is empty for the rubric's own wording."""

    wording: RubricWording
    dimensions: tuple[Dimension, ...]
    translation: str
    rubric_hash: str
    unit: Unit
    design: Design

    @property
    def is_on_pairs(self) -> bool:
        return self.unit == "pair"

    def __hash__(self) -> int:
        return hash((self.rubric_hash, *((one.question, *one.labels.values()) for one in self.dimensions)))

    def with_options(self, options: Sequence[str], lot: str = "") -> Self:
        """With the item's options in its questions. A `lot` shuffles them, and the same one in the same way."""

        def filled(one: Dimension) -> Dimension:
            if 0 < one.about_option <= len(options):
                return one.model_copy(update={"name": options[one.about_option - 1]})
            if not (one.picks_option and options):
                return one
            labels = dict(zip(one.choices, options, strict=False))
            order = sorted(labels, key=lambda choice: content_hash([lot, labels[choice]])) if lot else labels
            return one.model_copy(update={"choices": tuple(order), "labels": labels})

        return replace(self, dimensions=tuple(map(filled, self.dimensions)))

    @property
    def speakers(self) -> dict[str, str]:
        """The label of each role."""
        return {**self.wording.speakers.model_dump(), **other_speakers(self.translation)}
