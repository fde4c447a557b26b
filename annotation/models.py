import secrets
import uuid
from datetime import datetime
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.drafts import Answers, Correctable
from eqbench.studies.models import HASH_LENGTH, Item, Rater, Study

LONGEST_ACTIVE_SILENCE_SECONDS = 120


class Link(models.Model):
    """Stores only the hash of a rater's private token."""

    rater = models.ForeignKey(Rater, models.PROTECT, related_name="links")
    token_hash = models.CharField(max_length=HASH_LENGTH, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)
    # It worked until its holder withdrew, and now shows only their receipt.
    is_receipt = models.BooleanField(default=False)


class ConsentText(models.Model):
    """A text never changes: an edit is the next version, to which everyone agrees again."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="consent_texts", db_index=False)
    version = models.PositiveIntegerField()
    # By language code.
    text = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "version"], name="one_consent_text_per_version")]


class ConsentAnswer(models.Model):
    rater = models.ForeignKey(Rater, models.PROTECT, related_name="consent_answers")
    text = models.ForeignKey(ConsentText, models.PROTECT, related_name="answers")
    language = models.CharField(max_length=3)
    agreed = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)


def new_entry_key() -> str:
    return secrets.token_hex(12)


def new_completion_code() -> str:
    return secrets.token_hex(4).upper()


def _money(**options: Any) -> Any:
    return models.DecimalField(max_digits=8, decimal_places=2, validators=[MinValueValidator(0)], **options)


class CrowdSetup(models.Model):
    """Says how a study recruits, pays, supports and checks its raters. Without one, an invited rater just rates."""

    class Platform(models.TextChoices):
        NONE = "none", "None: only people whom I invite"
        PROLIFIC = "prolific", "Prolific"
        OTHER = "other", "Another, such as CloudResearch Connect or SONA"

    # Their defaults are made up anew for each setup.
    RANDOM_FIELDS = ("entry_key", "finished_code", "screened_out_code", "no_consent_code")

    study = models.OneToOneField(Study, models.PROTECT, related_name="crowd_setup")
    platform = models.CharField(max_length=10, choices=Platform, default=Platform.NONE)
    entry_key = models.CharField(max_length=24, unique=True, default=new_entry_key)
    participant_parameter = models.SlugField(default="participantId", db_index=False)
    session_parameter = models.SlugField(blank=True, db_index=False)
    study_parameter = models.SlugField(blank=True, default="", db_index=False)
    signed_urls = models.BooleanField(default=False)
    audience = models.CharField(max_length=500, blank=True)
    quota = models.PositiveSmallIntegerField(default=30, validators=[MinValueValidator(1)])
    finished_code = models.SlugField(default=new_completion_code, db_index=False)
    screened_out_code = models.SlugField(default=new_completion_code, db_index=False)
    no_consent_code = models.SlugField(default=new_completion_code, db_index=False)
    finished_url = models.CharField(max_length=500, blank=True)
    screened_out_url = models.CharField(max_length=500, blank=True)
    no_consent_url = models.CharField(max_length=500, blank=True)

    currency = models.CharField(
        max_length=3, choices={code: code for code in ("USD", "GBP", "EUR", "MXN")}, default="USD"
    )
    reward = _money(default=0)
    bonus_for_all = _money(default=0)
    minimum_hourly = _money(null=True, blank=True)

    consent = models.ForeignKey(ConsentText, models.PROTECT, null=True, related_name="+")
    language = models.CharField(max_length=3, default="en")
    # By language code. A language that is left out gets its standard text.
    warning = models.JSONField(default=dict)
    support = models.JSONField(default=dict)

    pass_mark = models.PositiveSmallIntegerField(default=75, validators=[MaxValueValidator(100)])
    hidden_every = models.PositiveSmallIntegerField(default=10)
    attention_every = models.PositiveSmallIntegerField(default=0)


class Participant(models.Model):
    """Tracks a rater in a study with a crowd setup. The platform's ids are stored here and nowhere else."""

    class Outcome(models.TextChoices):
        FINISHED = "finished"
        SCREENED_OUT = "screened_out"
        NO_CONSENT = "no_consent"
        WITHDRAWN = "withdrawn"

    class LeftEarly(models.TextChoices):
        """Why someone finished without doing the work. They were promised full pay."""

        # One reason for every way of not sharing, so that it tells nothing of how the talk went.
        UNSHARED = "unshared", "stopped the chat, or did not share it"
        DISTRESSED = "distressed", "flagged too many items as distressing to go on"

    class Payment(models.TextChoices):
        USUAL = "usual", "Approve if they finish"
        APPROVE = "approve", "Approve in any case"
        HOLD = "hold", "Leave off the lists"

    PLATFORM_IDS = ("platform_id", "session_id", "platform_study", "earlier_sessions")

    rater = models.OneToOneField(Rater, models.PROTECT, related_name="participant")
    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    platform_id = models.CharField(max_length=64, blank=True)
    session_id = models.CharField(max_length=64, blank=True)
    # The id that the study has on the platform, where a pilot and a main run are two studies.
    platform_study = models.CharField(max_length=64, blank=True, default="")
    # The submissions that they left unfinished before this one.
    earlier_sessions = models.JSONField(default=list)
    # None for an invited rater, who may go on while there is work.
    quota = models.PositiveSmallIntegerField(null=True)
    consent = models.ForeignKey(ConsentText, models.PROTECT, null=True, related_name="+")
    qualified = models.BooleanField(default=False)
    outcome = models.CharField(max_length=12, choices=Outcome, blank=True)
    # The outcome whose completion code they have, once they have withdrawn or been let continue.
    code_for = models.CharField(max_length=12, blank=True, default="")
    left_early = models.CharField(max_length=12, choices=LeftEarly, blank=True, default="")
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    payment = models.CharField(max_length=10, choices=Payment, default=Payment.USUAL)
    bonus = _money(default=0)
    bonus_paid = _money(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "platform_id"], condition=~Q(platform_id=""), name="one_participant_per_id"
            )
        ]


