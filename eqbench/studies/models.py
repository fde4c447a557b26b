"""What a study stores. The rules that change it are functions in the modules beside this one."""

import secrets
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from eqbench.agreement.verdict import Thresholds
from eqbench.studies.designs.base import Design
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.readers.records import PARTICIPANTS
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import MAX_NAME_LENGTH
from eqbench.studies.units.base import Unit

HASH_LENGTH = 64
QUEUED = Q(has_text=True, missing__gt=0)
_RUBRICS: dict[tuple[int, datetime], Rubric] = {}


def new_pseudonym() -> str:
    return f"rater-{secrets.token_hex(5)}"


def subset_in(details: Mapping[str, str]) -> list[str]:
    """Returns the dimensions that a transcript's turns or pairs are asked about, or none for all."""
    return [key for key in details.get("dimensions", "").split(";") if key]


class StudyQuerySet(models.QuerySet["Study"]):
    def whole(self) -> Self:
        return self.exclude(status=Study.RESTORING)


class Study(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    # A study has this in place of a status while its archive is being restored.
    RESTORING = "restoring"

    name = models.SlugField(max_length=64, unique=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    rubric_data = models.JSONField()
    threshold_data = models.JSONField()
    ratings_per_item = models.PositiveSmallIntegerField()
    human_sample = models.PositiveIntegerField(null=True)
    seed = models.PositiveBigIntegerField()
    lease = models.DurationField()
    show_hidden = models.BooleanField(default=False)
    # None leaves these two to the report, which goes by the pattern of the ratings.
    crowd = models.BooleanField(null=True)
    epsilon = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    opened_at = models.DateTimeField(null=True)
    planned_sample = models.PositiveIntegerField(default=0)
    planned_judges = models.JSONField(default=list)
    tuning_scenarios = models.JSONField(default=list)
    judges_before_split = models.JSONField(default=list)
    # Counts changes to items and raters, so that a cached report knows when it is out of date.
    revision = models.PositiveIntegerField(default=0)
    # Counts exclusions, withdrawals and erasures. Work that read the ratings before one must not be stored.
    rulings = models.PositiveIntegerField(default=0)
    # Keyed hashes of withdrawn people's ids, sorted and tied to no rater, so that nobody comes back as someone new.
    withdrawn_marks = models.JSONField(default=list)
    # The key of those hashes, if they came in an archive. Otherwise it is derived from the secret key.
    mark_key = models.CharField(max_length=HASH_LENGTH, blank=True)

    objects = StudyQuerySet.as_manager()

    @cached_property
    def rubric(self) -> Rubric:
        # A study's rubric never changes, and checking a long one would be most of a request.
        if (key := (self.pk, self.created_at)) not in _RUBRICS:
            _RUBRICS[key] = Rubric.model_validate(self.rubric_data)
        return _RUBRICS[key]

    @property
    def unit(self) -> Unit:
        return self.rubric.unit_type

    @property
    def design(self) -> Design:
        return self.rubric.design_type

    @property
    def analysis(self) -> Analysis:
        return Analysis(Thresholds(**self.threshold_data), self.crowd, self.epsilon)


class TextQuerySet(models.QuerySet["Text"]):
    def delete_unused(self, digests: Collection[str]) -> None:
        """Deletes those of these texts that no transcript of any study has."""
        in_use = Transcript.objects.filter(text__in=digests).values("text")
        self.filter(pk__in=digests).exclude(pk__in=in_use).only("pk").delete()


class Text(models.Model):
    """A conversation's messages: apart from the rows that the queue scans, and shared among studies."""

    digest = models.CharField(max_length=HASH_LENGTH, primary_key=True)
    messages = models.JSONField()

    objects = TextQuerySet.as_manager()


class Transcript(models.Model):
    """A conversation as one study knows it. Its text may arrive later, or never."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="transcripts", db_index=False)
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    text = models.ForeignKey(Text, models.PROTECT, null=True, related_name="+")
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    scenario = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    language = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    reply_words = models.PositiveIntegerField(null=True)
    simulated = models.BooleanField(default=False)
    details = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_transcript_per_key")]

    @property
    def subset(self) -> list[str]:
        return subset_in(self.details)


class Draw(models.Model):
    """The record of one random sample for people to rate. Its `items` are all that it was drawn from."""

    class Method(models.TextChoices):
        WHOLE_SCENARIOS = "whole_scenarios", "whole scenarios at random"
        ACROSS_SCENARIOS = "across_scenarios", "at random, in proportion across scenarios"

    study = models.ForeignKey(Study, models.PROTECT, related_name="draws")
    method = models.CharField(max_length=20, choices=Method)
    population = models.PositiveIntegerField()
    size = models.PositiveIntegerField()
    drawn_at = models.DateTimeField()
    sealed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study"], condition=Q(sealed_at=None), name="one_open_draw")]


class ItemQuerySet(models.QuerySet["Item"]):
    def regular(self) -> Self:
        return self.filter(status=Item.Status.REGULAR)


class Item(models.Model):
    """What is rated: a transcript, its `turn`, or it and `transcript_b`."""

    class Status(models.TextChoices):
        """Only regular items are queued, judged and counted."""

        REGULAR = "regular"
        WITHDRAWN = "withdrawn"
        EXERCISE = "exercise"

    study = models.ForeignKey(Study, models.PROTECT, related_name="items", db_index=False)
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    transcript = models.ForeignKey(Transcript, models.PROTECT, related_name="items")
    transcript_b = models.ForeignKey(Transcript, models.PROTECT, null=True, related_name="+", db_index=False)
    turn = models.PositiveSmallIntegerField(null=True)
    turn_words = models.PositiveIntegerField(null=True)
    # Empty for all of the rubric's dimensions.
    dimension_keys = models.JSONField(default=list)
    status = models.CharField(max_length=10, choices=Status, default=Status.REGULAR)
    for_tuning = models.BooleanField(default=False)
    draw = models.ForeignKey(Draw, models.PROTECT, null=True, related_name="items")
    # Zero for an item outside the human sample.
    wanted = models.PositiveSmallIntegerField()
    extra_wanted = models.PositiveSmallIntegerField(default=0)
    position = models.BigIntegerField()
    # These three let the queue find its items through an index. Only `ratings.recount` sets them.
    # `missing` includes `extra_missing`.
    missing = models.PositiveSmallIntegerField(default=0)
    extra_missing = models.PositiveSmallIntegerField(default=0)
    has_text = models.BooleanField(default=False)

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_item_per_key")]
        indexes = [models.Index(fields=["study", "position"], condition=QUEUED, name="queued_items")]


class Rater(models.Model):
    class Kind(models.TextChoices):
        HUMAN = "human"
        JUDGE = "judge"

    class ExclusionReason(models.TextChoices):
        """Why a person is excluded. How well they agree with a judge is never a ground."""

        CHECKS = "checks", "failed checks or known answers"
        SPEED = "speed", "rating too fast to have read"
        STRAIGHT_LINING = "straight_lining", "the same answers throughout"
        PEERS = "peers", "no agreement with other people"
        CONDUCT = "conduct", "breaking the study's rules"

    study = models.ForeignKey(Study, models.PROTECT, related_name="raters", db_index=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    kind = models.CharField(max_length=10, choices=Kind)
    group = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    simulated = models.BooleanField(default=False)
    pseudonym = models.CharField(max_length=20, default=new_pseudonym)
    # The languages that a person reads, without regions. It is None until they have been asked.
    languages = models.JSONField(null=True)
    excluded_for = models.CharField(max_length=20, choices=ExclusionReason, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_rater_per_name")]

    @property
    def has_own_conversation(self) -> bool:
        """Whether this is a participant, who chats and never sees another's conversation."""
        return self.group.casefold() == PARTICIPANTS and self.study.design.has_participants


class RatingQuerySet(models.QuerySet["Rating"]):
    def current(self) -> Self:
        return self.filter(superseded_at=None)

    def current_at(self, moment: datetime) -> Self:
        return self.filter(Q(superseded_at=None) | Q(superseded_at__gt=moment), created_at__lte=moment)

    def counted(self, *, with_excluded: bool = False) -> Self:
        """Keeps the ratings on regular items by raters who are not excluded."""
        ratings = self.filter(item__status=Item.Status.REGULAR)
        ratings = ratings.exclude(purpose__in=[Rating.Purpose.PRACTICE, Rating.Purpose.CHECK])
        return ratings if with_excluded else ratings.filter(rater__excluded_for="")

    def scored(self) -> Self:
        return self.current().filter(state=Rating.State.SCORED)

    def for_reliability(self) -> Self:
        return self.current().filter(purpose__in=[Rating.Purpose.REGULAR, Rating.Purpose.SURPLUS])


class Rating(models.Model):
    """One rater's answer on one item. It is never overwritten: a correction supersedes it."""

    class State(models.TextChoices):
        SCORED = "scored"
        SKIPPED = "skipped"
        BROKEN = "broken"
        DISTRESSING = "distressing"
        FAILED = "failed"

    class Purpose(models.TextChoices):
        REGULAR = "regular"
        SURPLUS = "surplus"
        EXTRA = "extra"
        PRACTICE = "practice"
        CHECK = "check"
        ADJUDICATION = "adjudication"
        # A participant's answers on the conversation that they had.
        OWN = "own"

    # Each settles a gold label by itself.
    RULINGS = (Purpose.ADJUDICATION, Purpose.OWN)

    item = models.ForeignKey(Item, models.PROTECT, related_name="ratings")
    rater = models.ForeignKey(Rater, models.PROTECT, related_name="ratings", db_index=False)
    state = models.CharField(max_length=12, choices=State, default=State.SCORED)
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.REGULAR)
    repeat = models.PositiveSmallIntegerField(default=0)
    sides_swapped = models.BooleanField(default=False)
    scores = models.JSONField(default=dict)
    comment = models.TextField(blank=True)
    # A judge's reasons, by dimension. See `explanations.Explanation`.
    explanations = models.JSONField(default=dict)
    # Empty on imported ratings: nobody here saw which questions and text those raters were given.
    rubric_hash = models.CharField(max_length=HASH_LENGTH, blank=True)
    text_hash = models.CharField(max_length=HASH_LENGTH, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    superseded_at = models.DateTimeField(null=True)

    objects = RatingQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item", "rater", "repeat", "sides_swapped"],
                condition=Q(superseded_at=None),
                name="one_current_rating",
            ),
            models.CheckConstraint(condition=Q(state="scored") | Q(scores={}), name="only_scored_has_scores"),
        ]
        # Counting a rater's ratings reads only this. With the item further back, SQLite scans them for each item.
        indexes = [models.Index(fields=["rater", "item", "superseded_at", "state", "purpose"], name="ratings_of_rater")]
