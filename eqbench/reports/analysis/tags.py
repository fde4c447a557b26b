"""A dimension of tags, one tag at a time, and the intensities given to them."""

from dataclasses import replace

import numpy as np

from eqbench.agreement import Scores, alpha
from eqbench.agreement.means import mean_figures
from eqbench.agreement.resampling import Clusters
from eqbench.agreement.scores import UNKNOWN
from eqbench.reports.analysis.data import Report, View
from eqbench.reports.datasets.coding import intensity_keys
from eqbench.reports.datasets.dataset import Column


def by_tag(view: View) -> Report:
    people, each = view.people, {}
    for bit, tag in enumerate(view.dimension.tags):
        chosen = (people.value.astype(np.int64) >> bit & 1).astype(np.float64)
        figure = alpha(replace(people, value=chosen, are_sets=False), view.resampling, levels=["nominal"])
        each[tag] = {"chosen": int(chosen.sum()), "alpha": figure.levels["nominal"].as_json()}
    return {"each": each, "intensity": _intensity(view) if view.dimension.intensity else None}


def _intensity(view: View) -> Report:
    """An item and a tag make one unit, among those who chose that tag."""
    dataset, size = view.dataset, len(view.dataset.items)
    columns = [dataset.columns[key] for key in intensity_keys(view.dimension).values()]
    given = Column.joined(replace(column, item=column.item + index * size) for index, column in enumerate(columns))
    units, unit = np.unique(given.item, return_inverse=True)
    given, rater = replace(given, item=unit), given.rater
    rated_clusters = np.where(view.people.counts > 0, dataset.clusters[0], UNKNOWN)
    cluster = Clusters.of(rated_clusters, always=dataset.has_turns).of_item[units % max(1, size)]

    def scores(column: Column) -> Scores:
        found = Scores.from_rows(column.item, column.rater, column.value, n_items=len(units), scenario=cluster)
        return replace(found, is_clustered=True)

    people, judges = scores(given.where(dataset.is_human[rater])), {}
    for name, place in dataset.judges.items():
        own = given.where(rater == place)
        error = scores(own.readings_as_raters()).means - people.means
        figures = mean_figures({"bias": error, "mean_error": np.abs(error)}, cluster, noun="items with a shared tag")
        judges[name] = {kind: figure.as_json() for kind, figure in figures.items()}
    return {"alpha": alpha(people, view.resampling, levels=["interval"]).levels["interval"].as_json(), "judges": judges}
