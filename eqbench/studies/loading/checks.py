"""Checks records against the rubric, and adds what they say to the spool. The database is not touched."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from eqbench.errors import Refusal
from eqbench.studies.hashing import hash_of
from eqbench.studies.loading.facts import DETAIL, Batch, Facts, facts_in, item_facts
from eqbench.studies.loading.scores import ScoreChecker
from eqbench.studies.loading.spellings import noted
from eqbench.studies.loading.spool import Spool
from eqbench.studies.readers.layouts.ratings import is_asked_for
from eqbench.studies.readers.lengths import warnings_on_lengths
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.overlap import warnings_on_overlap
from eqbench.studies.readers.reading import Doubt
from eqbench.studies.readers.records import ItemRecord, LeftOut, PairRecord, Place, RatedItem, Record, ScoreRecord, Side
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.transcripts.messages import canonical_messages
from eqbench.studies.units.keys import conversation_key


class RecordChecker:
    def __init__(self, rubric: Rubric, spool: Spool, options: ReadOptions | None = None) -> None:
        self.left_out: Counter[str] = Counter()
        self.scores = ScoreChecker(rubric, spool, options or ReadOptions(rubric=rubric), self.left_out)
        self.foreign_scores = 0
        self._rubric, self._unit, self._spool = rubric, rubric.unit_type, spool
        self._model_and_scenario: dict[str, tuple[str, str]] = {}
        self._lengths: dict[str, Place] = {}
        self.remarks: list[str] = []

    def check(
        self,
        records: Iterable[Record],
        stored_transcripts: Iterable[tuple[str, str, str]],
        stored_pairs: Iterable[str] = (),
    ) -> None:
        """Checks all the records. Pairs may name stored transcripts, each given as its key, model and scenario.

        `stored_pairs` are the keys of those whose sides are known.
        """
        for record in records:
            if not isinstance(record, ScoreRecord):
                self._spool.count_records()
                self._add(noted(record, self._spool.spellings))
                continue
            self._spool.count_records(1 + len(record.more))
            if is_asked_for(record, self._rubric):
                self.scores.add(record)
            else:
                self.foreign_scores += 1
        reader = self.scores.reader
        doubts = [*reader.finish(), *warnings_on_lengths(self._lengths), *self._spool.spellings.warnings()]
        doubts += warnings_on_overlap("item", self.scores.by_people, self.scores.by_judges)
        self.remarks = [*reader.remarks(), *map(Doubt, doubts)]
        if self._unit.is_comparison:
            self._find_sides(stored_transcripts, set(stored_pairs))

    def _add(self, record: Record) -> None:
        if isinstance(record, LeftOut):
            self.left_out[record.what] += 1
        elif isinstance(record, ItemRecord):
            self._add_transcript(record)
        elif isinstance(record, PairRecord):
            self._add_pair(record)
        elif isinstance(record, RatedItem):
            self._add_rated_item(record)

    def _batch_of(self, item: str) -> Batch:
        return self._spool.about(self._unit.conversation_of(item), is_pair=self._unit.is_comparison)

    def _transcript(self, key: str, place: Place) -> Facts:
        return facts_in(self._spool.about(key).transcripts, key, place)

    def _facts(self, record: ItemRecord) -> dict[str, object]:
        if not record.messages and (length := record.details.get("reply_words")):
            self._lengths.setdefault(length, record.place)
        return item_facts(record)

    def _add_transcript(self, record: ItemRecord) -> None:
        try:
            self._rubric.design_type.check_transcript(self._rubric, record.messages, record.details)
            self._unit.check_transcript_key(record.key)
        except Refusal as refusal:
            raise record.place.refusal(str(refusal)) from refusal
        given = self._facts(record)
        if record.messages:
            # The text comes first, so that a changed one is named as that, and not by its number of words.
            given = {"text_id": (digest := hash_of(text := canonical_messages(record.messages))), **given}
            self._spool.add_text(digest, text)
        if self._unit.is_whole_transcript:
            self._add_subset(record)
        else:
            given[f"{DETAIL}dimensions"] = ";".join(self._subset(record))
        self._transcript(record.key, record.place).add_given(given, record.place)
        if self._unit.is_comparison:
            model, scenario = self._model_and_scenario.get(record.key, ("", ""))
            self._model_and_scenario[record.key] = (model or record.model, scenario or record.scenario)

    def _add_rated_item(self, record: RatedItem) -> None:
        if (details := record.details).key not in self.scores.by_people and details.key not in self.scores.by_judges:
            return
        if record.pair:
            self._spool.add_pair(record)
        else:
            self._transcript(details.key, details.place).add_fallbacks(self._facts(details))

    def _subset(self, record: ItemRecord | PairRecord) -> list[str]:
        try:
            return self._rubric.keys_for(record.dimensions)
        except Refusal as refusal:
            if record.is_foreign:
                return []
            raise record.place.refusal(str(refusal)) from refusal

    def _add_subset(self, record: ItemRecord | PairRecord) -> None:
        if keys := self._subset(record):
            facts_in(self._batch_of(record.key).subsets, record.key, record.place).add("dimensions", keys, record.place)

    def _add_pair(self, record: PairRecord) -> None:
        if self._unit.is_comparison:
            self._spool.add_pair(record)
            self._add_subset(record)
        elif not record.is_foreign:
            raise record.place.refusal('this is a pair, and the study\'s rubric does not have unit = "pair".')

    def _find_sides(self, stored: Iterable[tuple[str, str, str]], with_sides: set[str]) -> None:
        """Finds the transcript on each side of each pair: by its id, or else by its model and scenario."""
        keys_of: dict[tuple[str, str], set[str]] = defaultdict(set)
        for key, model, scenario in (*stored, *((key, *facts) for key, facts in self._model_and_scenario.items())):
            keys_of[model, scenario].add(key)
        for record in self._spool.pairs():
            self._spool.count_records()
            if isinstance(record, PairRecord):
                self._add_sides(record, keys_of)
                with_sides.add(record.key)
            elif (pair := record.pair) and pair.key not in with_sides:
                with_sides.add(pair.key)
                for key in self._add_sides(self._unambiguous(pair, keys_of), keys_of):
                    self._transcript(key, pair.place).add_fallbacks(item_facts(record.details))

    def _unambiguous(self, pair: PairRecord, keys_of: Mapping[tuple[str, str], set[str]]) -> PairRecord:
        """Gives a side that is only a model a transcript of its own, where no single one can be meant."""
        a, b = (
            Side(conversation_key(pair.key, f"{side.model} ({name})"), side.model)
            if pair.a == pair.b or (pair.scenario and len(keys_of[side.model, pair.scenario]) > 1)
            else side
            for name, side in (("A", pair.a), ("B", pair.b))
        )
        return replace(pair, a=a, b=b)

    def _add_sides(self, record: PairRecord, keys_of: Mapping[tuple[str, str], set[str]]) -> list[str]:
        place, batch, scenario, keys = record.place, self._batch_of(record.key), record.scenario, []
        pair = facts_in(batch.pairs, record.key, place)
        for name, side in (("transcript_a", record.a), ("transcript_b", record.b)):
            found = sorted(keys_of[side.model, scenario]) if scenario else []
            if len(found) > 1 and not side.transcript:
                raise place.refusal(f"{side.model} has several transcripts in {scenario}. Name one as {name}.")
            key = side.transcript or (found[0] if found else conversation_key(scenario or record.key, side.model))
            self._transcript(key, place).add_given({"model": side.model, "scenario": scenario}, place)
            # The pair's batch needs its sides too, because each batch is tried by itself before any is stored.
            facts_in(batch.transcripts, key, place)
            pair.add(name, key, place)
            keys.append(key)
        pair.add("turn", record.turn, place)
        return keys
