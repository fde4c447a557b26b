"""A study's scores, read from the database in bulk."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from eqbench.agreement.arrays import Ints
from eqbench.reports.datasets.coding import as_number, intensities, intensity_keys
from eqbench.reports.datasets.dataset import Column
from eqbench.studies.models import Rating, Study
from eqbench.studies.ratings.explanations import failed_dimensions
from eqbench.studies.rounds.asking import Reading, kept_beside_failures
from eqbench.studies.rubrics.dimension import Dimension, Score

_READING = ("item", "rater", "repeat", "sides_swapped")
# Each is a Python object for every score, so only this many are held at a time.
_RATINGS_AT_A_TIME = 5000


def answers_in(study: Study, ratings: QuerySet[Rating]) -> dict[str, Column]:
    """Returns a column for each dimension and tag's intensity, in no order, with the ids of the items and raters."""
    dimensions = study.rubric.stored_dimensions
    keys = chain((each.key for each in dimensions), *(intensity_keys(each).values() for each in dimensions))
    parts, unscored = {key: [_column(_numbers([]), [])] for key in keys}, list[Reading]()
    rows = ratings.filter(state__in=["scored", "failed"]).values_list(*_READING, Cast("scores", TextField())).iterator()
    while batch := list(islice(rows, _RATINGS_AT_A_TIME)):
        # Parsing them as one list takes a third of the time.
        readings, scores = [row[:-1] for row in batch], json.loads(f"[{','.join([row[-1] for row in batch])}]")
        unscored += [reading for reading, given in zip(readings, scores, strict=True) if not given]
        for key, column in _scored(dimensions, _numbers(readings), scores):
            parts[key].append(column)
    for key, failures in _failures(study, ratings, unscored).items():
        parts[key].append(_column(_numbers(failures), [np.nan] * len(failures), failed=True))
    return {key: Column.joined(parts.pop(key)) for key in list(parts)}


def _numbers(readings: Sequence[Reading]) -> Ints:
    return np.array(readings, dtype=np.int64).reshape(-1, len(_READING))


def _column(readings: Ints, values: Sequence[float], *, failed: bool = False) -> Column:
    item, rater, repeat, swapped = readings.T
    return Column(item, rater, repeat, swapped > 0, np.array(values, dtype=np.float64), np.full(len(item), failed))


def _scored(
    dimensions: Sequence[Dimension], readings: Ints, scores: list[dict[str, Score]]
) -> Iterator[tuple[str, Column]]:
    """Sorts some ratings' scores into columns. Each distinct answer is turned into a number once."""
    number_of = {dimension.key: number for number, dimension in enumerate(dimensions)}
    asked = np.fromiter(map(number_of.__getitem__, chain.from_iterable(scores)), np.int64)
    answers = np.fromiter(chain.from_iterable(map(dict.values, scores)), object)
    rating = np.repeat(np.arange(len(scores)), list(map(len, scores)))
    for number, dimension in enumerate(dimensions):
        chosen = np.flatnonzero(asked == number)
        own, given = readings[rating[chosen]], answers[chosen].tolist()
        numbers = {answer: as_number(answer, dimension) for answer in set(given)}
        yield dimension.key, _column(own, list(map(numbers.__getitem__, given)))
        if dimension.intensity:
            yield from _intensities(dimension, own, given)


def _intensities(dimension: Dimension, readings: Ints, answers: list[Score]) -> Iterator[tuple[str, Column]]:
    by_key = defaultdict[str, dict[int, int]](dict)
    for row, answer in enumerate(answers):
        for key, intensity in intensities(answer, dimension).items():
            by_key[key][row] = intensity
    return ((key, _column(readings[list(given)], list(given.values()))) for key, given in by_key.items())


def _failures(study: Study, ratings: QuerySet[Rating], unscored: list[Reading]) -> dict[str, list[Reading]]:
    """Lists, by dimension, the calls that failed as a whole, and the imported ratings that failed in part."""
    failures = defaultdict[str, list[Reading]](list)
    if unscored:
        subsets = dict(study.items.exclude(dimension_keys=[]).values_list("pk", "dimension_keys"))
        asked, kept = [dimension.key for dimension in study.rubric.dimensions], kept_beside_failures(study)
        for reading in unscored:
            for key in set(subsets.get(reading[0]) or asked) - kept.get(reading, set()):
                failures[key].append(reading)
    imported = ratings.filter(state="scored", rater__kind="judge", rubric_hash="", kept_from=0)
    for row in imported.exclude(explanations={}).values_list(*_READING, "explanations").iterator():
        for key in failed_dimensions(row[-1]):
            failures[key].append(row[:-1])
    return failures
