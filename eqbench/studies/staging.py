"""Everything that one `load` brings, checked against the rubric and itself before the database is touched."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.messages import Message, reply_words
from eqbench.studies.readers.records import ItemRecord, Place, Record, ScoreRecord
from eqbench.studies.readers.values import is_failure, parse_score
from eqbench.studies.rubric import Rubric
from eqbench.studies.text import folded, quoted

DETAIL = "details."
ONLY_JUDGES_REPEAT = "only a judge has repeats; a person rates an item once."


@dataclass(slots=True)
class Claims:
    """What the files say about one item, rater or rating, and where they first say it."""

    subject: str
    place: Place
    values: dict[str, tuple[object, Place]] = field(default_factory=dict)

    def add(self, name: str, value: object, place: Place) -> None:
        earlier, earlier_place = self.values.setdefault(name, (value, place))
        if earlier != value:
            raise self._conflict(name, value, place, earlier, f"in {earlier_place}")

    def add_given(self, values: dict[str, object], place: Place) -> None:
        for name, value in values.items():
            if value:
                self.add(name, value, place)

    def beyond(self, stored: dict[str, object]) -> dict[str, object]:
        """What these claims add to what the study holds. Contradicting it is refused."""
        for name, (value, place) in self.values.items():
            if stored.get(name, value) != value:
                raise self._conflict(name, value, place, stored[name], "in the study already")
        return {name: value for name, (value, _) in self.values.items() if name not in stored}

    def _conflict(self, name: str, value: object, place: Place, other: object, where: str) -> Refusal:
        if name == "text_id":
            return place.refusal(f"{self.subject} has other messages {where}. Give this one an id of its own.")
        what = name.removeprefix(DETAIL)
        return place.refusal(
            f"{self.subject} has two values for {what}: {quoted(value)} here and {quoted(other)} {where}."
        )


class Staging:
    def __init__(self, rubric: Rubric, spool: IO[str]) -> None:
        """Texts wait in `spool`, a temporary file, because a large study's would not fit in memory."""
        self.items: dict[str, Claims] = {}
        self.subsets: dict[str, Claims] = {}
        self.raters: dict[str, Claims] = {}
        self.ratings: dict[tuple[str, str, int], Claims] = {}
        self.comments: dict[tuple[str, str, int], dict[str, str]] = {}
        self.blank_scores = 0
        self._rubric = rubric
        self._keys = {folded(dimension.key): dimension.key for dimension in rubric.dimensions}
        self._spool = spool

    def add(self, record: Record) -> None:
        if isinstance(record, ItemRecord):
            self._add_item(record)
        else:
            self._add_score(record)

    def texts(self) -> Iterator[tuple[str, list[Message]]]:
        self._spool.seek(0)
        return (json.loads(line) for line in self._spool)

    def _item(self, key: str, place: Place) -> Claims:
        if key not in self.items:
            self.items[key] = Claims(f"item {key}", place)
        return self.items[key]

    def _add_item(self, record: ItemRecord) -> None:
        given = item_facts(record)
        if record.messages:
            self._spool.write(json.dumps([given["text_id"], record.messages]) + "\n")
        self._item(record.key, record.place).add_given(given, record.place)
        if record.dimensions:
            try:
                keys = self._rubric.keys_for(record.dimensions)
            except Refusal as refusal:
                raise record.place.refusal(str(refusal)) from refusal
            claims = self.subsets.setdefault(record.key, Claims(f"item {record.key}", record.place))
            claims.add("dimensions", keys, record.place)

    def _add_score(self, record: ScoreRecord) -> None:
        place, is_judge = record.place, record.kind == "judge"
        try:
            dimension = self._rubric.dimension(self._keys.get(folded(record.dimension), record.dimension))
            failed = is_judge and is_failure(record.value, dimension)
            score = None if failed else parse_score(record.value, dimension, fractional=is_judge)
            if record.repeat > 1 and not is_judge:
                raise Refusal(ONLY_JUDGES_REPEAT)
        except Refusal as refusal:
            raise place.refusal(str(refusal)) from refusal
        if score is None and not failed:
            self.blank_scores += 1
            return
        self._item(record.item, place)
        rater = self.raters.setdefault(record.rater, Claims(f"rater {record.rater}", place))
        rater.add_given({"kind": record.kind, "group": record.group, "simulated": record.simulated}, place)
        key = (record.item, record.rater, record.repeat if is_judge else 0)
        if key not in self.ratings:
            self.ratings[key] = Claims(f"rater {record.rater} on item {record.item}", place)
        # A rating with no score at all is a failed call.
        if not failed:
            self.ratings[key].add(dimension.key, score, place)
        if record.comment:
            self.comments.setdefault(key, {}).setdefault(record.comment, dimension.key)


def item_facts(record: ItemRecord) -> dict[str, object]:
    return {
        "text_id": content_hash(record.messages) if record.messages else None,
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
