"""All of a report's figures on one dimension."""

from dataclasses import replace
from typing import Self

from eqbench.agreement import Figure, Thresholds, alpha
from eqbench.agreement.alpha import Level, usual_level
from eqbench.reports.analysis.breakdowns import Breakdown, GroupPair, GroupResult, by_group, by_kind_of_item
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.analysis.disagreements import Disagreement, largest_disagreements
from eqbench.reports.analysis.judges import AmongJudges, JudgeResult, against_people, among_judges
from eqbench.reports.analysis.people import PeopleAgreement, among_people
from eqbench.reports.analysis.tags import TagsResult, by_tag
from eqbench.reports.analysis.verdicts import JudgeVerdict, verdicts_on
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.results import JsonFigure, Result
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import Scale


class DimensionResult(Result):
    label: str
    question: str
    unit: str
    level: Level
    tags: TagsResult | None
    scale: Scale | None
    bins: list[str]
    humans: PeopleAgreement
    judges: dict[str, JudgeResult]
    panel: JudgeResult | None
    among_judges: AmongJudges | None
    groups: dict[str, GroupResult]
    between_groups: list[GroupPair]
    breakdowns: dict[str, Breakdown]
    disagreements: list[Disagreement]

    @property
    def alpha(self) -> Figure:
        return self.humans.alpha[self.level]

    @property
    def verdicts(self) -> list[JudgeVerdict]:
        by_group = (judge for group in self.groups.values() for judge in group.judges.values())
        return [*self.judges.values(), *filter(None, [self.panel]), *by_group]

    def corrected(self, thresholds: Thresholds, family: int) -> Self:
        """Marks which verdicts still hold when corrected for a `family` of that many."""
        groups = {
            name: replace(
                group, judges={key: judge.corrected(thresholds, family) for key, judge in group.judges.items()}
            )
            for name, group in self.groups.items()
        }
        judges = {name: judge.corrected(thresholds, family) for name, judge in self.judges.items()}
        return replace(
            self, judges=judges, panel=self.panel and self.panel.corrected(thresholds, family), groups=groups
        )


def dimension_result(data: DimensionData) -> DimensionResult:
    dimension, unit, (groups, between_groups) = data.dimension, data.dataset.unit, by_group(data)
    return DimensionResult(
        label=dimension.label,
        question=dimension.question,
        unit="transcript" if unit.is_part_of_conversation and not data.is_on_turns else unit.name,
        level=usual_level(data.people),
        tags=by_tag(data) if dimension.tags else None,
        scale=dimension.scale,
        bins=data.bins.labels,
        humans=among_people(data),
        judges={name: against_people(data, judge) for name, judge in data.judges.items()},
        panel=against_people(data, data.panel) if data.panel else None,
        among_judges=among_judges(data),
        groups=groups,
        between_groups=between_groups,
        breakdowns=by_kind_of_item(data),
        disagreements=largest_disagreements(data),
    )


class MainFigures(Result):
    alpha: JsonFigure
    items: int
    judges: dict[str, JudgeVerdict]


def main_figures(dataset: Dataset, analysis: Analysis, *, provisional: bool) -> dict[str, MainFigures]:
    """Computes only people's alpha and the verdicts, by dimension."""
    figures = {}
    for dimension in dataset.dimensions:
        data = DimensionData.of(dataset, dimension, analysis, provisional=provisional)
        alphas = alpha(data.people, data.resampling, levels=[level := usual_level(data.people)])
        figures[dimension.key] = MainFigures(alphas.levels[level], alphas.items, verdicts_on(data))
    return figures
