"""All of a report's figures on one dimension."""

from dataclasses import replace
from operator import itemgetter
from typing import Self

from eqbench.agreement import Figure, Thresholds, alpha
from eqbench.agreement.alpha import Level, usual_level
from eqbench.reports.analysis.answers import Examiner, JudgeAnswers
from eqbench.reports.analysis.breakdowns import Breakdown, GroupPair, GroupResult, between_groups, by_kind_of_item
from eqbench.reports.analysis.data import DimensionData, JudgeScores
from eqbench.reports.analysis.diagnosis import Diagnosis, diagnosis_of
from eqbench.reports.analysis.disagreements import Disagreement, largest_disagreements
from eqbench.reports.analysis.judges import AmongJudges, JudgeResult, against_people, among_judges
from eqbench.reports.analysis.next_step import Adviser, promise_of
from eqbench.reports.analysis.people import PeopleAgreement, among_people
from eqbench.reports.analysis.steps import NextStep, StudyState
from eqbench.reports.analysis.tags import TagsResult, by_tag
from eqbench.reports.analysis.verdicts import JudgeVerdict, verdicts_on
from eqbench.reports.datasets.coding import intensity_keys
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.reports.parts import key_of
from eqbench.reports.planner.costs import Terms
from eqbench.reports.results import JsonFigure, Result
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import Scale


class DimensionResult(Result):
    """`humans` covers everyone. Whatever compares a judge with people takes only those of the `reference` group."""

    label: str
    question: str
    unit: str
    level: Level
    tags: TagsResult | None
    scale: Scale | None
    bins: list[str]
    ranks_models: bool
    reference: str | None
    single_ratings: bool
    next_step: NextStep
    diagnosis: Diagnosis
    humans: PeopleAgreement
    judges: dict[str, JudgeResult]
    panel: JudgeResult | None
    panel_of: list[str]
    among_judges: AmongJudges | None
    groups: dict[str, GroupResult]
    between_groups: list[GroupPair]
    breakdowns: dict[str, Breakdown]
    disagreements: list[Disagreement]

    @property
    def people(self) -> PeopleAgreement:
        """Returns the agreement among those whom the judges are held to."""
        return self.groups[self.reference].humans if self.reference else self.humans

    @property
    def alpha(self) -> Figure:
        return self.people.alpha[self.level]

    @property
    def shows_splitting_items(self) -> bool:
        return bool(self.diagnosis.cause or self.next_step.to_read)

    @property
    def verdicts(self) -> list[JudgeVerdict]:
        others = (group for name, group in self.groups.items() if name != self.reference)
        by_group = (judge for group in others for judge in group.judges.values())
        return [*self.judges.values(), *filter(None, [self.panel]), *by_group]

    def priced(self, terms: Terms) -> Self:
        def own(judge: JudgeResult) -> JudgeResult:
            return replace(judge, next_step=judge.next_step and judge.next_step.priced(terms))

        judges, panel = {name: own(judge) for name, judge in self.judges.items()}, self.panel and own(self.panel)
        return replace(self, next_step=self.next_step.priced(terms), judges=judges, panel=panel)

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


