"""The validity report, which every format draws."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from platform import python_version
from typing import Self

from eqbench.agreement import Resampling, Thresholds, Verdict
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.analysis.dimension import DimensionResult, MainFigures, dimension_result
from eqbench.reports.analysis.disagreements import ItemCase, item_cases
from eqbench.reports.analysis.halo import Halo, HaloScores
from eqbench.reports.analysis.steps import StudyState
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.groups import commonest, groups_of
from eqbench.reports.leaderboard.order import Order, OrderChecker
from eqbench.reports.leaderboard.scores import RankingData, counted_dimensions
from eqbench.reports.planner.costs import Terms
from eqbench.reports.results import Omitted, Result
from eqbench.reports.results.accuracy import Accuracy
from eqbench.reports.results.calibration import CalibratedJudge
from eqbench.reports.results.study import Round, StampedPlan, StudyProgress, TranslationUse, TuningSplit
from eqbench.studies.plan.analysis import Analysis

# Of a judge's misordered pairs, this many come with their conversations, and the rest with the items' keys.
PAIRS_WITH_TRANSCRIPTS = 5


class VerdictCounts(Result):
    drawn: int
    decisive: int
    hold_when_corrected: int


class JudgeInfo(Result):
    """It is `partial` if it lacks too many scores on some dimension."""

    simulated: bool
    partial: bool = False


class Counts(Result):
    items: int
    people: int
    judges: int


class ReportSettings(Thresholds, Result):
    resamples: int = Resampling.resamples
    confidence: float = Resampling.confidence
    seed: int = Resampling.seed


class Exclusions(Result):
    """`grounds` counts the excluded raters by reason, and `with_them` has the figures if they were counted."""

    grounds: dict[str, int]
    with_them: dict[str, MainFigures]


class OverallOrder(Result):
    """The verdicts on ranking models by the mean `of` several dimensions, against the group `reference`."""

    of: list[str]
    reference: str | None
    judges: dict[str, Order]
    panel: Order | None


class ReferenceChoice(Result):
    """`chosen` was named for this report or in the plan, and `planned` in the plan. Each may be None."""

    groups: list[str]
    chosen: str | None
    planned: str | None


class Report(Result):
    """`items` has only the items that the report points to. `terms` are those that the next steps are priced at.

    Where the ratings have changed since, a download says in `out_of_date` when it was computed. Only a study's later
    rounds have `round`, and only one in which people rated in a translation has `translations`.
    """

    study: str
    progress: StudyProgress | None
    plan: StampedPlan | None
    split: TuningSplit | None
    assumptions: list[str]
    rubric_hash: str | None
    provisional: bool
    unit: str
    verdicts: VerdictCounts
    judges: dict[str, JudgeInfo]
    hidden_judges: list[str]
    calibrated_judges: dict[str, CalibratedJudge]
    models: list[str]
    reference: ReferenceChoice
    overall: OverallOrder | None
    dimensions: dict[str, DimensionResult]
    terms: Terms
    halo: Halo | None
    items: dict[str, ItemCase]
    counts: Counts
    left_out: dict[str, int]
    simulated: Counts
    model_written: int
    settings: ReportSettings
    versions: dict[str, str]
    data_hash: str
    accuracy: Accuracy | None
    exclusions: Exclusions | None
    out_of_date: Omitted[str] = None
    round: Omitted[Round] = None
    translations: Omitted[list[TranslationUse]] = None

    def priced(self, terms: Terms) -> Self:
        return replace(self, dimensions={key: each.priced(terms) for key, each in self.dimensions.items()}, terms=terms)

    @property
    def is_simulated(self) -> bool:
        """Says whether any ratings are simulated."""
        return bool(self.simulated.people or self.simulated.judges)

    @property
    def rated_dimensions(self) -> list[DimensionResult]:
        return [dimension for dimension in self.dimensions.values() if dimension.humans.scores]


def analyse(
    name: str, dataset: Dataset, analysis: Analysis, *, provisional: bool, study: StudyState | None = None
) -> Report:
    """Computes all that follows from the ratings. The caller adds what it knows of their source."""
    dimensions, halo = {}, HaloScores()
    # One at a time, because a large study's arrays would not all fit in memory.
    for dimension in dataset.dimensions:
        data = DimensionData.of(dataset, dimension, analysis, provisional=provisional)
        dimensions[dimension.key] = dimension_result(data, study)
        halo.add(data.reference)
        del data
    decided = sum(
        judge.verdict != Verdict.TOO_LITTLE_DATA for result in dimensions.values() for judge in result.verdicts
    )
    # Hiding the judges that failed must not make the others' verdicts look surer.
    decided += len(dataset.hidden_judges) * sum(
        max(1, len(result.groups)) for result in dimensions.values() if result.humans.items and decided
    )
    dimensions = {key: result.corrected(analysis.thresholds, decided) for key, result in dimensions.items()}
    holds = [judge.holds_when_corrected for result in dimensions.values() for judge in result.verdicts]
    simulated = [rater.kind for rater in dataset.raters if rater.simulated and not rater.hidden]
    overall = _overall(dataset, analysis, dimensions)
    libraries = {library: version(library) for library in ("eqbench", "krippendorff", "numpy", "scipy")}
    return Report(
        study=name,
        progress=None,
        plan=None,
        split=None,
        assumptions=[],
        rubric_hash=None,
        provisional=provisional,
        unit=dataset.unit.name,
        verdicts=VerdictCounts(decided, len(holds) - holds.count(None), holds.count(True)),
        judges={
            judge: JudgeInfo(
                dataset.raters[index].simulated, any(each.judges[judge].partial for each in dimensions.values())
            )
            for judge, index in dataset.judges.items()
        },
        hidden_judges=dataset.hidden_judges,
        calibrated_judges={},
        models=dataset.labels["model"][1],
        reference=ReferenceChoice(list(groups_of(dataset)), analysis.reference, None),
        overall=overall,
        dimensions=dimensions,
        terms=Terms(),
        halo=halo.correlations(),
        items=item_cases(dataset, set(_items_to_read(dimensions.values(), overall))),
        counts=Counts(len(dataset.items), int(dataset.is_human.sum()), len(dataset.judges)),
        left_out=dataset.left_out,
        simulated=Counts(sum(item.simulated for item in dataset.items), *map(simulated.count, ("human", "judge"))),
        model_written=dataset.model_written,
        settings=ReportSettings(**vars(analysis.thresholds)),
        versions=libraries | {"python": python_version()},
        data_hash=dataset.digest(),
        accuracy=None,
        exclusions=None,
    )


def _overall(dataset: Dataset, analysis: Analysis, dimensions: dict[str, DimensionResult]) -> OverallOrder | None:
    if not dataset.judges or not (combined := RankingData.overall(dataset, analysis)):
        return None
    keys = [dimension.key for dimension in counted_dimensions(dataset)]
    checker = OrderChecker(data := combined.against(commonest([dimensions[key].reference for key in keys])))
    judges = {name: checker.order_of(name) for name in dataset.judges}
    return OverallOrder(keys, data.reference, judges, checker.order_of(*data.panel) if data.panel else None)


def _items_to_read(dimensions: Iterable[DimensionResult], overall: OverallOrder | None) -> Iterator[str]:
    orders = [*overall.judges.values(), overall.panel] if overall else []
    for result in dimensions:
        yield from (row.item for row in result.disagreements)
        yield from result.diagnosis.splitting_items if result.shows_splitting_items else ()
        orders += [judge.order for judge in (*result.judges.values(), result.panel) if judge]
    for order in filter(None, orders):
        yield from chain.from_iterable(order.to_read[:PAIRS_WITH_TRANSCRIPTS])
