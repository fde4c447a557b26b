"""The report: agreement among people and a verdict on each judge, as data that every format shares."""

from dataclasses import asdict
from typing import Any

import numpy as np

from eqbench.agreement import Resampling, Scores, Thresholds, alpha, compare_judge, decide
from eqbench.agreement.judge import FIGURES
from eqbench.reports.dataset import Dataset
from eqbench.reports.progress import progress_of
from eqbench.reports.stored import dataset_of
from eqbench.studies.models import Study
from eqbench.studies.rubric import Dimension

Report = dict[str, Any]


def study_report(study: Study) -> Report:
    progress = progress_of(study)
    report = analyse(dataset_of(study), study.thresholds, Resampling(), provisional=not progress.plan_is_met)
    return {"study": study.name, "progress": asdict(progress), **report}


def analyse(dataset: Dataset, thresholds: Thresholds, resampling: Resampling, *, provisional: bool) -> Report:
    judges = {rater.name: place for place, rater in enumerate(dataset.raters) if rater.kind == "judge"}
    dimensions = {}
    for dimension in dataset.rubric.dimensions:
        people = dataset.people(dimension)
        dimensions[dimension.key] = {
            "label": dimension.label,
            "question": dimension.question,
            "level": "interval" if dimension.scale else "nominal",
            "humans": _among_people(people, resampling),
            "judges": {
                name: _judge(dataset, dimension, people, place, thresholds, resampling) | {"provisional": provisional}
                for name, place in judges.items()
            },
        }
    return {
        "provisional": provisional,
        "simulated": {
            "items": sum(item.simulated for item in dataset.items),
            "people": sum(rater.simulated for rater in dataset.raters if rater.kind == "human"),
            "judges": sum(rater.simulated for rater in dataset.raters if rater.kind == "judge"),
        },
        "settings": asdict(thresholds) | asdict(resampling),
        "judges": {name: {"simulated": dataset.raters[place].simulated} for name, place in judges.items()},
        "dimensions": dimensions,
    }


def _among_people(people: Scores, resampling: Resampling) -> Report:
    result = alpha(people, resampling)
    return {
        "alpha": {level: figure.as_json() for level, figure in result.levels.items()},
        "scores": len(people.value),
        "items": result.items,
        "resampled": result.resampled,
        "clusters": result.clusters,
    }


def _judge(
    dataset: Dataset,
    dimension: Dimension,
    people: Scores,
    judge: int,
    thresholds: Thresholds,
    resampling: Resampling,
) -> Report:
    scores = dataset.judge(dimension, judge)
    rated_by_people = people.counts > 0
    failed = sum(bool(rated_by_people[item]) for item, rater in dataset.failures if rater == judge)
    given = failed + int((rated_by_people & ~np.isnan(scores)).sum())
    comparison = compare_judge(people, scores, resampling)
    decision = decide(comparison, thresholds, failure_rate=failed / given if given else 0)
    return {
        "verdict": decision.verdict.value,
        "explanation": decision.explanation,
        "more_items": decision.more_items,
        **{name: getattr(comparison, name).as_json() for name in FIGURES},
        "items": comparison.items,
        "failed": failed,
        "resampled": comparison.resampled,
        "clusters": comparison.clusters,
    }
