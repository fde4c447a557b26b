"""Sorts people's rows into first ratings and retests, which can be done only once each file has been read whole."""

from collections import defaultdict
from pathlib import PurePath

from eqbench.errors import Refusal
from eqbench.studies.loading.facts import Batch, Facts, PersonsRows, RatingFacts, RatingKey
from eqbench.studies.readers.records import Place
from eqbench.studies.readers.retests import FIRST_RETEST, Repeats, advice_on_files

_IF_A_RETEST = (
    " If the person rated it again, mark the later rating: with retest in a column named purpose, or with 2 in one "
    "named repeat."
)
_IF_ANOTHER_RETEST = " If the person rated it once more, give the later rating a higher number in the column repeat."


class RetestSorter:
    def __init__(self) -> None:
        self._by_file: dict[str, Repeats] = defaultdict(Repeats)

    def observe(self, batch: Batch) -> None:
        for rating in batch.ratings.values():
            if _repeats(rating):
                for (file, dimension), alike in _by_file_and_dimension(rating.rows).items():
                    self._by_file[file].observe([rows.answer(dimension) for rows in alike])
            else:
                for rows in rating.rows:
                    self._by_file[rows.scores.place.file].scores += len(rows.scores.values)

    def refuse_suspect_files(self) -> None:
        for file, repeats in self._by_file.items():
            if suspicion := repeats.suspicion():
                raise Refusal(
                    f"{file}: {suspicion} If it says what was rated, make it a part of the item or the dimension. If "
                    "people did rate twice, name it repeat if it numbers their ratings, or else remove it."
                )

    def remarks(self) -> list[str]:
        files = self._by_file.items()
        return [f"{PurePath(file).name}: {remark}" for file, repeats in files for remark in repeats.remarks()]

    def sorted(self, batch: Batch) -> Batch:
        """Returns the batch with people's rows made into ratings, and refuses those that contradict each other."""
        ratings = {}
        for key, rating in batch.ratings.items():
            if not rating.rows:
                ratings[key] = rating
            elif first := _only_rating(rating):
                ratings[key] = first
            else:
                ratings.update(self._ratings(key, rating))
        return Batch(batch.transcripts, batch.pairs, batch.subsets, ratings)

    def _ratings(self, key: RatingKey, given: RatingFacts) -> dict[RatingKey, RatingFacts]:
        by_repeat: dict[int, RatingFacts] = {}
        for (file, dimension), alike in _by_file_and_dimension(given.rows).items():
            answers = [rows.answer(dimension) for rows in alike]
            for rows, answer, repeat in zip(alike, answers, self._by_file[file].numbers(answers), strict=True):
                if repeat not in by_repeat:
                    by_repeat[repeat] = _started(given, repeat, answer.place)
                rating, scores = by_repeat[repeat], by_repeat[repeat].scores
                if scores.values.get(dimension, answer.score) != answer.score:
                    scores.advice = advice_on_files(answer.place, scores.place_of(dimension)) + scores.advice
                scores.add(dimension, answer.score, answer.place)
                rating.sides_swapped |= rows.sides_swapped
                if rows.comment:
                    rating.comments.setdefault(rows.comment, dimension)
        if given.scores.values:
            by_repeat.setdefault(0, given)
        return {RatingKey(key.item, key.rater, repeat, False): rating for repeat, rating in by_repeat.items()}


def _started(given: RatingFacts, repeat: int, place: Place) -> RatingFacts:
    advice = _IF_ANOTHER_RETEST if repeat else _IF_A_RETEST
    scores = Facts(given.scores.subject, place, keep_first=given.scores.keep_first, advice=advice)
    rating = RatingFacts(scores, is_own=given.is_own and not repeat)
    if given.scores.values and not repeat:
        # This is what other tools' files say about the same rating.
        rating.merge(RatingFacts(given.scores, given.comments))
    return rating


def _only_rating(given: RatingFacts) -> RatingFacts | None:
    """Returns the first rating, in the usual case that the rows plainly hold nothing else."""
    if _repeats(given):
        return None
    first = given.rows[0].scores
    scores = Facts(first.subject, first.place, {**first.values}, {**first.places}, given.scores.keep_first)
    rating, scores.advice = RatingFacts(scores, {}, False, given.is_own), _IF_A_RETEST
    for rows in given.rows:
        if rows.is_retest or rows.repeat >= FIRST_RETEST:
            return None
        if rows.scores is not first:
            scores.merge(rows.scores)
        rating.sides_swapped |= rows.sides_swapped
        if rows.comment:
            rating.comments.setdefault(rows.comment, next(iter(rows.scores.values)))
    return rating


def has_repeats(batch: Batch) -> bool:
    return any(map(_repeats, batch.ratings.values()))


def _repeats(rating: RatingFacts) -> bool:
    """Tells whether a person's rows name a dimension twice, or a rating that another tool's file has too."""
    if len(rating.rows) < 2:
        return bool(rating.rows and rating.scores.values)
    dimensions = [dimension for rows in rating.rows for dimension in rows.scores.values]
    return bool(rating.scores.values) or len(set(dimensions)) < len(dimensions)


def _by_file_and_dimension(given: list[PersonsRows]) -> dict[tuple[str, str], list[PersonsRows]]:
    grouped: dict[tuple[str, str], list[PersonsRows]] = {}
    for rows in given:
        for dimension in rows.scores.values:
            grouped.setdefault((rows.scores.place.file, dimension), []).append(rows)
    return grouped
