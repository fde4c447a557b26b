"""What files say about transcripts, pairs, raters and ratings, with the place of each value."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from eqbench.errors import Refusal, shortened
from eqbench.studies.readers.records import ItemRecord, Place
from eqbench.studies.readers.retests import Answer
from eqbench.studies.text import quoted, refuse_respelled_number
from eqbench.studies.transcripts.messages import reply_words

# The prefix of the facts that go into a transcript's details.
DETAIL = "details."


class Conflict(Refusal):
    """A file contradicts the study, in a value that the load could replace."""


class RatingKey(NamedTuple):
    item: str
    rater: str
    repeat: int
    # A person's other order of the sides is a retest, so only a judge's is part of the key.
    sides_swapped: bool


@dataclass(slots=True)
class Facts:
    """The values that files give for one subject. Two different values for one name are refused."""

    subject: str
    place: Place
    values: dict[str, object] = field(default_factory=dict)
    # Where each value stands, unless at `place`. A number is another line of the same file.
    places: dict[str, Place | int] = field(default_factory=dict)
    # A benchmark's files list a comparison under both of its models, so a second value is ignored.
    keep_first: bool = False
    # What the refusal of a second value ends with.
    advice: str = ""
    # What ratings say of their item. It counts only where nothing else gives a value.
    fallbacks: Mapping[str, object] | None = None

    def add(self, name: str, value: object, place: Place) -> None:
        if name not in self.values:
            self.values[name] = value
            if place != self.place:
                self.places[name] = place.line if (place.file, place.path) == self.place[::2] else place
        elif self.values[name] != value and not self.keep_first:
            raise self._conflict(name, value, place, self.values[name], f"in {self.place_of(name)}")

    def place_of(self, name: str) -> Place:
        place = self.places.get(name, self.place)
        return Place(self.place.file, place, self.place.path) if isinstance(place, int) else place

    def add_given(self, values: dict[str, object], place: Place) -> None:
        """Adds the values that are not empty."""
        for name, value in values.items():
            if value:
                self.add(name, value, place)

    def add_fallbacks(self, values: Mapping[str, object]) -> None:
        self.fallbacks = {name: value for name, value in values.items() if value} | dict(self.fallbacks or {})

    def get(self, name: str) -> object:
        return self.values.get(name)

    def merge(self, later: "Facts") -> None:
        for name, value in later.values.items():
            self.add(name, value, later.place_of(name))
        if later.fallbacks:
            self.add_fallbacks(later.fallbacks)

    def additions_to(self, stored: Mapping[str, object], *, replace: bool = False) -> dict[str, object]:
        """Returns the values that the study lacks. Any that contradict it are refused, or with `replace` returned."""
        if not stored:
            return dict(self.values)
        differing = self.differing_from(stored)
        for name in () if replace or self.keep_first else differing:
            here = self.values[name], self.place_of(name)
            raise Conflict(*self._conflict(name, *here, stored[name], "in the study already").args)
        return {
            name: value for name, value in self.values.items() if name not in stored or (replace and name in differing)
        }

    def differing_from(self, stored: Mapping[str, object]) -> list[str]:
        return [name for name, value in self.values.items() if stored.get(name, value) != value]

    def _conflict(self, name: str, value: object, place: Place, other: object, where: str) -> Refusal:
        if name == "text_id":
            return place.refusal(f"{self.subject} has other messages {where}. Give this one an id of its own.")
        what = shortened(name.removeprefix(DETAIL))
        return place.refusal(
            f"{self.subject} has two values for {what}: {quoted(value)} here and {quoted(other)} {where}.{self.advice}"
        )


class PersonsRows(NamedTuple):
    """A person's scores from rows that differ in nothing else. The last four fields are as in `Answer`."""

    scores: Facts
    comment: str
    sides_swapped: bool
    repeat: int
    is_retest: bool
    rated_at: str
    unread: Mapping[str, Hashable]

    def answer(self, dimension: str) -> Answer:
        score, place = self.scores.values[dimension], self.scores.place_of(dimension)
        return Answer(score, place, self.repeat, self.is_retest, self.rated_at, self.unread)


@dataclass(slots=True)
class RatingFacts:
    """One rating. It is a failed call if it has no scores. `comments` maps each comment to its first dimension."""

    scores: Facts
    comments: dict[str, str] = field(default_factory=dict)
    sides_swapped: bool = False
    is_own: bool = False
    # A person's rows wait here until it is known which of them are retests.
    rows: list[PersonsRows] = field(default_factory=list)
    probabilities: Facts | None = None
    failed_dimensions: tuple[str, ...] = ()

    def add_probabilities(self, dimension: str, distribution: object, place: Place) -> None:
        self.probabilities = self.probabilities or Facts(f"the distribution of {self.scores.subject}", place)
        self.probabilities.add(dimension, distribution, place)

    def merge(self, later: "RatingFacts") -> None:
        self.scores.merge(later.scores)
        self.rows += later.rows
        self.failed_dimensions += later.failed_dimensions
        if later.probabilities:
            for dimension, distribution in later.probabilities.values.items():
                self.add_probabilities(dimension, distribution, later.probabilities.place_of(dimension))
        for text, dimension in later.comments.items():
            self.comments.setdefault(text, dimension)
        self.sides_swapped, self.is_own = self.sides_swapped or later.sides_swapped, self.is_own or later.is_own


@dataclass(slots=True)
class Batch:
    """All the facts about some conversations or pairs, by key. `subsets` are the dimensions that items are asked."""

    transcripts: dict[str, Facts] = field(default_factory=dict)
    pairs: dict[str, Facts] = field(default_factory=dict)
    subsets: dict[str, Facts] = field(default_factory=dict)
    ratings: dict[RatingKey, RatingFacts] = field(default_factory=dict)

    def merge(self, later: "Batch") -> None:
        for name in self.__slots__:
            if more := getattr(later, name):
                merged = getattr(self, name)
                for key, facts in more.items():
                    if merged.setdefault(key, facts) is not facts:
                        merged[key].merge(facts)


def facts_in(by_key: dict[str, Facts], key: str, place: Place, noun: str = "item") -> Facts:
    """Returns the facts under this key, which start at `place` if there are none yet."""
    if key not in by_key:
        by_key[key] = Facts(f"{noun} {key}", place)
    return by_key[key]


def refuse_case_variants(by_name: Mapping[str, Facts], spellings: dict[str, str]) -> None:
    """Refuses R1 beside r1, since a guess either way would corrupt the figures. `spellings` is by folded name."""
    for name, facts in by_name.items():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise facts.place.refusal(
                f"{facts.subject} differs from {other} only in letter case. Spell them alike, or rename one."
            )
    for name, facts in by_name.items():
        refuse_respelled_number(f"{facts.place}: {facts.subject}", name, spellings)


def item_facts(record: ItemRecord) -> dict[str, object]:
    return {
        "reply_words": reply_words(record.messages),
        "model": record.model,
        "scenario": record.scenario,
        "language": record.language,
        "simulated": record.simulated,
        **{DETAIL + name: value for name, value in record.details.items()},
    }


def joined(dimension_of_comment: Mapping[str, str]) -> str:
    """Joins the comments on a rating's rows into one."""
    if len(dimension_of_comment) < 2:
        return "".join(dimension_of_comment)
    return "\n".join(f"{dimension}: {comment}" for comment, dimension in dimension_of_comment.items())
