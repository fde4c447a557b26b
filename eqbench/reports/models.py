from django.db import models

from eqbench.studies.models import Study


class KeptReport(models.Model):
    """A study's latest report. It can be deleted at any time, and is then computed again."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="+")
    fingerprint = models.CharField(max_length=200)
    # As text, because PostgreSQL's JSON type would reorder the dimensions.
    data = models.TextField()
    computed_at = models.DateTimeField()
