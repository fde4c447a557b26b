"""What an admin watches while people rate: agreement, each rater's care, and disputes. No judge has a part in it."""

from bisect import bisect_left
from dataclasses import replace
from datetime import timedelta

import numpy as np
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotation.models import Assignment
from annotation.quality.activity import activity_by_rater
from eqbench.agreement import Scores
from eqbench.agreement.screening import RaterActivity, screen
from eqbench.reports.analysis import Report, main_figures
from eqbench.reports.analysis.data import figures_of
from eqbench.reports.cache import CachedResult
from eqbench.reports.datasets.coding import mirrored
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.from_study import dataset_from
from eqbench.reports.gold.disputes import disputes
from eqbench.reports.gold.labels import peoples_dataset
from eqbench.studies.models import Rater, Rating, Study

PACE_WINDOW = timedelta(minutes=30)
LEAST_FOR_A_PACE = 5


def _monitor(study: Study) -> Report:
    people, items = Rating.objects.current().filter(rater__kind=Rater.Kind.HUMAN), study.items.regular()
    # With the excluded, so that a decision can be looked at again.
    everything = people.counted(with_excluded=True).exclude(purpose__in=Rating.RULINGS)
    # Extra ratings are of disputed items, on which even a careful rater disagrees with someone.
    planned, given = (dataset_from(study, ratings, items) for ratings in (everything.for_reliability(), everything))
    seen = activity_by_rater(study)
    names = sorted({*seen, *(rater.name for dataset in (planned, given) for rater in dataset.raters)})
    conduct = [seen.get(name, RaterActivity()) for name in names]
    screened = screen(_scores(planned, names), conduct, as_given=_scores(_as_shown(given), names))
    counted = dataset_from(study, people.for_reliability().counted(), items)
    return {
        "agreement": main_figures(counted, study.analysis, provisional=True),
        "raters": {
            name: figures_of(found)
            | {"flags": found.flags, "attention_failed": one.attention_failed, "attention_asked": one.attention_asked}
            for name, one, found in zip(names, conduct, screened, strict=True)
        },
        "disputes": disputes(peoples_dataset(study)),
    }


def _as_shown(dataset: Dataset) -> Dataset:
    """On pairs, someone who always picks the left side has stored scores that look varied."""
    if not dataset.is_on_pairs:
        return dataset
    columns = {
        one.key: replace(column, value=np.where(column.swapped, mirrored(column.value, one), column.value))
        for one in dataset.dimensions
        for column in [dataset.columns[one.key]]
    }
    return replace(dataset, columns=columns)


def _scores(dataset: Dataset, names: list[str]) -> list[Scores]:
    """Of each dimension but those of tags, with the raters numbered as in `names`."""
    number = np.array([bisect_left(names, rater.name) for rater in dataset.raters], dtype=np.int64)
    columns = ((dataset.columns[one.key], not one.scale) for one in dataset.dimensions if not one.tags)
    return [dataset.scores(replace(column, rater=number[column.rater]), nominal=nominal) for column, nominal in columns]


MONITOR = CachedResult("monitor", _monitor)
refresh_monitor = MONITOR.refresh


def time_left(study: Study, ratings_left: int) -> timedelta | None:
    """At the pace of the last half hour. None where too little was rated in it."""
    now = timezone.now()
    rated = Rating.objects.scored().filter(
        item=OuterRef("item"), rater=OuterRef("rater"), purpose=Rating.Purpose.REGULAR
    )
    recent = Assignment.objects.filter(Exists(rated), rater__study=study, closed_at__gt=now - PACE_WINDOW)
    moments = [moment for moment in recent.values_list("closed_at", flat=True) if moment]
    return (now - min(moments)) / len(moments) * ratings_left if len(moments) >= LEAST_FOR_A_PACE else None
