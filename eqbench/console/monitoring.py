"""What an admin watches while people rate: agreement, each rater's care, and disputes. No judge has a part in it."""

from datetime import timedelta

from django.utils import timezone

from annotation.conduct import conduct_in
from eqbench.agreement.screening import Conduct, screen
from eqbench.reports.analysis import Report, main_figures
from eqbench.reports.analysis.view import figures_of
from eqbench.reports.disputes import disputes
from eqbench.reports.gold import peoples_dataset
from eqbench.reports.keeping import Kept
from eqbench.reports.stored import dataset_from
from eqbench.studies.models import Rater, Rating, Study

PACE_WINDOW = timedelta(minutes=30)
LEAST_FOR_A_PACE = 5


def _monitor(study: Study) -> Report:
    people, items = Rating.objects.for_reliability().filter(rater__kind=Rater.Kind.HUMAN), study.items.regular()
    # With the excluded, so that a decision can be looked at again.
    everyone, seen = dataset_from(study, people.counted(with_excluded=True), items), conduct_in(study)
    conduct = [seen.get(rater.name, Conduct()) for rater in everyone.raters]
    scores = [everyone.scores(everyone.columns[one.key], nominal=not one.scale) for one in everyone.dimensions]
    return {
        "agreement": main_figures(dataset_from(study, people.counted(), items), study.analysis, provisional=True),
        "raters": {
            rater.name: figures_of(found)
            | {"flags": found.flags, "attention_failed": one.attention_failed, "attention_asked": one.attention_asked}
            for rater, one, found in zip(everyone.raters, conduct, screen(scores, conduct), strict=True)
        },
        "disputes": disputes(peoples_dataset(study)),
    }


MONITOR = Kept("monitor", _monitor)


def refresh_monitor(study_id: int) -> None:
    MONITOR.current(Study.objects.get(pk=study_id))


def time_left(study: Study, ratings_left: int) -> timedelta | None:
    """At the pace of the last half hour. None where too little was rated in it."""
    now = timezone.now()
    recent = Rating.objects.scored().filter(
        rater__study=study,
        rater__kind=Rater.Kind.HUMAN,
        purpose=Rating.Purpose.REGULAR,
        created_at__gt=now - PACE_WINDOW,
    )
    moments = list(recent.exclude(rubric_hash="").values_list("created_at", flat=True))
    return (now - min(moments)) / len(moments) * ratings_left if len(moments) >= LEAST_FOR_A_PACE else None
