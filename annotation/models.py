"""How a person signs in, and what they hold."""

import uuid
from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from eqbench.studies.models import HASH_LENGTH, Item, Rater


class Link(models.Model):
    """A rater's private link. Only a hash of its token is kept."""

    rater = models.ForeignKey(Rater, models.PROTECT, related_name="links")
    token_hash = models.CharField(max_length=HASH_LENGTH, unique=True)
    created_at = models.DateTimeField(default=timezone.now)


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def open(self) -> Self:
        return self.filter(closed_at=None)

    def leased(self, now: datetime) -> Self:
        return self.open().filter(expires_at__gt=now)


class Assignment(models.Model):
    """A person's lease on an item. It outlives its expiry, so that late work can still be handed in."""

    # Random, because a serial number would tell the rater the order in which items were handed out.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    item = models.ForeignKey(Item, models.PROTECT, related_name="assignments", db_index=False)
    rater = models.ForeignKey(Rater, models.PROTECT, related_name="assignments", db_index=False)
    sides_swapped = models.BooleanField(default=False)
    text_hash = models.CharField(max_length=HASH_LENGTH)
    draft_scores = models.JSONField(default=dict)
    draft_comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "rater"], name="one_assignment_per_rater")]
        indexes = [
            models.Index(fields=["rater", "closed_at"], name="assignments_of_rater"),
            models.Index(fields=["item", "expires_at"], condition=Q(closed_at=None), name="open_assignments"),
        ]

    @property
    def has_draft(self) -> bool:
        return bool(self.draft_scores or self.draft_comment)
