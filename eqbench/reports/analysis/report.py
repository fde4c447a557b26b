"""The validity report, which every format draws."""

from importlib.metadata import version
from platform import python_version

from eqbench.agreement import Resampling, Thresholds, Verdict
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.analysis.dimension import DimensionResult, MainFigures, dimension_result
from eqbench.reports.analysis.disagreements import ItemCase, item_cases
from eqbench.reports.analysis.halo import Halo, HaloScores
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.results import Result
from eqbench.reports.results.accuracy import Accuracy
from eqbench.reports.results.study import StampedPlan, StudyProgress, TuningSplit
from eqbench.studies.plan.analysis import Analysis


class VerdictCounts(Result):
    drawn: int
    decisive: int
    hold_when_corrected: int


class JudgeInfo(Result):
    simulated: bool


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


class Report(Result):
    """`items` has only the items that a dimension lists among its disagreements."""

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
    dimensions: dict[str, DimensionResult]
    halo: Halo | None
    items: dict[str, ItemCase]
    counts: Counts
    left_out: dict[str, int]
    simulated: Counts
    settings: ReportSettings
    versions: dict[str, str]
    data_hash: str
    accuracy: Accuracy | None
    exclusions: Exclusions | None

    @property
    def rated_dimensions(self) -> list[DimensionResult]:
        return [dimension for dimension in self.dimensions.values() if dimension.humans.scores]


def analyse(name: str, dataset: Dataset, analysis: Analysis, *, provisional: bool) -> Report:
    """Computes all that follows from the ratings. The caller adds what it knows of their source."""
    dimensions, halo = {}, HaloScores()
    # One at a time, because a large study's arrays would not all fit in memory.
    for dimension in dataset.dimensions:
        data = DimensionData.of(dataset, dimension, analysis, provisional=provisional)
        dimensions[dimension.key] = dimension_result(data)
        halo.add(data)
    decided = sum(
        judge.verdict != Verdict.TOO_LITTLE_DATA for result in dimensions.values() for judge in result.verdicts
    )
    dimensions = {key: result.corrected(analysis.thresholds, decided) for key, result in dimensions.items()}
    holds = [judge.holds_when_corrected for result in dimensions.values() for judge in result.verdicts]
    simulated = [rater.kind for rater in dataset.raters if rater.simulated]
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
        judges={judge: JudgeInfo(dataset.raters[index].simulated) for judge, index in dataset.judges.items()},
        dimensions=dimensions,
        halo=halo.correlations(),
        items=item_cases(dataset, {row.item for result in dimensions.values() for row in result.disagreements}),
        counts=Counts(len(dataset.items), int(dataset.is_human.sum()), len(dataset.judges)),
        left_out=dataset.left_out,
        simulated=Counts(sum(item.simulated for item in dataset.items), *map(simulated.count, ("human", "judge"))),
        settings=ReportSettings(**vars(analysis.thresholds)),
        versions=libraries | {"python": python_version()},
        data_hash=dataset.digest(),
        accuracy=None,
        exclusions=None,
    )
