from datetime import datetime
from functools import cached_property
from typing import Self

from django.db import models
from django.utils import timezone

from eqbench.llm.causes import without_causes
from eqbench.llm.messages import MODEL_FAILURES, TRUNCATED
from eqbench.studies.models import HASH_LENGTH, Draw, Item, Rater, Rating, Study, Transcript, Try
from eqbench.studies.ratings.periods import Period, periods_from
from eqbench.studies.text import MAX_NAME_LENGTH
from judging.judges.prompts import Method
from judging.scenarios.styles import AnyScenario, restored


class Scenario(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="scenarios", db_index=False)
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    data = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_scenario_per_key")]

    @cached_property
    def content(self) -> AnyScenario:
        return restored(self.data)


class Conversation(models.Model):
    """Holds a tested model's conversation, saved after every turn until it becomes a transcript."""

    scenario = models.ForeignKey(Scenario, models.PROTECT, related_name="conversations", db_index=False)
    model = models.CharField(max_length=MAX_NAME_LENGTH)
    # What must stay the same from its first turn to its last.
    setup = models.JSONField()
    draw = models.ForeignKey(Draw, models.PROTECT, null=True, related_name="+")
    for_people = models.BooleanField()
    transcript = models.OneToOneField(Transcript, models.PROTECT, null=True, related_name="conversation")
    person_left = models.BooleanField(default=False)
    messages = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scenario", "model"], name="one_conversation_per_model")]


class Placement(models.Model):
    """Counts the rounds of comparisons given to a model that joined a pair study late."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="placements", db_index=False)
    model = models.CharField(max_length=MAX_NAME_LENGTH)
    per_round = models.PositiveIntegerField()
    rounds = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "model"], name="one_placement_per_model")]


class Judge(models.Model):
    """Fixes a model, its settings and its prompt. `judges/identity.py` says which changes make another judge."""

    rater = models.OneToOneField(Rater, models.PROTECT, related_name="judge")
    behaviour = models.JSONField()
    guidance = models.TextField()
    by_checks = models.BooleanField()
    prompt_hash = models.CharField(max_length=HASH_LENGTH)
    # The worked examples in its prompt.
    examples = models.JSONField(default=list)
    # The settings with which it scored before its present ones, oldest first.
    earlier_settings = models.JSONField(default=list)

    @property
    def method(self) -> Method:
        return Method(self.guidance, self.by_checks, self.examples)

    @property
    def periods(self) -> list[Period]:
        return periods_from(self.earlier_settings, self.behaviour)


class Run(models.Model):
    """`total`, `done` and `failed` count conversations, ratings or calls. They move with the rows that they count."""

    class Kind(models.TextChoices):
        GENERATE = "generate"
        JUDGE = "judge"
        TUNE = "tune"
        TRIAL = "trial"

    class State(models.TextChoices):
        ACTIVE = "active"
        FINISHED = "finished"
        STOPPED = "stopped"
        CANCELLED = "cancelled"

    study = models.ForeignKey(Study, models.PROTECT, related_name="runs")
    kind = models.CharField(max_length=10, choices=Kind)
    # The tested models or the judges.
    names = models.JSONField()
    plan = models.JSONField()
    budget = models.FloatField(null=True)
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    message = models.TextField(blank=True)
    # Goes up whenever the run is taken by a worker or resumed, so that an earlier worker knows to stop.
    takeovers = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField()
    done = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    tokens_in = models.PositiveBigIntegerField(default=0)
    tokens_out = models.PositiveBigIntegerField(default=0)
    # Of the calls whose cost is known. None where no model has a price.
    cost = models.FloatField(null=True)
    # What the budget has learned of how each model is billed.
    billing = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    # When it was last told to ask again for the replies that had failed.
    retried_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    # Its prompts held something that has since been erased, so it cannot go on.
    is_erased = models.BooleanField(default=False)
    # It came in an archive, so nobody here chose the address and the key that its plan names.
    is_restored = models.BooleanField(default=False)

    @property
    def retries_before(self) -> datetime:
        """A reply that failed after this moment is not asked for again."""
        return self.retried_at or self.created_at


class CallQuerySet(models.QuerySet["Call"]):
    def under_way(self) -> Self:
        return self.filter(leased_until__gt=timezone.now())

    def not_under_way(self) -> Self:
        return self.exclude(leased_until__gt=timezone.now())

    def lost(self) -> Self:
        return self.not_under_way().filter(failure=Call.UNANSWERED)

    def failed_replies(self) -> Self:
        """Returns the calls whose failure is the model's, and not the server's."""
        return self.filter(failure__in=MODEL_FAILURES).exclude(label=TRUNCATED)

    def erase(self) -> None:
        """Takes the texts out of the calls, and their causes out of their runs' messages."""
        failed = self.exclude(cause="")
        for run in Run.objects.filter(pk__in=failed.values("run")).exclude(message="").only("message").order_by("pk"):
            message = without_causes(run.message, failed.filter(run=run).values_list("cause", flat=True))
            Run.objects.filter(pk=run.pk, message=run.message).exclude(message=message).update(message=message)
        self.update(prompt=[], raw_reply="", cause="", reading={})


