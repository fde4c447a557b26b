from django.db import models

# The share of a process that died comes free after this.
SHARE_SECONDS = 15


class Endpoint(models.Model):
    """Records how every process shares one server's limit. Times are in seconds since 1970."""

    base_url = models.TextField(unique=True)
    paused_until = models.FloatField(default=0)
    # By holder: {"limit", "lanes", "until"}, where "lanes" counts its slots.
    shares = models.JSONField(default=dict)
