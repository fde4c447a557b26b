"""A study's calibrated judges. Each is fitted afresh whenever the ratings that it rests on change."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from eqbench.agreement.arrays import compact
from eqbench.reports.calibration.as_judge import calibrated_answers, with_answers
from eqbench.reports.calibration.fitting import Calibration, calibrations
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.reports.parts import key_of
from eqbench.reports.results.calibration import CalibratedJudge, MapSummary
from eqbench.studies.models import Study
from eqbench.studies.plan.analysis import Analysis


def with_calibrated_judges(
    study: Study, dataset: Dataset, analysis: Analysis
) -> tuple[Dataset, dict[str, CalibratedJudge]]:
    """Returns the dataset with those that are not hidden, and how well each one's maps do."""
    stored = study.raters.filter(hidden=False).exclude(calibrated_from=[]).order_by("name")
    results, plain = {}, dataset
    for name, judges in stored.values_list("name", "calibrated_from"):
        fit = partial(_fitted, plain, judges, analysis)
        answers, results[name] = plain.parts.get("calibration", _key(plain, judges, analysis), fit)
        dataset = with_answers(dataset, name, judges, answers)
    return dataset, results


def _key(dataset: Dataset, judges: Sequence[str], analysis: Analysis) -> str:
    """Hashes people's answers, and these judges' answers and probabilities, on every dimension."""
    names = set(map(str.casefold, judges))
    used = dataset.is_human | np.array([rater.name.casefold() in names for rater in dataset.raters], dtype=bool)
    answers = [dataset.key_of(column.where(used[column.rater])) for column in dataset.columns.values()]
    probabilities = [
        key_of(key, given.item[rows], compact(given.rater[rows])[0], given.table[rows])
        for key, given in sorted(dataset.probabilities.items())
        if (rows := used[given.rater]).any()
    ]
    return key_of(dataset.key, dataset.dimensions, analysis, judges, answers, probabilities)


def _fitted(dataset: Dataset, judges: Sequence[str], analysis: Analysis) -> tuple[dict[str, Column], CalibratedJudge]:
    fitted = calibrations(dataset, judges, analysis)
    return calibrated_answers(dataset, judges, fitted), _result(judges, fitted)


def _result(judges: Sequence[str], fitted: dict[str, Calibration | str]) -> CalibratedJudge:
    maps = {}
    for key, each in fitted.items():
        if isinstance(each, Calibration):
            errors = each.errors
            figures = (part.figure for part in (errors.constant, errors.raw, errors.calibrated, errors.gain))
            maps[key] = MapSummary(each.method.kind, errors.items, errors.held_out, *figures)
    return CalibratedJudge(list(judges), maps, {key: each for key, each in fitted.items() if isinstance(each, str)})
