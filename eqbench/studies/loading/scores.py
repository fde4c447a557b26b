"""Checks a load's scores against the rubric, and adds them to the ratings in the spool."""

from collections import Counter
from collections.abc import Hashable

from eqbench.errors import Refusal
from eqbench.studies.loading.facts import Facts, PersonsRows, RatingFacts, RatingKey, facts_in
from eqbench.studies.loading.spool import Spool
from eqbench.studies.ratings.probabilities import Distribution, distribution_of
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.probabilities import UNUSABLE, has_probabilities, likeliest, read_probabilities
from eqbench.studies.readers.records import Place, ScoreRecord
from eqbench.studies.readers.scores import Failed, ScoreReader
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import folded

# A cell's dimension, what it holds, and the probabilities beside it.
_Read = tuple[Dimension, Score | Failed | None, Distribution]
_MOST_REMEMBERED = 20_000


class ScoreChecker:
    def __init__(self, rubric: Rubric, spool: Spool, options: ReadOptions, left_out: Counter[str]) -> None:
        self.reader = ScoreReader(options)
        # The keys of the conversations or pairs that were scored.
        self.by_people, self.by_judges = set[str](), set[str]()
        # The second counts those of the blank ones that hold a code for no score.
        self.blank = self.coded = 0
        self._rubric, self._unit, self._spool, self._options = rubric, rubric.unit_type, spool, options
        self._left_out = left_out
        self._dimensions = {folded(dimension.key): dimension for dimension in rubric.stored_dimensions}
        # A table repeats a few texts in its cells, and a few facts about its raters.
        self._known: dict[tuple[str, str, str], _Read] = {}
        self._raters: set[tuple[str, str, str, bool]] = set()

    def add(self, record: ScoreRecord) -> None:
        """Takes the record's scores together, up to one that needs more than its value stored."""
        place, kind, scores, item = record.place, record.kind, None, ""
        known = {} if record.probabilities or record.is_own else self._known
        for line, name, value in [(place.line, record.dimension, record.value), *record.more]:
            try:
                read = known.get((kind, name, value)) if isinstance(value, str) else None
                dimension, score, distribution = read or self._read(record, _on(line, place), name, value)
                if score is None:
                    continue
                if not item or self._unit.is_part_of_conversation:
                    item = self._unit.rated_item(self._rubric, record.item, record.turn, dimension)
            except Refusal as refusal:
                raise _on(line, place).refusal(str(refusal)) from refusal
            key, is_plain = dimension.key, not (distribution or score is Failed.CALL)
            if scores and is_plain and key not in scores.values:
                scores.values[key], scores.places[key] = score, line
            else:
                scores = self._add_first(record, item, _on(line, place), key, score, distribution)

    def _read(self, record: ScoreRecord, place: Place, name: str, value: object) -> _Read:
        is_judge, dimension = record.kind == "judge", self._dimensions.get(folded(name))
        if not (dimension and is_judge):
            dimension = self._rubric.dimension(dimension.key if dimension else name)
        cell = self.reader.read(value, dimension, place, is_judge=is_judge)
        failed, score = (True, None) if cell is Failed.CALL else (False, cell)
        score, distribution = self._with_probabilities(record, dimension, score, is_usable=is_judge and not failed)
        failed |= is_judge and score is None and self._options.blank_is_failure
        if record.is_own and (is_judge or not self._rubric.design_type.has_participants):
            raise Refusal("only a person in a first-person study can have the purpose own.")
        if score is None and not failed:
            self.blank += 1
            self.coded += self.reader.is_missing(value)
        elif isinstance(value, str) and not (failed or record.probabilities) and len(self._known) < _MOST_REMEMBERED:
            self._known[record.kind, name, value] = dimension, score, distribution
        return dimension, Failed.CALL if failed else score, distribution

    def _with_probabilities(
        self, record: ScoreRecord, dimension: Dimension, score: Score | None, *, is_usable: bool
    ) -> tuple[Score | None, Distribution]:
        """Returns the row's score, or its likeliest answer if it has none, and its probabilities."""
        if not record.probabilities:
            return score, {}
        if is_usable and not dimension.tags and score != NOT_APPLICABLE:
            weights = read_probabilities(record.probabilities, dimension)
            score = likeliest(weights, dimension) if weights and score is None else score
            if score != NOT_APPLICABLE:
                return score, distribution_of(weights)
        if has_probabilities(record.probabilities):
            self._left_out[UNUSABLE] += 1
        return score, {}

    def _add_first(
        self, record: ScoreRecord, item: str, place: Place, key: str, score: Score | Failed, distribution: Distribution
    ) -> Facts | None:
        """Adds one score. Returns the facts that take the record's next scores, if those need only be put there."""
        rating, swapped = self._rating(record, item, place), record.sides_swapped and self._unit.is_comparison
        rating.is_own |= record.is_own
        if not (record.kind == "judge" or record.unit):
            scores, when = Facts(rating.scores.subject, place, {key: score}, {}), record.rated_at
            unread = self._unread(record)
            rating.rows.append(
                PersonsRows(scores, record.comment, swapped, record.repeat, record.is_retest, when, unread)
            )
            return scores
        rating.sides_swapped |= swapped
        if score is Failed.CALL:
            rating.failed_dimensions += (key,)
        else:
            rating.scores.add(key, score, place)
        if distribution:
            rating.add_probabilities(key, distribution, place)
        if record.comment:
            rating.comments.setdefault(record.comment, key)
        return rating.scores if rating.scores.place.file == place.file else None

    def _rating(self, record: ScoreRecord, item: str, place: Place) -> RatingFacts:
        is_judge, is_pair, about = record.kind == "judge", self._unit.is_comparison, self._unit.conversation_of(item)
        (self.by_judges if is_judge else self.by_people).add(about)
        if (said := (record.rater, record.kind, record.group, record.simulated)) not in self._raters:
            rater = facts_in(self._spool.raters, record.rater, place, "rater")
            rater.add_given({"kind": record.kind, "group": record.group, "simulated": record.simulated}, place)
            self._raters.add(said)
        batch = self._spool.about(about, is_pair=is_pair)
        facts_in(batch.pairs if is_pair else batch.transcripts, about, place)
        key = RatingKey(item, record.rater, record.repeat * is_judge, is_judge and is_pair and record.sides_swapped)
        if not (rating := batch.ratings.get(key)):
            keep_first = bool(record.unit) and not record.is_own
            scores = Facts(f"rater {record.rater} on item {item}", place, {}, {}, keep_first)
            rating = batch.ratings[key] = RatingFacts(scores)
        return rating

    def _unread(self, record: ScoreRecord) -> dict[str, Hashable]:
        # A cell may hold a whole conversation, and it only matters whether two are alike.
        unread: dict[str, Hashable] = {column: hash(str(cell)) for column, cell in record.unread.items()}
        if record.turn and not self._unit.is_part_of_conversation:
            unread["turn"] = record.turn
        return unread


def _on(line: int, place: Place) -> Place:
    return place if line == place.line else Place(place.file, line)
