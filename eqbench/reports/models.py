from django.db import models

from eqbench.studies.models import HASH_LENGTH, Rater, Study

RELEASE_JOB = "release"


class CacheEntry(models.Model):
    """A row holds a slow result from a study's ratings. It can be deleted at any time, and is then computed again."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=50, default="named report")
    fingerprint = models.CharField(max_length=200)
    # As text, because PostgreSQL's JSON type would reorder the dimensions.
    data = models.TextField()
    computed_at = models.DateTimeField()
    seconds = models.FloatField(default=0)
    # The group of raters that it is against, if that is not the plan's.
    reference = models.TextField(default="")
    # What its page shows, and the parts that the next result can use again.
    drawing = models.TextField(default="")
    parts = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "kind"], name="one_cache_entry_per_kind")]


class Release(models.Model):
    """A release has the gold labels as they were at `as_of`. Its file is written once, and then only erased."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="releases", db_index=False)
    number = models.PositiveIntegerField()
    method = models.CharField(max_length=20)
    as_of = models.DateTimeField()
    notes = models.TextField(blank=True)
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="successor")
    raters = models.ManyToManyField(Rater, related_name="+")
    # Empty until the file is written.
    sha256 = models.CharField(max_length=HASH_LENGTH, blank=True)
    size = models.PositiveBigIntegerField(default=0)
    labels = models.PositiveIntegerField(default=0)
    # How many ratings it rests on. It is None if the file is not written, or was before this was recorded.
    ratings = models.PositiveIntegerField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_release_per_number")]


class ReleasePart(models.Model):
    """A release's ZIP file is stored in parts in the database, so that every server and one backup have it."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="parts")
    data = models.BinaryField()


class ScoringCard(models.Model):
    """A judge card from elsewhere, with which a study's items are scored."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="scoring_card")
    # As text, in the version that it came in.
    text = models.TextField()
    examples = models.JSONField(default=dict)
    # For each of the card's judges that was run from it, the name that the study gave it.
    judges = models.JSONField(default=dict)