class Call(models.Model):
    """Records one request to a model. It is stored before the request is sent, and completed with the answer."""

    # The `failure` of a call that is under way or was lost, and of one whose answer eqbench could not use.
    UNANSWERED, NOT_STORED = "unanswered", "not_stored"

    class Usage(models.TextChoices):
        COUNTED = "counted"
        ESTIMATED = "estimated"
        # It may have been billed, so it has no cost, and what was reserved for it counts against the budget.
        UNKNOWN = "unknown"
        # It was not sent, or the server turned it down and named no tokens.
        NONE = "none"

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls")
    model = models.CharField(max_length=MAX_NAME_LENGTH)
    # The model's name in the response, which often has its version.
    answered_by = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    item_key = models.CharField(max_length=MAX_NAME_LENGTH, db_index=True)
    rating = models.OneToOneField(Rating, models.PROTECT, null=True, related_name="call")
    # The same for every try of one piece of an item's work, such as a turn or a repeat.
    step = models.CharField(max_length=50, blank=True)
    failure = models.CharField(max_length=20, blank=True)
    # A few words for the cause, by which failures are counted.
    label = models.CharField(max_length=60, blank=True)
    # Why it failed, or else why a score lacks the probabilities that were asked for.
    cause = models.TextField(blank=True)
    tokens_in = models.PositiveIntegerField()
    tokens_out = models.PositiveIntegerField()
    # These two are empty where an earlier release left no way to tell.
    sent = models.BooleanField(null=True)
    usage = models.CharField(max_length=10, choices=Usage, blank=True)
    cost = models.FloatField(null=True)
    # The most that it could cost.
    reserved = models.FloatField(default=0)
    # Its worker keeps pushing this ahead until the answer is stored, so it passes if the worker dies.
    leased_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    prompt = models.JSONField()
    raw_reply = models.TextField(blank=True)
    # What a trial made of the reply.
    reading = models.JSONField(default=dict)

    objects = CallQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["leased_until"], condition=models.Q(leased_until__isnull=False), name="leased_calls"),
            # With these, a list of runs reads no call that went as it should.
            models.Index(fields=["run"], condition=~models.Q(failure=""), name="failed_calls"),
            models.Index(fields=["run"], condition=models.Q(failure="") & ~models.Q(cause=""), name="remarked_calls"),
            models.Index(
                fields=["run", "reserved", "cost"], condition=models.Q(usage="estimated"), name="estimated_calls"
            ),
            models.Index(
                fields=["run", "model", "usage", "reserved", "leased_until", "cost"],
                condition=models.Q(cost=None),
                name="calls_without_cost",
            ),
        ]


class TryAnswer(models.Model):
    """Holds a try's answer on an item. It is kept apart from the ratings, since a try is no judge unless it wins."""

    tried = models.ForeignKey(Try, models.PROTECT, related_name="answers", db_index=False)
    item = models.ForeignKey(Item, models.PROTECT, related_name="+")
    sides_swapped = models.BooleanField()
    call = models.OneToOneField(Call, models.PROTECT, related_name="try_answer")
    # The other fields of the rating that it would be.
    rating = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tried", "item", "sides_swapped"], name="one_answer_per_try")]
