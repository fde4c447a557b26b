"""Who may do what in which study, and what they did."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from eqbench.studies.models import HASH_LENGTH, Study


class Role(models.TextChoices):
    """Lists the accounts' roles. A rater comes with a link and needs no account."""

    ADMIN = "admin", "Admin: runs the study"
    RESEARCHER = "researcher", "Researcher: reads reports and exports, with raters under pseudonyms"
    ADJUDICATOR = "adjudicator", "Adjudicator: settles disputed items, and sees no judge's scores"


READERS = (Role.ADMIN, Role.RESEARCHER)


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=15, choices=Role, default=Role.RESEARCHER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_membership")]


class LogEntry(models.Model):
    """Raters appear here under their pseudonyms only, so an erasure leaves it as it is."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="log")
    actor = models.CharField(max_length=150)
    action = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Token(models.Model):
    """Lets a script act for an account, with at most that account's rights. Only a hash of its secret is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=60)
    secret_hash = models.CharField(max_length=HASH_LENGTH, unique=True)
    may_write = models.BooleanField()
    # None for all of the account's studies, and for what is outside any.
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)

    @property
    def rights(self) -> str:
        until = f"until {self.expires_at:%Y-%m-%d}" if self.expires_at else "with no end"
        return f"reads{' and changes' * self.may_write} {self.study.name if self.study else 'all studies'}, {until}"
