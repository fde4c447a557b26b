"""A dataset's leaderboard. It needs no database."""

from collections.abc import Iterator, Mapping, Sequence

from eqbench.agreement.ranking import Resamples
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.datasets.dataset import RANKING_RESAMPLING, Dataset
from eqbench.reports.datasets.groups import commonest, groups_of
from eqbench.reports.leaderboard import notes
from eqbench.reports.leaderboard.probes import JudgeProbes, PairProber, Prober
from eqbench.reports.leaderboard.rankings import OverallRanking, Ranking, ranking_of
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.leaderboard.scores import RankingData, counted_dimensions, overall_range
from eqbench.reports.parts import key_of
from eqbench.studies.plan.analysis import Analysis
from eqbench.words import counted


def leaderboard_of(
    name: str,
    dataset: Dataset,
    analysis: Analysis,
    families: Mapping[str, Sequence[str]] | None = None,
    *,
    has_later_models: bool = False,
) -> Leaderboard:
    """`families` gives the models of a judge's own family."""
    models = dataset.labels["model"][1]
    dimensions, overall, probes, remarks = {}, None, {}, dict[str, list[str]]()
    for dimension in dataset.dimensions:
        if models and dataset.scoring.has_order(dimension):
            group = DimensionData.of(dataset, dimension, analysis).reference_name
            data = RankingData.on(dataset, dimension, analysis).against(group)
            dimensions[dimension.key] = ranking_of(data, dimension.label)
            remarks |= {dimension.label: _notes(data)} if len(data.answers.item) else {}
        else:
            reason = "choices have no order" if models else "no item names its model"
            dimensions[dimension.key] = Ranking.without_models(dimension.label, dimension.direction, reason)
    if models and (combined := RankingData.overall(dataset, analysis)):
        keys = [dimension.key for dimension in counted_dimensions(dataset)]
        data = combined.against(commonest([dimensions[key].reference for key in keys]))
        bounds = None if dataset.unit.is_comparison else list(overall_range(dataset))
        overall = OverallRanking(**vars(ranking_of(data, "Overall")), of=keys, range=bounds)
        remarks, probes = {"Overall": _notes(data)} | remarks, _probes(data, families or {})
    resampled = dataset.resampled(dataset.resamples.clusters.unit)
    return Leaderboard(
        study=name,
        unit="elo" if dataset.unit.is_comparison else "mean",
        models=sorted(models),
        overall=overall,
        dimensions=dimensions,
        probes=probes,
        notes=[
            *_on_few_scenarios(dataset, resampled),
            *notes.on_the_sample(dataset, has_later_models=has_later_models),
            *notes.merged(remarks),
        ],
        sample_is_random=dataset.sample.is_recorded,
        simulated=dataset.is_simulated,
        model_written=dataset.model_written,
        hidden_judges=dataset.hidden_judges,
        groups=list(groups_of(dataset)),
        resampled=resampled,
        resamples=RANKING_RESAMPLING.resamples,
        data_hash=dataset.digest(),
    )


def _probes(data: RankingData, families: Mapping[str, Sequence[str]]) -> dict[str, JudgeProbes]:
    unit = data.dataset.unit
    of_all_items = Resamples.of(data.dataset.clusters[0], RANKING_RESAMPLING, always=unit.is_part_of_conversation)
    prober = (PairProber if unit.is_comparison else Prober)(data, of_all_items)
    keys = {name: key_of(data.key_with(name), name, families) for name in data.judges}
    return data.dataset.parts.each("probes", keys, lambda names: [prober.probes(name, families) for name in names])


def _notes(data: RankingData) -> list[str]:
    key = key_of(data.key_with(*data.judges), list(data.judges), data.panel)
    return data.dataset.parts.get("notes", key, lambda: list(notes.on_a_ranking(data)))


def _on_few_scenarios(dataset: Dataset, resampled: str) -> Iterator[str]:
    if 0 < (count := len(dataset.labels["scenario"][1])) < MIN_SCENARIOS:
        yield f"With only {counted(count, 'scenario')}, intervals may be too narrow. They resample {resampled}."
