"""The rubric as data, and the form that it gives for one item."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from eqbench.phrases import PhrasedRefusal
from eqbench.shapes import Phrase, Shape, Text, matching
from eqbench.studies.designs import DESIGNS
from eqbench.studies.designs.base import Design
from eqbench.studies.hashing import content_hash
from eqbench.studies.rubrics.dimension import Dimension, Language, Score, SettingError, refuse_repeats
from eqbench.studies.text import folded, language_code, phrased_list, quoted
from eqbench.studies.transcripts.messages import other_speakers
from eqbench.studies.units import UNITS
from eqbench.studies.units.base import Unit


def _one_of(names: Collection[str]) -> AfterValidator:
    *others, last = map(repr, names)
    return matching("|".join(names), f"must be {', '.join(others)} or {last}")


class Speakers(Shape):
    user: Phrase = "Person"
    assistant: Phrase = "Assistant"


class RubricWording(Shape):
    title: Text = ""
    instructions: Text = ""
    speakers: Speakers = Speakers()


class Rubric(RubricWording):
    unit: Annotated[str, _one_of(UNITS)] = "transcript"
    design: Annotated[str, _one_of(DESIGNS)] = "rating"
    dimensions: Annotated[tuple[Dimension, ...], Field(min_length=1)]
    subsets: dict[Phrase, Annotated[tuple[str, ...], Field(min_length=1)]] = {}
    translations: dict[Language, RubricWording] = {}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        keys = [dimension.key for dimension in self.dimensions]
        paths = [("dimensions", index, "key") for index in range(len(keys))]
        refuse_repeats(
            "key", map(folded, [*keys, *self.subsets]), [*paths, *(("subsets", name) for name in self.subsets)]
        )
        for name, members in self.subsets.items():
            if stray := set(members) - set(keys):
                raise ValueError(f"the subset {quoted(name)} has {quoted(min(stray))}, which is no dimension's key")
        for dimension in self.dimensions:
            if odd := dimension.translations.keys() ^ self.translations.keys():
                raise ValueError(f"translations.{min(odd)} must be given for both the rubric and {dimension.key}")
        return self

    @model_validator(mode="after")
    def _suits_its_unit_and_design(self) -> Self:
        UNITS[self.unit].check_rubric(self)
        allowed = [name for name, unit in UNITS.items() if not unit.is_comparison]
        for number, dimension in enumerate(self.dimensions, start=1):
            if dimension.unit not in (None, *allowed):
                names = " or ".join(map(repr, allowed))
                raise ValueError(f"dimension {number} ({dimension.key}): unit must be {names}")
        for index, dimension in enumerate(self.dimensions):
            if self.unit_of(dimension) not in (self.unit_type, UNITS["transcript"]):
                raise ValueError(f"{dimension.key} needs the unit of the other dimensions, or transcript")
            if self.design_type.has_participants != bool(dimension.part):
                message = f'{dimension.key} needs a part if the design is "first_person", and none otherwise'
                raise SettingError(message, "dimensions", index, "part")
            try:
                self.design_type.check_dimension(self, dimension)
            except ValueError as error:
                raise SettingError(str(error), "dimensions", index) from None
        return self

    @cached_property
    def digest(self) -> str:
        # Defaults are left out, so that a field added in a later version leaves old hashes as they are.
        return content_hash(self.model_dump(mode="json", exclude_defaults=True))

    @cached_property
    def _by_key(self) -> dict[str, Dimension]:
        return {dimension.key: dimension for dimension in self.dimensions}

    @cached_property
    def unit_type(self) -> Unit:
        """The unit of the study's items. Beside it, some dimensions may be about the whole conversation."""
        return min(map(self.unit_of, self.dimensions), key=lambda unit: unit.is_whole_transcript)

    @property
    def design_type(self) -> Design:
        return DESIGNS[self.design]

    @property
    def example_count(self) -> int:
        return sum(len(wording.examples) for each in self.dimensions for wording in each.wordings.values())

    def unit_of(self, dimension: Dimension) -> Unit:
        return UNITS[dimension.unit or self.unit]

    def keys_on(self, turn: int | None, subset: Sequence[str] = ()) -> list[str]:
        """Returns the keys of the dimensions about a turn, or for None about the whole conversation."""
        return [
            dimension.key
            for dimension in self.dimensions
            if self.unit_of(dimension).is_part_of_conversation == bool(turn) and (not subset or dimension.key in subset)
        ]

    @property
    def stored_dimensions(self) -> tuple[Dimension, ...]:
        return (*self.dimensions, *self.unit_type.extra_dimensions)

    def share_for_a(self, scores: Mapping[str, Score]) -> float | None:
        """Returns side A's mean share of the wins on a pair, leaving out the descriptive dimensions."""
        shares = [
            1 - share if dimension.direction == "higher_is_worse" else share
            for dimension in self.stored_dimensions
            if dimension.key in scores
            and dimension.direction != "neither"
            and (share := dimension.share_for_a(scores[dimension.key])) is not None
        ]
        return sum(shares) / len(shares) if shares else None

    def dimension(self, key: str) -> Dimension:
        if key not in self._by_key:
            raise PhrasedRefusal("unknown_dimension", key=quoted(key), keys=phrased_list(self._by_key, 50))
        return self._by_key[key]

    def keys_for(self, names: Iterable[str]) -> list[str]:
        """Returns the keys that these names of dimensions and subsets stand for, in the rubric's order."""
        if not (names := list(names)):
            return []
        known = {folded(name): keys for name, keys in (self.subsets | {key: (key,) for key in self._by_key}).items()}
        chosen = {key for name in names for key in known.get(folded(name)) or [self.dimension(name).key]}
        return [key for key in self._by_key if key in chosen]

    def check(
        self, scores: Mapping[str, object], keys: Sequence[str] = (), *, partial: bool = False
    ) -> dict[str, Score]:
        """Returns a person's answers on `keys` (default: all) as they are stored. Only a draft may be `partial`."""
        checked = {key: self.dimension(key).check(value) for key, value in scores.items()}
        if not partial and (missing := [key for key in keys or self._by_key if key not in checked]):
            raise PhrasedRefusal("no_score_for", keys=phrased_list(missing, 50))
        return {key: score for key, score in checked.items() if key in (keys or checked)}

    def form(self, language: str = "", keys: Sequence[str] = ()) -> "Form":
        """Returns what people and judges alike are asked about an item, in its language if possible."""
        code = language_code(language)
        code = code if code in self.translations else ""
        asked = tuple(dimension.in_language(code) for dimension in self.dimensions if not keys or dimension.key in keys)
        is_on_whole = any(self.unit_of(dimension).is_whole_transcript for dimension in asked)
        unit = UNITS["transcript"] if is_on_whole else self.unit_type
        return Form(self.translations.get(code, self), asked, code, self.digest, unit, self.design_type)


