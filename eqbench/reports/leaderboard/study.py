"""A study's leaderboard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from eqbench.agreement import Resampling
from eqbench.agreement.arrays import compact
from eqbench.agreement.ranking import FEW_RATED_ITEMS, Resamples
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.errors import Refusal
from eqbench.reports.cache import CachedResult
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.formats.wording import counted, listed
from eqbench.reports.leaderboard.probes import JudgeProbes, PairProber, Prober
from eqbench.reports.leaderboard.rankings import OverallRanking, Ranker, Ranking
from eqbench.reports.leaderboard.scores import (
    RankingData,
    Sample,
    column_of,
    counted_dimensions,
    overall_column,
    overall_range,
)
from eqbench.reports.results import Result
from eqbench.studies.models import Study

RESAMPLING = Resampling(resamples=1000)


class Leaderboard(Result):
    study: str
    unit: Literal["elo", "mean"]
    models: list[str]
    overall: OverallRanking | None
    dimensions: dict[str, Ranking]
    probes: dict[str, JudgeProbes]
    notes: list[str]
    sample_is_random: bool
    simulated: bool
    resampled: str
    resamples: int
    data_hash: str


def leaderboard(study: Study, families: Mapping[str, Sequence[str]] | None = None) -> Leaderboard:
    """`families` gives the models of a judge's own family, where its name does not."""
    if not study.design.has_judges:
        raise Refusal(f'No judge ranks the models here. "eqbench report {study.name}" scores their answers.')
    dataset = dataset_of(study)
    models, sample, resamples = dataset.labels["model"][1], _sample(study, dataset), _resamples(dataset)
    for judge, family in (families or {}).items():
        if unknown := [judge] * (judge not in dataset.judges) + [model for model in family if model not in models]:
            raise Refusal(f"--family: the study has no judge or model named {unknown[0]}.")
    dimensions, overall, probes = {}, None, {}
    for dimension in dataset.dimensions:
        if models and dataset.scoring.has_order(dimension):
            data = RankingData(dataset, sample, column_of(dataset, dimension))
            dimensions[dimension.key] = Ranker(data, resamples, dimension.direction).ranking(dimension.label)
        else:
            reason = "choices have no order" if models else "no item names its model"
            dimensions[dimension.key] = Ranking(dimension.label, dimension.direction, {}, {}, {}, {}, None, reason)
    if models and (column := overall_column(dataset)):
        data = RankingData(dataset, sample, column)
        overall = OverallRanking(
            **vars(Ranker(data, resamples, "higher_is_better").ranking("Overall")),
            of=[dimension.key for dimension in counted_dimensions(dataset)],
            range=None if dataset.unit.is_comparison else list(overall_range(dataset)),
        )
        of_all_items = Resamples.of(dataset.clusters[0], RESAMPLING, always=dataset.unit.is_part_of_conversation)
        prober = (PairProber if dataset.unit.is_comparison else Prober)(data, of_all_items)
        probes = {name: prober.probes(name, families or {}) for name in data.judges}
    resampled, notes = dataset.resampled(resamples.clusters.unit), list(_notes(study, dataset, sample))
    if 0 < (count := len(dataset.labels["scenario"][1])) < MIN_SCENARIOS:
        notes.append(f"With only {counted(count, 'scenario')}, intervals may be too narrow. They resample {resampled}.")
    return Leaderboard(
        study=study.name,
        unit="elo" if dataset.unit.is_comparison else "mean",
        models=models,
        overall=overall,
        dimensions=dimensions,
        probes=probes,
        notes=notes,
        sample_is_random=sample.is_recorded,
        simulated=dataset.is_simulated,
        resampled=resampled,
        resamples=RESAMPLING.resamples,
        data_hash=dataset.digest(),
    )


def _resamples(dataset: Dataset) -> Resamples:
    """Leaves out the items known only from a judge's ratings, which would move people's intervals but rank no model."""
    used = dataset.labels["model"][0] >= 0
    for column in dataset.columns.values():
        used[column.item[dataset.is_human[column.rater]]] = True
    resamples = Resamples.of(dataset.clusters[0][used], RESAMPLING, always=dataset.unit.is_part_of_conversation)
    group, cluster = np.zeros((2, len(used)), dtype=np.int64)
    group[used], cluster[used] = resamples.group, resamples.clusters.of_item
    return replace(resamples, group=group, clusters=replace(resamples.clusters, of_item=cluster))


def _sample(study: Study, dataset: Dataset) -> Sample:
    rows = {key: (wanted > 0, draw or 0) for key, wanted, draw in study.items.values_list("key", "wanted", "draw")}
    drawn, draws = np.array([rows[item.key] for item in dataset.items], dtype=np.int64).reshape(-1, 2).T
    return Sample(drawn > 0 if draws.any() else np.ones(len(drawn), dtype=bool), compact(draws)[0], bool(draws.any()))


def _notes(study: Study, dataset: Dataset, sample: Sample) -> Iterator[str]:
    (first, models), second = dataset.labels["model"], dataset.labels["model_b"][0]
    rated, judged = np.zeros((2, len(dataset.items)), dtype=bool)
    for column in dataset.columns.values():
        by_people = dataset.is_human[column.rater]
        rated[column.item[by_people]] = judged[column.item[~by_people & ~column.failed]] = True
    if unnamed := int((~dataset.scoring.can_rank(first, second)).sum()):
        yield f"Left out, for not naming {dataset.scoring.models_needed}: {counted(unnamed, 'item')}."
    if tuning := study.items.regular().filter(for_tuning=True).count():
        yield f"Left out, as set aside for tuning prompts: {counted(tuning, 'item')}."
    if outside := int((rated & ~sample.drawn).sum()):
        yield f"People's ratings of {counted(outside, 'item')} outside the random draw are not used."
    if not (rated := rated & sample.drawn).any():
        yield "No person has rated yet, so the judges' rankings are unchecked: for display only."
        return
    if sample.is_recorded and (unrated := int((sample.drawn & ~rated).sum())):
        yield (
            f"Not yet rated: {unrated:,} of the {int(sample.drawn.sum()):,} drawn items. If they differ from the "
            f"rest, the correction is biased."
        )
    if judged.any() and not (judged & ~rated).any():
        yield "People rated everything that the judges did, so corrected equals people alone."
    elif judged.any() and not sample.is_recorded:
        yield (
            "The items that people rated are not a recorded random draw. The correction holds only if they were "
            "chosen at random."
        )
    sizes = [(rated & ((first == index) | (second == index))).sum() for index in range(len(models))]
    if few := [model for model, size in zip(models, sizes, strict=True) if size < FEW_RATED_ITEMS]:
        who = "Every model has" if len(few) == len(models) else f"{listed(few)} {'has' if len(few) == 1 else 'have'}"
        yield f"{who} under {FEW_RATED_ITEMS} human-rated items, which is too few: those intervals are too narrow."


LEADERBOARD = CachedResult("leaderboard", Leaderboard, leaderboard)
refresh_leaderboard = LEADERBOARD.refresh
