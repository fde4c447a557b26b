"""Everything that one `load` brings, checked against the rubric before the database is touched."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from eqbench.errors import Refusal
from eqbench.studies.designs.answer_key import check_question
from eqbench.studies.hashing import canonical, hash_of
from eqbench.studies.loading.facts import DETAIL, Batch, ClaimedRating, Claims, item_facts
from eqbench.studies.loading.spool import CONVERSATIONS_A_BATCH, Spool, Topic
from eqbench.studies.readers.records import ItemRecord, LeftOut, PairRecord, Place, Record, ScoreRecord
from eqbench.studies.readers.values import is_failure, parse_score
from eqbench.studies.rubrics.dimension import OVERALL, Dimension
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import MAX_NAME_LENGTH, folded, quoted
from eqbench.studies.units.keys import conversation_and_turn, conversation_key, turn_key

ONLY_JUDGES_REPEAT = "only a judge has repeats; a person rates an item once."
_LONGEST_CONVERSATION = MAX_NAME_LENGTH - len("@1000")
_RECORDS_IN_MEMORY = 20_000


class Staging:
    def __init__(self, rubric: Rubric, spool: Spool) -> None:
        self.raters: dict[str, Claims] = {}
        self.left_out: Counter[str] = Counter()
        self.records = 0
        self._recent: dict[Topic, Batch] = defaultdict(Batch)
        self._is_spooled = False
        self.blank_scores = self.foreign_scores = 0
        self._model_and_scenario: dict[str, tuple[str, str]] = {}
        self._rubric = rubric
        self._keys = {folded(dimension.key): dimension.key for dimension in rubric.stored_dimensions}
        self._units = {folded(dimension.key): rubric.unit_of(dimension) for dimension in rubric.stored_dimensions}
        self.spool = spool

    def add(self, record: Record) -> None:
        self._count()
        if isinstance(record, LeftOut):
            self.left_out[record.what] += 1
        elif isinstance(record, ItemRecord):
            self._add_item(record)
        elif isinstance(record, PairRecord):
            self._add_pair(record)
        elif record.unit and not self._is_asked_for(record):
            self.foreign_scores += 1
        else:
            self._add_score(record)

    def _count(self) -> None:
        self.records += 1
        if not self.records % _RECORDS_IN_MEMORY:
            self._spill()

    def _is_asked_for(self, record: ScoreRecord) -> bool:
        fits = self._units.get(folded(record.dimension)) == record.unit
        return fits and (self._rubric.is_first_person or not record.is_own)

    @property
    def is_one_batch(self) -> bool:
        return not self._is_spooled and len(self._recent) <= CONVERSATIONS_A_BATCH

    def batches(self) -> Iterator[Batch]:
        if not self.is_one_batch:
            self._spill()
            return self.spool.batches()
        whole = Batch()
        for batch in self._recent.values():
            whole.merge(batch)
        return iter([whole])

    def _spill(self) -> None:
        self.spool.keep(self._recent)
        self._recent.clear()
        self._is_spooled = True

    def _about(self, item: str) -> Batch:
        key = conversation_and_turn(item)[0] if self._rubric.has_turns else item
        return self._recent[Topic(self._rubric.is_on_pairs, key)]

    def _item(self, key: str, place: Place, *, beside: Batch | None = None) -> Claims:
        if key not in (items := (beside or self._recent[Topic(False, key)]).items):
            items[key] = Claims(f"item {key}", place)
        return items[key]

    def _add_item(self, record: ItemRecord) -> None:
        given = item_facts(record)
        check_question(record, self._rubric)
        if self._rubric.has_turns and (conversation_and_turn(record.key)[1] or len(record.key) > _LONGEST_CONVERSATION):
            raise record.place.refusal(
                f"{quoted(record.key)} cannot be a conversation's id here: ids such as c1@2 name turns, and an id has "
                f"at most {_LONGEST_CONVERSATION} characters."
            )
        if record.messages:
            # First, so that a changed text is named as that, and not by its number of words.
            given = {"text_id": (digest := hash_of(text := canonical(record.messages))), **given}
            self.spool.keep_text(digest, text)
        if self._rubric.is_on_pairs or self._rubric.has_turns:
            # For its turns, or the pairs that it will be in.
            given[f"{DETAIL}dimensions"] = ";".join(self._asked(record))
        else:
            self._add_subset(record)
        self._item(record.key, record.place).add_given(given, record.place)
        if self._rubric.is_on_pairs:
            model, scenario = self._model_and_scenario.get(record.key, ("", ""))
            self._model_and_scenario[record.key] = (model or record.model, scenario or record.scenario)

    def _asked(self, record: ItemRecord | PairRecord) -> list[str]:
        try:
            return self._rubric.keys_for(record.dimensions)
        except Refusal as refusal:
            if record.is_foreign:
                return []
            raise record.place.refusal(str(refusal)) from refusal

    def _add_subset(self, record: ItemRecord | PairRecord) -> None:
        if keys := self._asked(record):
            claims = self._about(record.key).subsets.setdefault(record.key, Claims(f"item {record.key}", record.place))
            claims.add("dimensions", keys, record.place)

    def _pair(self, key: str, place: Place) -> Claims:
        return self._about(key).pairs.setdefault(key, Claims(f"item {key}", place))

    def _add_pair(self, record: PairRecord) -> None:
        if self._rubric.is_on_pairs:
            self.spool.keep_pair(record)
            self._add_subset(record)
        elif not record.is_foreign:
            raise record.place.refusal('this is a pair, and the study\'s rubric does not have unit = "pair".')

    def join_pairs(self, stored: Iterable[tuple[str, str, str]]) -> None:
        """Finds each side's transcript: by its id, or else by its model and scenario. `stored` has those three."""
        staged = ((key, *facts) for key, facts in self._model_and_scenario.items())
        keys_of: dict[tuple[str, str], set[str]] = {}
        for key, model, scenario in (*stored, *staged):
            keys_of.setdefault((model, scenario), set()).add(key)
        for record in self.spool.pairs():
            self._count()
            place, claims = record.place, self._pair(record.key, record.place)
            for name, side in (("transcript_a", record.a), ("transcript_b", record.b)):
                found = sorted(keys_of.get((side.model, record.scenario), ())) if record.scenario else []
                if len(found) > 1 and not side.transcript:
                    raise place.refusal(
                        f"{side.model} has several transcripts in {record.scenario}. Name one as {name}."
                    )
                key = side.transcript or (
                    found[0] if found else conversation_key(record.scenario or record.key, side.model)
                )
                self._item(key, place).add_given({"model": side.model, "scenario": record.scenario}, place)
                # A batch is checked by itself, before any is stored.
                self._item(key, place, beside=self._about(record.key))
                claims.add(name, key, place)
            claims.add("turn", record.turn, place)

    def _rated_item(self, record: ScoreRecord, dimension: Dimension) -> str:
        """Its key. In a study of turns, the turn may stand in the id or in a column."""
        place = record.place
        if not self._rubric.has_turns:
            (self._pair if self._rubric.is_on_pairs else self._item)(record.item, place)
            return record.item
        conversation, turn = conversation_and_turn(record.item)
        if turn and record.turn and turn != record.turn:
            raise place.refusal(f"the item is {record.item}, and the turn is {record.turn}.")
        key = turn_key(conversation, turn := turn or record.turn)
        if (self._rubric.unit_of(dimension) == "turn") != bool(turn):
            raise place.refusal(
                f"{dimension.key} is about a whole conversation, and {key} is a turn."
                if turn
                else f"{dimension.key} is about one reply. Say which: as the item {key}@2, or in a column named turn."
            )
        self._item(conversation, place)
        return key

    def _add_score(self, record: ScoreRecord) -> None:
        place, is_judge = record.place, record.kind == "judge"
        try:
            name = self._keys.get(folded(record.dimension), record.dimension)
            dimension = (
                OVERALL
                if is_judge and self._rubric.is_on_pairs and name == OVERALL.key
                else self._rubric.dimension(name)
            )
            failed = is_judge and is_failure(record.value, dimension)
            score = None if failed else parse_score(record.value, dimension, fractional=is_judge)
            if record.repeat > 1 and not is_judge:
                raise Refusal(ONLY_JUDGES_REPEAT)
            if record.is_own and (is_judge or not self._rubric.is_first_person):
                raise Refusal("only a person in a first-person study can have the purpose own.")
        except Refusal as refusal:
            raise place.refusal(str(refusal)) from refusal
        if score is None and not failed:
            self.blank_scores += 1
            return
        item = self._rated_item(record, dimension)
        rater = self.raters.setdefault(record.rater, Claims(f"rater {record.rater}", place))
        rater.add_given({"kind": record.kind, "group": record.group, "simulated": record.simulated}, place)
        key = (
            item,
            record.rater,
            record.repeat if is_judge else 0,
            is_judge and self._rubric.is_on_pairs and record.sides_swapped,
        )
        ratings = self._about(item).ratings
        if key not in ratings:
            first_stands = bool(record.unit) and not record.is_own
            ratings[key] = ClaimedRating(
                Claims(f"rater {record.rater} on item {item}", place, first_stands=first_stands)
            )
        rating = ratings[key]
        rating.seen_swapped |= self._rubric.is_on_pairs and record.sides_swapped
        rating.is_own |= record.is_own
        if not failed:
            rating.scores.add(dimension.key, score, place)
        if record.comment:
            rating.comments.setdefault(record.comment, dimension.key)
