"""Opening a study: its plan is stamped when the first rater asks for work."""

from django.utils import timezone

from eqbench.studies.models import Rater, Study
from eqbench.studies.sampling import seal_draw


def _plan_now(study: Study) -> tuple[int, list[str]]:
    judges = study.raters.filter(kind=Rater.Kind.JUDGE).values_list("name", flat=True)
    return study.items.filter(wanted__gt=0).count(), sorted(judges)


def open_for_rating(study: Study) -> None:
    seal_draw(study)
    if study.opened_at is None:
        sample, judges = _plan_now(study)
        unopened = Study.objects.filter(pk=study.pk, opened_at=None)
        unopened.update(opened_at=timezone.now(), planned_sample=sample, planned_judges=judges)


def plan_changes(study: Study) -> list[str]:
    """How the study differs from its stamped plan. Thresholds and the rubric cannot change."""
    if study.opened_at is None:
        return []
    sample, judges = _plan_now(study)
    changes = [f"the judge {name} was added" for name in judges if name not in study.planned_judges]
    if sample != study.planned_sample:
        changes.insert(0, f"the human sample went from {study.planned_sample:,} to {sample:,} items")
    return changes
