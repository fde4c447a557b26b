"""What files say about items, raters and ratings, kept with where they say it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eqbench.errors import Refusal
from eqbench.studies.readers.records import ItemRecord, Place
from eqbench.studies.text import quoted
from eqbench.studies.transcripts.messages import reply_words

# Item, rater, repeat, and whether the sides were swapped.
RatingKey = tuple[str, str, int, bool]
DETAIL = "details."


@dataclass(slots=True)
class Claims:
    """What the files say about one item, rater or rating, and where they first say it."""

    subject: str
    place: Place
    values: dict[str, tuple[object, Place]] = field(default_factory=dict)
    # A benchmark's files list a comparison under both of its models.
    first_stands: bool = False

    def add(self, name: str, value: object, place: Place) -> None:
        earlier, earlier_place = self.values.setdefault(name, (value, place))
        if earlier != value and not self.first_stands:
            raise self._conflict(name, value, place, earlier, f"in {earlier_place}")

    def add_given(self, values: dict[str, object], place: Place) -> None:
        for name, value in values.items():
            if value:
                self.add(name, value, place)

    def merge(self, later: "Claims") -> None:
        for name, (value, place) in later.values.items():
            self.add(name, value, place)

    def beyond(self, stored: dict[str, object]) -> dict[str, object]:
        """What these claims add to what the study holds. Contradicting it is refused."""
        for name, (value, place) in self.values.items():
            if stored.get(name, value) != value and not self.first_stands:
                raise self._conflict(name, value, place, stored[name], "in the study already")
        return {name: value for name, (value, _) in self.values.items() if name not in stored}

    def _conflict(self, name: str, value: object, place: Place, other: object, where: str) -> Refusal:
        if name == "text_id":
            return place.refusal(f"{self.subject} has other messages {where}. Give this one an id of its own.")
        what = name.removeprefix(DETAIL)
        return place.refusal(
            f"{self.subject} has two values for {what}: {quoted(value)} here and {quoted(other)} {where}."
        )


@dataclass(slots=True)
class ClaimedRating:
    """With no score at all, it is a failed call. `comments` has the dimension that each was first given on."""

    scores: Claims
    comments: dict[str, str] = field(default_factory=dict)
    # A person's side order is no part of the key, as they rate a pair once.
    seen_swapped: bool = False
    is_own: bool = False

    def merge(self, later: "ClaimedRating") -> None:
        self.scores.merge(later.scores)
        self.comments |= {text: key for text, key in later.comments.items() if text not in self.comments}
        self.seen_swapped, self.is_own = self.seen_swapped or later.seen_swapped, self.is_own or later.is_own


@dataclass(slots=True)
class Batch:
    """All that is claimed about some conversations or pairs. `items` are the transcripts."""

    items: dict[str, Claims] = field(default_factory=dict)
    pairs: dict[str, Claims] = field(default_factory=dict)
    subsets: dict[str, Claims] = field(default_factory=dict)
    ratings: dict[RatingKey, ClaimedRating] = field(default_factory=dict)

    def merge(self, later: "Batch") -> None:
        for name in self.__slots__:
            own = getattr(self, name)
            for key, claimed in getattr(later, name).items():
                if own.setdefault(key, claimed) is not claimed:
                    own[key].merge(claimed)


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
    """One rating's comment, from those on its rows."""
    if len(dimension_of_comment) == 1:
        return next(iter(dimension_of_comment))
    return "\n".join(f"{dimension}: {comment}" for comment, dimension in dimension_of_comment.items())
