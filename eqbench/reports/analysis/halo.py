"""Halo: how far the dimensions move together in one rater's scores."""

from itertools import combinations

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats
from eqbench.agreement.association import correlation
from eqbench.reports.analysis.view import Report, View


def halo(views: list[View]) -> Report | None:
    """People's figures come from single ratings, not their means, so that they compare with a judge's."""
    scales = [view for view in views if view.dimension.scale and len(view.dataset.columns[view.dimension.key].item)]
    if len(scales) < 2:
        return None
    dataset = scales[0].dataset
    rating_of = [view.people.item * len(dataset.raters) + view.people.rater for view in scales]
    ratings = np.unique(np.concatenate(rating_of))
    people = {}
    for view, rating in zip(scales, rating_of, strict=True):
        people[view.dimension.key] = np.full(len(ratings), np.nan)
        people[view.dimension.key][np.searchsorted(ratings, rating)] = view.people.value
    judges = {name: {view.dimension.key: view.judges[name].scores for view in scales} for name in dataset.judges}
    return {"people": _correlations(people), "judges": {name: _correlations(scores) for name, scores in judges.items()}}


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
