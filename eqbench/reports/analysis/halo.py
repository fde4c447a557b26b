"""Halo: how far the dimensions move together in one rater's scores."""

import math
from itertools import combinations

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats, Ints, distinct
from eqbench.agreement.association import correlation, correlation_matrix
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.results import JsonFigure, Result


class DimensionPair(Result):
    dimensions: list[str]
    pearson: JsonFigure


class Correlations(Result):
    mean_size: JsonFigure
    pairs: list[DimensionPair]


class Halo(Result):
    """People's figures come from single ratings, not their means, so that they compare with a judge's."""

    people: Correlations
    judges: dict[str, Correlations]


class HaloScores:
    """Collects the scores on each scale, one dimension at a time."""

    def __init__(self) -> None:
        self._people: dict[str, tuple[Ints, Floats]] = {}
        self._judges: dict[str, dict[str, Floats]] = {}

    def add(self, data: DimensionData) -> None:
        key, people = data.dimension.key, data.people
        if data.dimension.scale and len(data.dataset.columns[key].item):
            rating = people.item * len(data.dataset.raters) + people.rater
            self._people[key] = rating.astype(np.min_scalar_type(rating.max(initial=0))), people.value
            for name, judge in data.judges.items():
                self._judges.setdefault(name, {})[key] = judge.scores

    def correlations(self) -> Halo | None:
        if len(self._people) < 2:
            return None
        ratings = distinct(np.concatenate([rating for rating, _ in self._people.values()]))
        people = {key: np.full(len(ratings), np.nan) for key in self._people}
        for key, (rating, value) in self._people.items():
            people[key][np.searchsorted(ratings, rating)] = value
        return Halo(_correlations(people), {name: _correlations(scores) for name, scores in self._judges.items()})


def _correlations(scores: dict[str, Floats]) -> Correlations:
    pairs, matrix = [], correlation_matrix(np.array(list(scores.values()))).tolist()
    for (row, first), (column, second) in combinations(enumerate(scores), 2):
        r = matrix[row][column]
        figure = correlation(scores[first], scores[second], "pearson") if math.isnan(r) else Figure(r)
        # Without intervals: people's ratings of one item are not independent.
        pairs.append(DimensionPair([first, second], figure if figure.value is None else Figure(figure.value)))
    sizes = [abs(pair.pearson.value) for pair in pairs if pair.pearson.value is not None]
    return Correlations(
        Figure(float(np.mean(sizes))) if sizes else Figure.undefined("no two dimensions both vary"), pairs
    )