class Exercise(models.Model):
    """Gives an item known answers, on some or all of its dimensions."""

    class Use(models.TextChoices):
        PRACTICE = "practice", "Practice, with the answers explained"
        QUALIFICATION = "qualification", "Qualification, with two tries"
        HIDDEN = "hidden", "Hidden among the real items"

    item = models.OneToOneField(Item, models.PROTECT, related_name="exercise")
    study = models.ForeignKey(Study, models.PROTECT, related_name="exercises")
    use = models.CharField(max_length=15, choices=Use)
    answers = models.JSONField()
    explanation = models.TextField(blank=True)


class Referral(models.Model):
    """Sends an item's disputed dimensions to the adjudicators."""

    item = models.OneToOneField(Item, models.PROTECT, related_name="referral")
    dimension_keys = models.JSONField()
    decided_at = models.DateTimeField(null=True)


class Timed(models.Model):
    """Holds how long a person has been at work on something."""

    active_seconds = models.FloatField(default=0)
    seen_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def note_contact(self, now: datetime) -> None:
        """Adds active time. The page reports about once a minute, so a longer silence is mostly a break."""
        if self.seen_at:
            now = max(now, self.seen_at)
            self.active_seconds += min((now - self.seen_at).total_seconds(), LONGEST_ACTIVE_SILENCE_SECONDS)
        self.seen_at = now


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def open(self) -> Self:
        return self.filter(closed_at=None)

    def leased(self, now: datetime) -> Self:
        return self.open().filter(expires_at__gt=now)


class Assignment(Correctable, Timed):
    """Leases an item to a person. The row outlives its expiry, so that late work can still be submitted."""

    # Random, because a serial number would tell the rater the order in which items were handed out.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    item = models.ForeignKey(Item, models.PROTECT, related_name="assignments", db_index=False)
    rater = models.ForeignKey(Rater, models.PROTECT, related_name="assignments", db_index=False)
    sides_swapped = models.BooleanField(default=False)
    text_hash = models.CharField(max_length=HASH_LENGTH)
    words = models.PositiveIntegerField(default=0)
    # What is asked, where ratings kept from an earlier round answer the rest. Empty for all of the item's dimensions.
    dimension_keys = models.JSONField(default=list)
    # An exercise's use when it was handed out, and which try at the qualification this is.
    use = models.CharField(max_length=15, choices=Exercise.Use, blank=True)
    attempt = models.PositiveSmallIntegerField(default=0)
    attention_check = models.CharField(max_length=15, blank=True)
    attention_answer = models.PositiveSmallIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    # The id of the item that is held to follow this one. It is no foreign key, as a hold must not keep an item alive.
    next_item = models.BigIntegerField(null=True)

    objects = AssignmentQuerySet.as_manager()
    # The rating as its rater saw it. It takes a query, so `queue.answers` sets it only where it is needed.
    handed_in: Answers | None = None

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "rater", "attempt"], name="one_assignment_per_try")]
        indexes = [
            models.Index(fields=["rater", "closed_at"], name="assignments_of_rater"),
            models.Index(fields=["item", "expires_at"], condition=Q(closed_at=None), name="open_assignments"),
            models.Index(fields=["next_item", "expires_at"], condition=Q(closed_at=None), name="held_items"),
            models.Index(fields=["rater"], condition=Q(is_correcting=True), name="unsaved_corrections"),
        ]

    @property
    def is_closed(self) -> bool:
        return self.closed_at is not None

    @property
    def has_draft(self) -> bool:
        return bool(self.draft_scores or self.draft_comment)

    @property
    def is_training(self) -> bool:
        return self.use in (Exercise.Use.PRACTICE, Exercise.Use.QUALIFICATION)
