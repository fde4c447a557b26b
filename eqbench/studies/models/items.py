"""Conversations, the items that are made of them, and the draws of the human sample."""

from collections.abc import Collection, Mapping
from typing import Self

from django.db import models
from django.db.models import Q

from eqbench.studies.models.loads import Loadable
from eqbench.studies.models.study import HASH_LENGTH, Study
from eqbench.studies.search import postings
from eqbench.studies.text import MAX_NAME_LENGTH

QUEUED = Q(has_text=True, missing__gt=0)


def subset_in(details: Mapping[str, str]) -> list[str]:
    """Returns the dimensions that a transcript's turns or pairs are asked about, or none for all."""
    return [key for key in details.get("dimensions", "").split(";") if key]


class TextQuerySet(models.QuerySet["Text"]):
    def delete_unused(self, digests: Collection[str]) -> None:
        """Deletes those of these texts that no transcript of any study has, from the search index too."""
        in_use = Transcript.objects.filter(text__in=digests).values("text")
        if unused := list(self.filter(pk__in=digests).exclude(pk__in=in_use).values_list("pk", flat=True)):
            self.filter(pk__in=unused).only("pk").delete()
            postings.forget(unused)


class Text(models.Model):
    """A conversation's messages: apart from the rows that the queue scans, and shared among studies."""

    digest = models.CharField(max_length=HASH_LENGTH, primary_key=True)
    messages = models.JSONField()

    objects = TextQuerySet.as_manager()


class Transcript(Loadable):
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
    # The key that it gave up when a load replaced it or was undone. It is then kept only for the work done on it.
    former_key = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_transcript_per_key")]

    @property
    def subset(self) -> list[str]:
        return subset_in(self.details)


class Draw(Loadable):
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
    # Its batch came after the verdicts were final. People's ratings of it check a calibration, and enter no verdict.
    is_spot_check = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study"], condition=Q(sealed_at=None), name="one_open_draw")]


class ItemQuerySet(models.QuerySet["Item"]):
    def regular(self) -> Self:
        return self.filter(status=Item.Status.REGULAR)

    def planned(self) -> Self:
        """Leaves out the batches of spot checks, which are no part of the plan or of any verdict."""
        return self.exclude(draw__in=Draw.objects.filter(is_spot_check=True))

    def of_spot_checks(self) -> Self:
        return self.filter(draw__is_spot_check=True)


class Item(Loadable):
    """What is rated: a transcript, its `turn`, or it and `transcript_b`."""

    class Status(models.TextChoices):
        """Only regular items are queued, judged and counted."""

        REGULAR = "regular"
        WITHDRAWN = "withdrawn"
        EXERCISE = "exercise"

    study = models.ForeignKey(Study, models.PROTECT, related_name="items", db_index=False)
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    # As on a transcript.
    former_key = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    transcript = models.ForeignKey(Transcript, models.PROTECT, related_name="items")
    transcript_b = models.ForeignKey(Transcript, models.PROTECT, null=True, related_name="+", db_index=False)
    turn = models.PositiveSmallIntegerField(null=True)
    turn_words = models.PositiveIntegerField(null=True)
    # Empty for all of the rubric's dimensions.
    dimension_keys = models.JSONField(default=list)
    status = models.CharField(max_length=10, choices=Status, default=Status.REGULAR)
    for_tuning = models.BooleanField(default=False)
    # Raters have seen each other's scores of it, so it never counts again, in this round or a later one.
    discussed = models.BooleanField(default=False)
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
        constraints = [
            models.UniqueConstraint(fields=["study", "key"], name="one_item_per_key"),
            models.CheckConstraint(condition=~Q(discussed=True, status="regular"), name="discussed_never_counts"),
        ]
        indexes = [
            models.Index(fields=["study", "position"], condition=QUEUED, name="queued_items"),
            # Without it, deleting a transcript reads every item.
            models.Index(fields=["transcript_b"], condition=Q(transcript_b__isnull=False), name="second_sides"),
        ]
