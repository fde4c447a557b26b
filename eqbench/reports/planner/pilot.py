"""What a plan needs to know of a pilot study. It holds for any pay, power and difference, and so can be cached."""

from functools import partial

import numpy as np

from eqbench.agreement import Comparison, Thresholds
from eqbench.agreement.arrays import Floats, Ints, compact
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.results import Result
from eqbench.studies.plan.analysis import Analysis

LEAST_PILOT_ITEMS = 10
USUAL_ELO_DIFFERENCE = 50


class ScoreVariance(Result):
    """`variance` is that of a pair's share, or of the difference between two models' scores in one scenario."""

    variance: float
    explained_by_a_judge: float
    usual_difference: float
    is_of_pairs: bool


class PilotDimension(Result):
    """Where the variance cannot be estimated, `variance` is the reason."""

    label: str
    judges: dict[str, Comparison]
    variance: ScoreVariance | str


class Pilot(Result):
    """`defaults` are the plan's settings that the pilot has measured."""

    dimensions: dict[str, PilotDimension]
    thresholds: Thresholds
    simulated: bool
    defaults: dict[str, float]


def pilot_of(dataset: Dataset, analysis: Analysis, **defaults: float) -> Pilot:
    dimensions = {}
    for dimension in dataset.dimensions:
        data = DimensionData.of(dataset, dimension, analysis)
        judges = {name: data.compare(judge) for name, judge in data.active_judges.items()}
        dimensions[dimension.key] = PilotDimension(dimension.label, judges, _variance(data))
    return Pilot(dimensions, analysis.thresholds, dataset.is_simulated, defaults)


def _variance(data: DimensionData) -> ScoreVariance | str:
    dataset, people, scale = data.dataset, data.people, data.dimension.scale
    if not dataset.scoring.has_order(data.dimension):
        return "choices have no order"
    rated = people.counts > 0
    if rated.sum() < LEAST_PILOT_ITEMS:
        return f"a pilot needs {LEAST_PILOT_ITEMS} rated items"
    numbers, is_pair = partial(dataset.scoring.values, dimension=data.dimension), dataset.unit.is_comparison
    means = (people.sum_by_item(numbers(people.value)) / np.maximum(1, people.counts))[rated]
    groupings = [] if is_pair else [people.model[rated], people.scenario[rated]]
    residuals, freedom = _residuals(means, groupings)
    if not (variance := float(residuals @ residuals / freedom)) > 1e-12:
        return "people's scores do not vary"
    explained = 0.0
    for judge in data.active_judges.values():
        scores = numbers(judge.scores)[rated]
        if not np.isnan(scores).any() and (judged := _residuals(scores, groupings)[0]).std() > 1e-9:
            explained = max(explained, max(0, float(np.corrcoef(judged, residuals)[0, 1])) ** 2)
    usual = USUAL_ELO_DIFFERENCE if is_pair or not scale else (scale.max - scale.min) / 10
    return ScoreVariance(variance * (1 if is_pair else 2), explained, float(usual), is_pair)


def _residuals(values: Floats, groupings: list[Ints]) -> tuple[Floats, int]:
    """Subtracts group means where groups average two items or more, and returns the degrees of freedom left too."""
    values, freedom = values - values.mean(), len(values) - 1
    for labels in groupings:
        group, count = compact(labels)
        if 2 * count <= len(values) and freedom > count:
            values, freedom = values - (np.bincount(group, values) / np.bincount(group))[group], freedom - count + 1
    return values, freedom
