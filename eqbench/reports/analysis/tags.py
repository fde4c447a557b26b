"""A dimension of tags, one tag at a time, and the intensities given to them."""

from dataclasses import replace

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.means import mean_figures
from eqbench.agreement.resampling import Clusters
from eqbench.agreement.scores import UNKNOWN
from eqbench.reports.analysis.data import DimensionData, usual_alpha
from eqbench.reports.datasets.coding import intensity_keys
from eqbench.reports.datasets.dataset import Column
from eqbench.reports.results import JsonFigure, Result


class TagAgreement(Result):
    chosen: int
    alpha: JsonFigure


class IntensityError(Result):
    bias: JsonFigure
    mean_error: JsonFigure


class IntensityResult(Result):
    """An item and a tag make one unit, among those who chose that tag."""

    alpha: JsonFigure
    judges: dict[str, IntensityError]


class TagsResult(Result):
    each: dict[str, TagAgreement]
    intensity: IntensityResult | None


def by_tag(data: DimensionData) -> TagsResult:
    each = {}
    for bit, tag in enumerate(data.dimension.tags):
        chosen = replace(data.people, value=1.0 * (data.people.value.astype(np.int64) >> bit & 1), are_sets=False)
        each[tag] = TagAgreement(int(chosen.value.sum()), usual_alpha(chosen, data.resampling))
    return TagsResult(each, _intensity(data) if data.dimension.intensity else None)


def _intensity(data: DimensionData) -> IntensityResult:
    dataset, size = data.dataset, len(data.dataset.items)
    columns = [dataset.columns[key] for key in intensity_keys(data.dimension).values()]
    answers = Column.joined(replace(column, item=column.item + index * size) for index, column in enumerate(columns))
    units, unit = np.unique(answers.item, return_inverse=True)
    answers, rated_clusters = replace(answers, item=unit), np.where(data.people.counts, dataset.clusters[0], UNKNOWN)
    cluster = Clusters.of(rated_clusters, always=dataset.unit.is_part_of_conversation).of_item[units % max(1, size)]

    def scores(column: Column) -> Scores:
        by_unit = Scores.from_rows(column.item, column.rater, column.value, n_items=len(units), scenario=cluster)
        return replace(by_unit, is_clustered=True)

    people, judges = scores(answers.where(dataset.is_human[answers.rater])), {}
    for name, index in dataset.judges.items():
        error = scores(answers.where(answers.rater == index).readings_as_raters()).means - people.means
        figures = mean_figures({"bias": error, "mean_error": np.abs(error)}, cluster, noun="items with a shared tag")
        judges[name] = IntensityError(**figures)
    return IntensityResult(usual_alpha(people, data.resampling), judges)
