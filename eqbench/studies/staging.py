"""Everything that one `load` brings, checked against the rubric and itself before the database is touched."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Text
from eqbench.studies.readers.records import ItemRecord, Place, Record, ScoreRecord
from eqbench.studies.readers.values import parse_score
from eqbench.studies.rubric import Rubric
from eqbench.studies.text import folded, quoted

DETAIL = "details."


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
        self.raters: dict[str, Claims] = {}
        self.ratings: dict[tuple[str, str], Claims] = {}
        self.comments: dict[tuple[str, str], dict[str, None]] = {}
        self.blank_scores = 0
        self._rubric = rubric
        self._keys = {folded(dimension.key): dimension.key for dimension in rubric.dimensions}
        self._spool = spool

    def add(self, record: Record) -> None:
        if isinstance(record, ItemRecord):
            self._add_item(record)
        else:
            self._add_score(record)

    def texts(self) -> Iterator[Text]:
        self._spool.seek(0)
        return (Text(*json.loads(line)) for line in self._spool)

    def _item(self, key: str, place: Place) -> Claims:
        if key not in self.items:
            self.items[key] = Claims(f"item {key}", place)
        return self.items[key]

    def _add_item(self, record: ItemRecord) -> None:
        digest = content_hash(record.messages) if record.messages else None
        if digest:
            self._spool.write(json.dumps([digest, record.messages]) + "\n")
        given: dict[str, object] = {
            "text_id": digest,
            "model": record.model,
            "scenario": record.scenario,
            "language": record.language,
            "simulated": record.simulated,
            **{DETAIL + name: value for name, value in record.details.items()},
        }
        self._item(record.key, record.place).add_given(given, record.place)

    def _add_score(self, record: ScoreRecord) -> None:
        place = record.place
        try:
            dimension = self._rubric.dimension(self._keys.get(folded(record.dimension), record.dimension))
            score = parse_score(record.value, dimension, fractional=record.kind == "judge")
        except Refusal as refusal:
            raise place.refusal(str(refusal)) from refusal
        if score is None:
            self.blank_scores += 1
            return
        self._item(record.item, place)
        rater = self.raters.setdefault(record.rater, Claims(f"rater {record.rater}", place))
        rater.add_given({"kind": record.kind, "group": record.group, "simulated": record.simulated}, place)
        pair = (record.item, record.rater)
        if pair not in self.ratings:
            self.ratings[pair] = Claims(f"rater {record.rater} on item {record.item}", place)
        self.ratings[pair].add(dimension.key, score, place)
        if record.comment:
            self.comments.setdefault(pair, {})[record.comment] = None
