"""Adds a calibrated judge to a dataset, as one more judge whose scores are out of fold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eqbench.reports.calibration.fitting import Calibration
from eqbench.reports.datasets.dataset import Column, Dataset, RaterInfo


def default_name(judges: Sequence[str]) -> str:
    return f"{'+'.join(judges)[:200]} calibrated"


def with_calibrated_judge(
    dataset: Dataset, name: str, judges: Sequence[str], fitted: Mapping[str, Calibration | str]
) -> Dataset:
    return with_answers(dataset, name, judges, calibrated_answers(dataset, judges, fitted))


def calibrated_answers(
    dataset: Dataset, judges: Sequence[str], fitted: Mapping[str, Calibration | str]
) -> dict[str, Column]:
    """Where all of its `judges` failed or found a question not applicable, so does it. Its rater is 0."""
    sources, answers = [at for at, rater in enumerate(dataset.raters) if rater.name in judges], {}
    for key, calibration in fitted.items():
        if isinstance(calibration, Calibration):
            given = dataset.columns[key].where(np.isin(dataset.columns[key].rater, sources))
            items = np.unique(given.item)
            failed = np.bincount(given.item[~given.failed], minlength=len(dataset.items))[items] == 0
            scores, zeros = calibration.outputs.scores(calibration.out_of_fold)[items], np.zeros_like(items)
            answers[key] = Column(items, zeros, zeros, zeros > 0, scores, failed)
    return answers


def with_answers(dataset: Dataset, name: str, judges: Sequence[str], answers: Mapping[str, Column]) -> Dataset:
    columns = dict(dataset.columns)
    for key, added in answers.items():
        columns[key] = Column.joined([columns[key], replace(added, rater=added.rater + len(dataset.raters))]).in_order()
    simulated = any(rater.simulated for rater in dataset.raters if rater.name in judges)
    rater = RaterInfo(name, "judge", simulated=simulated, calibrated_from=tuple(judges))
    return replace(dataset, raters=[*dataset.raters, rater], columns=columns)
