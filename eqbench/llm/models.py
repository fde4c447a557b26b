from django.db import models


class Endpoint(models.Model):
    """How the runs in every process share one server's limit. Times are in seconds since 1970."""

    base_url = models.TextField(unique=True)
    paused_until = models.FloatField(default=0)
    # By holder: {"limit", "lanes", "until"}.
    shares = models.JSONField(default=dict)