@dataclass(frozen=True)
class Form:
    """The questions on one item. `translation` is empty for the rubric's own wording."""

    wording: RubricWording
    dimensions: tuple[Dimension, ...]
    translation: str
    rubric_hash: str
    unit: Unit
    design: Design

    def __hash__(self) -> int:
        return hash(
            (self.rubric_hash, *((dimension.question, *dimension.labels.values()) for dimension in self.dimensions))
        )

    def with_options(self, options: Sequence[str], shuffle_seed: str = "") -> Self:
        """Puts the item's options into the questions. They are shuffled if there is a seed."""

        def filled(dimension: Dimension) -> Dimension:
            if 0 < dimension.about_option <= len(options):
                return dimension.model_copy(update={"name": options[dimension.about_option - 1]})
            if not (dimension.picks_option and options):
                return dimension
            labels = dict(zip(dimension.choices, options, strict=False))
            order = (
                sorted(labels, key=lambda choice: content_hash([shuffle_seed, labels[choice]]))
                if shuffle_seed
                else labels
            )
            return dimension.model_copy(update={"choices": tuple(order), "labels": labels})

        return replace(self, dimensions=tuple(map(filled, self.dimensions)))

    @property
    def speakers(self) -> dict[str, str]:
        """The label of each role."""
        return {**self.wording.speakers.model_dump(), **other_speakers(self.translation)}
