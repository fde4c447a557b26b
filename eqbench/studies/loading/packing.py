"""A batch of facts as bytes, for the spool. Plain tuples are pickled several times as fast as instances."""

import pickle
from typing import Any

from eqbench.studies.loading.facts import Batch, Facts, PersonsRows, RatingFacts, RatingKey
from eqbench.studies.readers.records import Place

_Plain = tuple[Any, ...]


def packed(batch: Batch) -> tuple[bytes, bytes | None]:
    """Returns the batch without its ratings, and then those if it has any."""
    by_key = [
        [(key, _plain_facts(facts)) for key, facts in some.items()] if some else ()
        for some in (batch.transcripts, batch.pairs, batch.subsets)
    ]
    ratings = [(tuple(key), _plain_rating(rating)) for key, rating in batch.ratings.items()]
    return pickle.dumps(by_key), pickle.dumps(ratings) if ratings else None


def unpacked(items: bytes, ratings: bytes | None) -> Batch:
    by_key = [{key: _facts(plain) for key, plain in some} if some else {} for some in pickle.loads(items)]
    rated = {RatingKey._make(key): _rating(plain) for key, plain in pickle.loads(ratings)} if ratings else {}
    return Batch(by_key[0], by_key[1], by_key[2], rated)


def _plain_facts(facts: Facts) -> _Plain:
    return (
        facts.subject,
        tuple(facts.place),
        facts.values,
        facts.places,
        facts.keep_first,
        facts.advice,
        facts.fallbacks,
    )


def _facts(plain: _Plain) -> Facts:
    subject, place, values, places, keep_first, advice, fallbacks = plain
    return Facts(subject, Place._make(place), values, places, keep_first, advice, fallbacks)


def _plain_rating(rating: RatingFacts) -> _Plain:
    return (
        _plain_facts(rating.scores),
        rating.comments,
        rating.sides_swapped,
        rating.is_own,
        rating.rows and [(_plain_facts(rows.scores), rows[1:]) for rows in rating.rows],
        rating.probabilities and _plain_facts(rating.probabilities),
        rating.failed_dimensions,
    )


def _rating(plain: _Plain) -> RatingFacts:
    scores, comments, swapped, is_own, rows, probabilities, failed = plain
    rows = rows and [PersonsRows(_facts(facts), *rest) for facts, rest in rows]
    return RatingFacts(_facts(scores), comments, swapped, is_own, rows, probabilities and _facts(probabilities), failed)
