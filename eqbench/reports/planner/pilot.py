"""What a plan needs to know of a pilot study. It holds for any pay, power and difference, and so can be kept."""

import math
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from eqbench.agreement import Comparison, Thresholds
from eqbench.agreement.arrays import Floats, Ints, compact
from eqbench.reports.analysis.data import Report, View
from eqbench.reports.datasets.coding import shares_for_a
from eqbench.reports.datasets.dataset import Dataset
from eqbench.studies.plan.analysis import Analysis

LEAST_PILOT_ITEMS = 10
USUAL_ELO_DIFFERENCE = 50


@dataclass(frozen=True)
class Spread:
    """`variance` is that of a pair's share, or of the difference between two models' scores in one scenario."""

    variance: float
    explained_by_a_judge: float
    usual_difference: float
    is_on_pairs: bool


@dataclass(frozen=True)
class PilotDimension:
    """Where there is no `spread`, the reason stands in its place."""

    label: str
    judges: dict[str, Comparison]
    spread: Spread | str


@dataclass(frozen=True)
class Pilot:
    dimensions: dict[str, PilotDimension]
    thresholds: Thresholds
    simulated: bool

    def as_json(self) -> Report:
        """JSON has no infinity, which is a figure's default degrees of freedom."""
        return asdict(self, dict_factory=lambda fields: {name: one for name, one in fields if one != math.inf})

    @classmethod
    def from_json(cls, data: Report) -> Self:
        return TypeAdapter(cls).validate_python(data)


def pilot_of(dataset: Dataset, analysis: Analysis) -> Pilot:
    dimensions = {}
    for dimension in dataset.dimensions:
        view = View.of(dataset, dimension, analysis)
        judges = {name: view.compare(judge) for name, judge in view.active_judges.items()}
        dimensions[dimension.key] = PilotDimension(dimension.label, judges, _spread(view))
    return Pilot(dimensions, analysis.thresholds, dataset.is_simulated)


def _spread(view: View) -> Spread | str:
    dataset, people, scale = view.dataset, view.people, view.dimension.scale
    if not (scale or dataset.is_on_pairs):
        return "choices have no order"
    rated = people.counts > 0
    if rated.sum() < LEAST_PILOT_ITEMS:
        return f"a pilot needs {LEAST_PILOT_ITEMS} rated items"

    def numbers(values: Floats) -> Floats:
        return shares_for_a(values, view.dimension) if dataset.is_on_pairs else values

    means = (people.sum_by_item(numbers(people.value)) / np.maximum(1, people.counts))[rated]
    groupings = [] if dataset.is_on_pairs else [people.model[rated], people.scenario[rated]]
    residuals, freedom = _residuals(means, groupings)
    if not (variance := float(residuals @ residuals / freedom)) > 1e-12:
        return "people's scores do not vary"
    explained = 0.0
    for judge in view.active_judges.values():
        scores = numbers(judge.scores)[rated]
        if not np.isnan(scores).any() and (own := _residuals(scores, groupings)[0]).std() > 1e-9:
            explained = max(explained, max(0, float(np.corrcoef(own, residuals)[0, 1])) ** 2)
    usual = USUAL_ELO_DIFFERENCE if dataset.is_on_pairs or not scale else (scale.max - scale.min) / 10
    return Spread(variance * (1 if dataset.is_on_pairs else 2), explained, usual, dataset.is_on_pairs)


def _residuals(values: Floats, groupings: list[Ints]) -> tuple[Floats, int]:
    """Without each group's mean, where groups have two items on average; and the degrees of freedom left."""
    values, freedom = values - values.mean(), len(values) - 1
    for labels in groupings:
        group, count = compact(labels)
        if 2 * count <= len(values) and freedom > count:
            values, freedom = values - (np.bincount(group, values) / np.bincount(group))[group], freedom - count + 1
    return values, freedom
