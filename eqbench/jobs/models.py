from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone


class JobQuerySet(models.QuerySet["Job"]):
    def due(self, now: datetime) -> Self:
        return self.filter(state=Job.State.OPEN, due_at__lte=now)


class Job(models.Model):
    """Asks the handler for `kind` to work on the row whose id is `subject`."""

    class State(models.TextChoices):
        OPEN = "open"
        FAILED = "failed"

    kind = models.CharField(max_length=50)
    subject = models.BigIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # Also the lease: a worker keeps pushing it ahead, so the job comes due again if the worker dies.
    due_at = models.DateTimeField(default=timezone.now)
    announced_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "subject"], condition=Q(state="open"), name="one_open_job")
        ]
