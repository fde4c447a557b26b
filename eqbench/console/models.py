"""Who may see which study."""

from django.conf import settings
from django.db import models

from eqbench.studies.models import Study


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_membership")]
