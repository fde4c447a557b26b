"""Halo: how far the dimensions move together in one rater's scores."""

from itertools import combinations

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.association import correlation
from eqbench.reports.analysis.data import Report, View


class Halo:
    """People's figures come from single ratings, not their means, so that they compare with a judge's."""

    def __init__(self) -> None:
        self._people: dict[str, tuple[Ints, Floats]] = {}
        self._judges: dict[str, dict[str, Floats]] = {}

    def add(self, view: View) -> None:
        key, people = view.dimension.key, view.people
        if view.dimension.scale and len(view.dataset.columns[key].item):
            self._people[key] = people.item * len(view.dataset.raters) + people.rater, people.value
            for name, judge in view.judges.items():
                self._judges.setdefault(name, {})[key] = judge.scores

    def figures(self) -> Report | None:
        if len(self._people) < 2:
            return None
        ratings = np.unique(np.concatenate([rating for rating, _ in self._people.values()]))
        people = {key: np.full(len(ratings), np.nan) for key in self._people}
        for key, (rating, value) in self._people.items():
            people[key][np.searchsorted(ratings, rating)] = value
        judges = {name: _correlations(scores) for name, scores in self._judges.items()}
        return {"people": _correlations(people), "judges": judges}


def _correlations(scores: dict[str, Floats]) -> Report:
    # Without intervals: people's ratings of one item are not independent.
    found = {pair: correlation(scores[pair[0]], scores[pair[1]], "pearson") for pair in combinations(scores, 2)}
    figures = {pair: figure if figure.value is None else Figure(figure.value) for pair, figure in found.items()}
    sizes = [abs(figure.value) for figure in figures.values() if figure.value is not None]
    mean = Figure(float(np.mean(sizes))) if sizes else Figure.undefined("no two dimensions both vary")
    return {
        "mean_size": mean.as_json(),
        "pairs": [{"dimensions": list(pair), "pearson": figure.as_json()} for pair, figure in figures.items()],
    }
