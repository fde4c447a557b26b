"""A study's leaderboard, as JSON data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from eqbench.agreement import Resampling
from eqbench.agreement.arrays import compact
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.agreement.standings import FEW_RATED_ITEMS, Resamples
from eqbench.errors import Refusal
from eqbench.reports.analysis import Report
from eqbench.reports.cache import CachedResult
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.formats.wording import counted, listed
from eqbench.reports.leaderboard.probes import Probes
from eqbench.reports.leaderboard.rankings import Board
from eqbench.reports.leaderboard.scores import (
    Answers,
    Sample,
    column_of,
    counted_dimensions,
    overall_column,
    overall_range,
)
from eqbench.studies.models import Study

RESAMPLING = Resampling(resamples=1000)
_UNRANKED: Report = {"humans": {}, "judges": {}, "corrected": {}, "comparisons": {}, "panel": None}


def leaderboard(study: Study, families: Mapping[str, Sequence[str]] | None = None) -> Report:
    """`families` gives the models of a judge's own family, where its name does not."""
    if study.rubric.has_right_answers:
        raise Refusal(f'No judge ranks the models here. "eqbench report {study.name}" scores their answers.')
    dataset = dataset_of(study)
    models, sample = dataset.labels["model"][1], _sample(study, dataset)
    for judge, family in (families or {}).items():
        if unknown := [
            name for name, known in ((judge, dataset.judges), *((one, models) for one in family)) if name not in known
        ]:
            raise Refusal(f"--family: the study has no judge or model named {unknown[0]}.")
    resamples, dimensions = _resamples(dataset), {}
    for dimension in dataset.dimensions:
        dimensions[dimension.key] = {"label": dimension.label, "direction": dimension.direction, **_UNRANKED}
        if not models or not (dataset.is_on_pairs or dimension.scale):
            dimensions[dimension.key]["reason"] = "choices have no order" if models else "no item names its model"
        else:
            answers = Answers(dataset, sample, column_of(dataset, dimension))
            dimensions[dimension.key] |= Board(answers, resamples, dimension.direction == "higher_is_worse").figures()
    overall, probes = None, {}
    if models and (column := overall_column(dataset)):
        answers = Answers(dataset, sample, column)
        about = {
            "label": "Overall",
            "direction": "higher_is_better",
            "of": [one.key for one in counted_dimensions(dataset)],
        }
        overall = (
            about
            | {"range": None if dataset.is_on_pairs else overall_range(dataset)}
            | Board(answers, resamples).figures()
        )
        of_all_items = Resamples.of(dataset.clusters[0], RESAMPLING, always=dataset.has_turns)
        probes = {name: Probes(answers, of_all_items).of(name, families or {}) for name in answers.judges}
    return {
        "study": study.name,
        "unit": "elo" if dataset.is_on_pairs else "mean",
        "models": models,
        "overall": overall,
        "dimensions": dimensions,
        "probes": probes,
        "notes": [*_notes(study, dataset, sample), *_on_few_scenarios(dataset, resamples)],
        "sample_is_random": sample.is_recorded,
        "simulated": dataset.is_simulated,
        "resampled": dataset.resampled(resamples.clusters.unit),
        "resamples": RESAMPLING.resamples,
        "data_hash": dataset.digest(),
    }


def _resamples(dataset: Dataset) -> Resamples:
    """Leaves out the items known only from a judge's ratings, which would move people's intervals but rank no model."""
    counted = dataset.labels["model"][0] >= 0
    for column in dataset.columns.values():
        counted[column.item[dataset.is_human[column.rater]]] = True
    resamples = Resamples.of(dataset.clusters[0][counted], RESAMPLING, always=dataset.has_turns)
    group, cluster = np.zeros((2, len(counted)), dtype=np.int64)
    group[counted], cluster[counted] = resamples.group, resamples.clusters.of_item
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
    if unplaced := int(((first < 0) | (dataset.is_on_pairs & ((second < 0) | (first == second)))).sum()):
        yield (
            f"Left out, for not naming {'two models' if dataset.is_on_pairs else 'a model'}: "
            f"{counted(unplaced, 'item')}."
        )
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
    if few := [
        model for at, model in enumerate(models) if (rated & ((first == at) | (second == at))).sum() < FEW_RATED_ITEMS
    ]:
        who = "Every model has" if len(few) == len(models) else f"{listed(few)} {'has' if len(few) == 1 else 'have'}"
        yield f"{who} under {FEW_RATED_ITEMS} human-rated items, which is too few: those intervals are too narrow."


def _on_few_scenarios(dataset: Dataset, resamples: Resamples) -> Iterator[str]:
    if 0 < (count := len(dataset.labels["scenario"][1])) < MIN_SCENARIOS:
        yield (
            f"With only {counted(count, 'scenario')}, intervals may be too narrow. They resample "
            f"{dataset.resampled(resamples.clusters.unit)}."
        )


LEADERBOARD = CachedResult("leaderboard", leaderboard)
refresh_leaderboard = LEADERBOARD.refresh
