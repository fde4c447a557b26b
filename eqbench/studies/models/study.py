"""A study, with its rubric and its plan."""

import json
from functools import cached_property, lru_cache
from typing import Self

from django.db import models
from django.utils import timezone

from eqbench.studies.designs.base import Design
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.rubrics.translations import RaterTranslations
from eqbench.studies.text import MAX_NAME_LENGTH
from eqbench.studies.units.base import Unit
from eqbench.thresholds import Thresholds

HASH_LENGTH = 64


# Checking a long rubric would be most of a request.
@lru_cache(maxsize=128)
def _checked_rubric(data: str, translations: str = "{}") -> Rubric:
    """Returns the rubric that this JSON holds, with the translations added."""
    if languages := json.loads(translations):
        return RaterTranslations(languages=languages).added_to(_checked_rubric(data))
    return Rubric.model_validate(json.loads(data))


class StudyQuerySet(models.QuerySet["Study"]):
    def whole(self) -> Self:
        return self.exclude(status__in=[Study.RESTORING, Study.DELETING])


class Study(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    # A study has one of these in place of a status while its archive is being restored, or its rows are being deleted.
    RESTORING, DELETING = "restoring", "deleting"
    # Each of a rater's requests reads the study with `sql.instances`, and would decode these long fields for nothing.
    LEFT_AS_JSON = ("rubric_data", "rater_translations", "tuning_scenarios", "withdrawn_marks")

    name = models.SlugField(max_length=64, unique=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    rubric_data = models.JSONField()
    # Counts the edits to the rubric, which are possible until something is rated.
    rubric_edits = models.PositiveIntegerField(default=0)
    # By language, the built-in translation that people read. It is no part of the rubric, its hash or a judge's prompt.
    rater_translations = models.JSONField(default=dict)
    previous_round = models.OneToOneField("self", models.SET_NULL, null=True, related_name="next_round")
    round_number = models.PositiveSmallIntegerField(default=1)
    # For each dimension that has ratings from earlier rounds, the numbers of those rounds.
    kept_dimensions = models.JSONField(default=dict)
    threshold_data = models.JSONField()
    ratings_per_item = models.PositiveSmallIntegerField()
    human_sample = models.PositiveIntegerField(null=True)
    seed = models.PositiveBigIntegerField()
    lease = models.DurationField()
    show_hidden = models.BooleanField(default=False)
    # None leaves these two to the report, which goes by the pattern of the ratings.
    crowd = models.BooleanField(null=True)
    epsilon = models.FloatField(null=True)
    # The group of raters that judges are held to. If it is empty, the report takes the most reliable one.
    reference_group = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    opened_at = models.DateTimeField(null=True)
    archived_at = models.DateTimeField(null=True)
    planned_sample = models.PositiveIntegerField(default=0)
    planned_judges = models.JSONField(default=list)
    # A clause for each change to the plan that was made once results could be seen. The report lists them.
    plan_revisions = models.JSONField(default=list)
    tuning_scenarios = models.JSONField(default=list)
    judges_before_split = models.JSONField(default=list)
    # Counts changes to items and raters, so that a cached report knows when it is out of date.
    revision = models.PositiveIntegerField(default=0)
    # Counts exclusions, withdrawals and erasures. Work that read the ratings before one must not be stored.
    rulings = models.PositiveIntegerField(default=0)
    # Keyed hashes of withdrawn people's ids, sorted and tied to no rater, so that nobody comes back as someone new.
    withdrawn_marks = models.JSONField(default=list)
    # The key of those hashes, if it was restored or renamed. Otherwise it comes from its name and the secret key.
    mark_key = models.CharField(max_length=HASH_LENGTH, blank=True)

    objects = StudyQuerySet.as_manager()

    @cached_property
    def rubric(self) -> Rubric:
        return _checked_rubric(self._json_of("rubric_data"))

    @property
    def translations(self) -> RaterTranslations:
        return RaterTranslations(languages=self.rater_translations)

    @property
    def rubric_for_raters(self) -> Rubric:
        """The rubric with its built-in translations, for showing to people. Hashes and judges go by `rubric`."""
        return _checked_rubric(self._json_of("rubric_data"), self._json_of("rater_translations"))

    def _json_of(self, name: str) -> str:
        """Returns the text that plain SQL left, unless the field has been loaded or set since."""
        text = None if name in vars(self) else vars(self).get(f"{name}_json")
        return text or json.dumps(getattr(self, name))

    @property
    def unit(self) -> Unit:
        return self.rubric.unit_type

    @property
    def design(self) -> Design:
        return self.rubric.design_type

    @property
    def analysis(self) -> Analysis:
        return Analysis(Thresholds(**self.threshold_data), self.crowd, self.epsilon, self.reference_group or None)
