"""What an admin watches while people rate: agreement, each rater's care, and disputes. No judge has a part in it."""

from bisect import bisect_left
from dataclasses import field, replace
from datetime import timedelta

import numpy as np
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotation.models import Assignment
from annotation.quality.activity import activity_by_rater
from eqbench.agreement import Figure, Scores
from eqbench.agreement.screening import RaterActivity, screen
from eqbench.reports.analysis.dimension import MainFigures, main_figures
from eqbench.reports.cache import CachedResult
from eqbench.reports.datasets.coding import mirrored
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.from_study import dataset_from
from eqbench.reports.gold.disputes import disputes
from eqbench.reports.gold.labels import peoples_dataset
from eqbench.reports.results import JsonFigure, Result
from eqbench.studies.models import Rater, Rating, Study

PACE_WINDOW = timedelta(minutes=30)
LEAST_FOR_A_PACE = 5
_NOT_RATED = Figure.undefined("no ratings yet")


class RaterScreening(Result):
    accuracy: JsonFigure = _NOT_RATED
    agreement: JsonFigure = _NOT_RATED
    words_a_minute: JsonFigure = _NOT_RATED
    same_answers: JsonFigure = _NOT_RATED
    flags: list[str] = field(default_factory=list)
    attention_failed: int = 0
    attention_asked: int = 0


class Monitor(Result):
    """`raters` is by pseudonym, and `disputes` has the disputed dimensions of each item."""

    agreement: dict[str, MainFigures]
    raters: dict[str, RaterScreening]
    disputes: dict[str, list[str]]


def _monitor(study: Study) -> Monitor:
    people, items = Rating.objects.current().filter(rater__kind=Rater.Kind.HUMAN), study.items.regular()
    # With the excluded, so that a decision can be looked at again.
    everything = people.counted(with_excluded=True).exclude(purpose__in=Rating.RULINGS)
    # Extra ratings are of disputed items, on which even a careful rater disagrees with someone.
    planned, given = (dataset_from(study, ratings, items) for ratings in (everything.for_reliability(), everything))
    seen = activity_by_rater(study)
    names = sorted({*seen, *(rater.name for dataset in (planned, given) for rater in dataset.raters)})
    activities = [seen.get(name, RaterActivity()) for name in names]
    screened = screen(_scores(planned, names), activities, as_given=_scores(_as_shown(given), names))
    raters = {
        name: RaterScreening(
            **vars(signs), attention_failed=done.attention_failed, attention_asked=done.attention_asked
        )
        for name, done, signs in zip(names, activities, screened, strict=True)
    }
    counted = dataset_from(study, people.for_reliability().counted(), items)
    return Monitor(main_figures(counted, study.analysis, provisional=True), raters, disputes(peoples_dataset(study)))


def _as_shown(dataset: Dataset) -> Dataset:
    """Mirrors swapped answers, since someone who always picks the left side has stored scores that look varied."""
    columns = dict(dataset.columns)
    for dimension in dataset.dimensions if dataset.unit.is_comparison else ():
        column = columns[dimension.key]
        shown = np.where(column.swapped, mirrored(column.value, dimension), column.value)
        columns[dimension.key] = replace(column, value=shown)
    return replace(dataset, columns=columns)


def _scores(dataset: Dataset, names: list[str]) -> list[Scores]:
    """Returns the scores on each dimension but those of tags, with the raters numbered as in `names`."""
    number = np.array([bisect_left(names, rater.name) for rater in dataset.raters], dtype=np.int64)
    columns = ((dataset.columns[asked.key], not asked.scale) for asked in dataset.dimensions if not asked.tags)
    return [dataset.scores(replace(column, rater=number[column.rater]), nominal=nominal) for column, nominal in columns]


MONITOR = CachedResult("monitor", Monitor, _monitor)
refresh_monitor = MONITOR.refresh


def time_left(study: Study, ratings_left: int) -> timedelta | None:
    """Estimates it from the pace of the last half hour, or returns None if too little was rated then."""
    now = timezone.now()
    rated = Rating.objects.scored().filter(
        item=OuterRef("item"), rater=OuterRef("rater"), purpose=Rating.Purpose.REGULAR
    )
    recent = Assignment.objects.filter(Exists(rated), rater__study=study, closed_at__gt=now - PACE_WINDOW)
    moments = [moment for moment in recent.values_list("closed_at", flat=True) if moment]
    return (now - min(moments)) / len(moments) * ratings_left if len(moments) >= LEAST_FOR_A_PACE else None
