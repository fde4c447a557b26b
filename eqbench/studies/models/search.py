"""The tables of the search index. All are derived, so an archive leaves them out and a job fills them.

They have no foreign keys, which an undo would take for work done on an item. Triggers delete an entry whose item
changes, and `TextQuerySet.delete_unused` deletes a text's number.
"""

from django.db import models
from django.db.models import Exists, OuterRef, Q

from eqbench.studies.models.items import Item
from eqbench.studies.models.study import HASH_LENGTH


class Word(models.Model):
    """A word of the indexed texts, in the letter case that it has there."""

    id = models.AutoField(primary_key=True)
    spelling = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["spelling"], name="one_word_per_spelling")]


class TextNumber(models.Model):
    """A text's number in the index. Texts are indexed in this order, and no number is used again."""

    id = models.AutoField(primary_key=True)
    digest = models.CharField(max_length=HASH_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest"], name="one_number_per_text")]


class Entries(models.QuerySet["SearchEntry"]):
    def lacking(self, items: models.QuerySet[Item]) -> models.QuerySet[Item]:
        """Returns the items that have none of these entries."""
        return items.filter(~Exists(self.filter(item=OuterRef("pk"))))


class SearchEntry(models.Model):
    """All that a search needs of an item, so that it joins no tables and sorts nothing."""

    item = models.BigIntegerField(unique=True)
    study = models.BigIntegerField(db_index=True)
    # Each side's TextNumber, or 0 for no text.
    text_a = models.IntegerField()
    text_b = models.IntegerField()
    # For the trigger that deletes the entry when one of its transcripts changes.
    transcript_a = models.BigIntegerField(db_index=True)
    transcript_b = models.BigIntegerField(null=True)
    # Its id, models, scenario and language, each on a line.
    names = models.TextField()
    sort_key = models.BinaryField()

    objects = Entries.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["study", "sort_key"], name="entries_in_order"),
            models.Index(
                fields=["transcript_b"], condition=Q(transcript_b__isnull=False), name="entries_of_second_sides"
            ),
        ]
