"""The same figures for each group of raters and each kind of item, since pooling flatters a judge."""

from itertools import combinations

import numpy as np

from eqbench.agreement.arrays import Mask
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.reports.analysis.answers import JudgeAnswers
from eqbench.reports.analysis.data import DimensionData, JudgeScores
from eqbench.reports.analysis.people import PeopleAgreement
from eqbench.reports.results import JsonFigure, Result, figures_of

MIN_ITEMS = 10
MOST_PARTS = 50


class GroupResult(Result):
    humans: PeopleAgreement
    judges: dict[str, JudgeAnswers]


class GroupPair(Result):
    groups: list[str]
    items: int
    kappa: JsonFigure
    difference: JsonFigure
    mae: JsonFigure
    pearson: JsonFigure
    spearman: JsonFigure
    kendall: JsonFigure


class JudgeOnPart(Result):
    items: int
    clusters: int
    human: JsonFigure
    agreement: JsonFigure
    gap: JsonFigure
    rescaled: JsonFigure
    bias: JsonFigure
    mae: JsonFigure
    pearson: JsonFigure
    spearman: JsonFigure
    kendall: JsonFigure


class BreakdownPart(Result):
    items: int
    judges: dict[str, JudgeOnPart]


class Breakdown(Result):
    parts: dict[str, BreakdownPart]
    items_left_out: int


def between_groups(data: DimensionData) -> list[GroupPair]:
    groups, between = {name: group.people for name, group in data.groups.items() if len(group.people.value)}, []
    for pair in combinations(groups, 2):
        first, second = (groups[name] for name in pair)
        shared, kappa = int((first.counts * second.counts > 0).sum()), data.kappa(first.consensus, second.consensus)
        between.append(GroupPair(list(pair), shared, kappa, **data.association(first.means, second.means)))
    return between


def by_kind_of_item(data: DimensionData) -> dict[str, Breakdown]:
    labels = data.dataset.labels
    # A handful of scenarios is as good as a category, and is not what gets resampled.
    scenarios_serve = not labels["category"][1] and len(labels["scenario"][1]) < MIN_SCENARIOS
    facets = ("model", "language", "scenario" if scenarios_serve else "category")[data.dataset.unit.is_comparison :]
    return {facet: _breakdown(data, facet) for facet in facets if len(labels[facet][1]) > 1 and data.active_judges}


def _breakdown(data: DimensionData, facet: str) -> Breakdown:
    (number, names), rated = data.dataset.labels[facet], data.people.counts > 0
    sizes = np.bincount(number[rated & (number >= 0)], minlength=len(names))
    largest = [index for index in np.argsort(-sizes, kind="stable")[:MOST_PARTS].tolist() if sizes[index] >= MIN_ITEMS]

    def by_part(judges: list[str]) -> list[dict[int, JudgeOnPart]]:
        chosen = {name: data.judges[name] for name in judges}
        figures = {index: _on_part(data, chosen, rated & (number == index)) for index in largest}
        return [{index: part[name] for index, part in figures.items()} for name in judges]

    keys = {name: data.key_with(judge) for name, judge in data.active_judges.items()}
    by_judge = data.dataset.parts.each(f"breakdown by {facet}", keys, by_part)
    parts = {
        names[index]: BreakdownPart(int(sizes[index]), {name: own[index] for name, own in by_judge.items()})
        for index in sorted(largest)
    }
    return Breakdown(parts, int(rated.sum() - sizes[largest].sum()))


def _on_part(data: DimensionData, judges: dict[str, JudgeScores], items: Mask) -> dict[str, JudgeOnPart]:
    comparisons, means = data.compare_on(items, judges.values()), data.people.means[items]
    return {
        name: JudgeOnPart(part.items, part.clusters, **figures_of(part), **data.errors(judge.scores[items], means))
        for (name, judge), part in zip(judges.items(), comparisons, strict=True)
    }
