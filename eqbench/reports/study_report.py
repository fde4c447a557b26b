"""A study's report: computed once, and kept until the ratings change."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.metadata import version

from django.db.models import Count, Max
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.jobs.running import enqueue, last_failure
from eqbench.reports.analysis import Report, analyse
from eqbench.reports.models import KeptReport
from eqbench.reports.progress import progress_of
from eqbench.reports.stored import dataset_of
from eqbench.studies.models import Rating, Study
from eqbench.studies.opening import plan_changes

JOB = "report"
# Past this, a page would wait more than a few seconds.
MAX_SCORES_IN_A_REQUEST = 5000


@dataclass(frozen=True)
class Available:
    """What a page can show at once. While `pending`, `report` is an older one, or None."""

    report: Report | None
    computed_at: datetime | None = None
    pending: bool = False
    failure: str | None = None


def _state(study: Study) -> tuple[str, int]:
    """A fingerprint of all that the report depends on, and the number of ratings. Ratings are only ever added."""
    ratings = Rating.objects.filter(rater__study=study).aggregate(count=Count("pk"), latest=Max("pk"))
    study.refresh_from_db()
    return f"{version('eqbench')} {study.revision} {study.opened_at} {ratings['count']} {ratings['latest']}", ratings[
        "count"
    ]


def study_report(study: Study) -> Report:
    """Up to date, however long that takes."""
    # Taken first: a rating that arrives meanwhile then leaves the kept report marked as out of date.
    fingerprint, _ = _state(study)
    if kept := KeptReport.objects.filter(study=study, fingerprint=fingerprint).first():
        return dict(json.loads(kept.data))
    report = computed_report(study)
    fields = {"fingerprint": fingerprint, "data": json.dumps(report, allow_nan=False), "computed_at": timezone.now()}
    KeptReport.objects.update_or_create(study=study, defaults=fields)
    return report


def computed_report(study: Study, *, for_tuning: bool = False) -> Report:
    progress, set_aside = progress_of(study), study.items.filter(for_tuning=True).count()
    if for_tuning and not set_aside:
        raise Refusal(f'No items are set aside for tuning. "eqbench split {study.name} --tuning N" does that.')
    split = {"tuning_items": set_aside, "shown": "tuning" if for_tuning else "validation"}
    dataset = dataset_of(study, for_tuning=for_tuning)
    return {
        "study": study.name,
        "progress": asdict(progress),
        "plan": {
            "opened_at": study.opened_at.isoformat(timespec="seconds") if study.opened_at else None,
            "ratings_per_item": study.ratings_per_item,
            "changes": plan_changes(study),
        },
        "split": split | {"judged_before": study.judges_before_split} if set_aside else None,
        "assumptions": [],
        "rubric_hash": study.rubric.digest,
        **analyse(dataset, study.analysis, provisional=for_tuning or not progress.plan_is_met),
    }


def refresh_report(study_id: int) -> None:
    study_report(Study.objects.get(pk=study_id))


def available_report(study: Study) -> Available:
    """Up to date if the study is small. A large one's is computed in the background."""
    fingerprint, ratings = _state(study)
    kept = KeptReport.objects.filter(study=study).first()
    if kept and kept.fingerprint == fingerprint:
        return Available(json.loads(kept.data))
    if ratings * len(study.rubric.dimensions) <= MAX_SCORES_IN_A_REQUEST:
        return Available(study_report(study))
    enqueue(JOB, study.pk)
    # One from another version may lack what the page shows.
    if kept and kept.fingerprint.split()[0] == fingerprint.split()[0]:
        return Available(json.loads(kept.data), kept.computed_at, pending=True, failure=last_failure(JOB, study.pk))
    return Available(None, pending=True, failure=last_failure(JOB, study.pk))