def dimension_result(data: DimensionData, study: StudyState | None) -> DimensionResult:
    dataset, dimension, reference, name = data.dataset, data.dimension, data.reference, data.reference_name
    ranking = RankingData.on(dataset, dimension, data.analysis) if dataset.scoring.has_order(dimension) else None
    examiner, everyone = Examiner(reference, ranking and ranking.against(name)), _among_people(data)
    answers = {judge: _answers(examiner, scores, judge) for judge, scores in data.judges.items()}
    groups = _by_group(data, ranking, answers)
    alpha, diagnosis = (
        (groups[name].humans if name else everyone).alpha[usual_level(data.people)],
        dataset.parts.get("diagnosis", reference.peoples_key, lambda: diagnosis_of(reference)),
    )
    adviser, steps = Adviser(reference, name, alpha, diagnosis, study), list[tuple[tuple[float, ...], NextStep]]()

    def result(judge: str | None, scores: JudgeScores, own: JudgeAnswers) -> JudgeResult:
        partial = data.coverage.share_of(judge) if judge and judge in data.coverage.partial else None
        figures = against_people(reference, scores, own, partial)
        if judge and not len(scores.answers.item):
            return replace(figures, next_step=adviser.step_to_run(judge))
        step = replace(adviser.step_for(judge, figures, scores), judge=judge)
        steps.append((promise_of(figures, data.analysis.thresholds, is_panel=not judge), step))
        return replace(figures, next_step=step)

    judges = {judge: result(judge, scores, answers[judge]) for judge, scores in data.judges.items()}
    panel = result(None, data.panel, _answers(examiner, data.panel, *data.panel_members)) if data.panel else None
    return DimensionResult(
        label=dimension.label,
        question=dimension.question,
        unit="transcript" if dataset.unit.is_part_of_conversation and not data.is_on_turns else dataset.unit.name,
        level=usual_level(data.people),
        tags=_by_tag(reference) if dimension.tags else None,
        scale=dimension.scale,
        bins=data.bins.labels,
        ranks_models=ranking is not None,
        reference=name,
        single_ratings=reference.has_single_ratings,
        next_step=max(steps, key=itemgetter(0))[1] if steps else adviser.step_without_judges(),
        diagnosis=diagnosis,
        humans=everyone,
        judges=judges,
        panel=panel,
        panel_of=data.panel_members,
        among_judges=among_judges(reference),
        groups=groups,
        between_groups=dataset.parts.get(
            "groups", key_of(data.peoples_key, *data.groups), lambda: between_groups(data)
        ),
        breakdowns=by_kind_of_item(reference),
        disagreements=largest_disagreements(reference),
    )


def _among_people(data: DimensionData) -> PeopleAgreement:
    return data.dataset.parts.get("people", data.peoples_key, lambda: among_people(data))


def _answers(examiner: Examiner, judge: JudgeScores, *names: str) -> JudgeAnswers:
    key = key_of(examiner.data.key_with(judge), examiner.ranking and examiner.ranking.key_with(*names))
    return examiner.data.dataset.parts.get("verdict", key, lambda: examiner.answers(judge, *names))


def _by_tag(data: DimensionData) -> TagsResult:
    dataset = data.dataset
    intensities = (dataset.key_of(dataset.columns[key]) for key in intensity_keys(data.dimension).values())
    return dataset.parts.get("tags", key_of(data.peoples_key, list(dataset.judges), *intensities), lambda: by_tag(data))


def _by_group(
    data: DimensionData, ranking: RankingData | None, against_reference: dict[str, JudgeAnswers]
) -> dict[str, GroupResult]:
    groups = {}
    for name, group in data.groups.items():
        if name == data.reference_name:
            groups[name] = GroupResult(_among_people(group), against_reference)
        elif len(group.people.value):
            examiner = Examiner(group, ranking and ranking.against(name))
            judges = {judge: _answers(examiner, scores, judge) for judge, scores in data.judges.items()}
            groups[name] = GroupResult(_among_people(group), judges)
    return groups


class MainFigures(Result):
    alpha: JsonFigure
    items: int
    judges: dict[str, JudgeVerdict]


def main_figures(dataset: Dataset, analysis: Analysis, *, provisional: bool) -> dict[str, MainFigures]:
    """Computes only people's alpha and the verdicts, by dimension."""
    each = (DimensionData.of(dataset, dimension, analysis, provisional=provisional) for dimension in dataset.dimensions)
    return {data.dimension.key: _main_figures(data.reference) for data in each}


def _main_figures(data: DimensionData) -> MainFigures:
    parts, level = data.dataset.parts, usual_level(data.people)
    alphas = parts.get("alpha", data.peoples_key, lambda: alpha(data.people, data.resampling, levels=[level]))
    return MainFigures(alphas.levels[level], alphas.items, verdicts_on(data))
