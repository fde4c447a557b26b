"""Opening a study: its plan is stamped when an admin opens it, or else when the first rater asks for work."""

from django.db import transaction
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.studies.items.sampling import seal_draw
from eqbench.studies.models import Rater, Study


def _plan_now(study: Study) -> tuple[int, list[str]]:
    judges = study.raters.filter(kind=Rater.Kind.JUDGE).values_list("name", flat=True)
    return study.items.regular().filter(wanted__gt=0).count(), sorted(judges)


def open_for_rating(study: Study) -> None:
    seal_draw(study)
    if study.opened_at is None:
        sample, judges = _plan_now(study)
        unopened = Study.objects.filter(pk=study.pk, opened_at=None)
        unopened.update(opened_at=timezone.now(), planned_sample=sample, planned_judges=judges)


@transaction.atomic
def set_status(study: Study, status: Study.Status) -> None:
    """Open, pause or close a study. Only an open one hands out items, but an item in hand can always be finished."""
    if status == Study.Status.OPEN:
        if not study.design.has_participants and not study.items.regular().filter(has_text=True).exists():
            raise Refusal("The study has no conversations to rate yet.")
        open_for_rating(study)
    study.status = status
    study.save(update_fields=["status"])


def plan_changes(study: Study) -> list[str]:
    """Lists how the study differs from its stamped plan. Thresholds and the rubric cannot change."""
    if study.opened_at is None:
        return []
    sample, judges = _plan_now(study)
    changes = [f"the judge {name} was added" for name in judges if name not in study.planned_judges]
    if sample != study.planned_sample:
        changes.insert(0, f"the human sample went from {study.planned_sample:,} to {sample:,} items")
    return changes
