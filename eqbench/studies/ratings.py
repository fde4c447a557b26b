"""Storing ratings, and keeping track of which items still want them."""

from collections.abc import Sequence

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
from django.db.models.lookups import LessThan
from django.utils import timezone

from eqbench.studies.models import Item, Rating, Transcript, count_per_item

# Under the oldest SQLite's limit on the parameters of a query.
CHUNK = 900


def chunks(ids: Sequence[int]) -> list[Sequence[int]]:
    return [ids[start : start + CHUNK] for start in range(0, len(ids), CHUNK)]


def ratings_received() -> Subquery:
    """For a query on items: the people's ratings that count toward each one's wanted number."""
    return count_per_item(Rating.objects.toward_wanted())


def lock_items(items: QuerySet[Item]) -> list[int]:
    """Held until the transaction ends by whatever adds a rating or a lease, so that its counts stay true.

    SQLite ignores this, and needs none: there a transaction holds the database's one write lock.
    """
    return list(items.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))


def store_ratings(new: Sequence[Rating], *, superseding: Sequence[Rating] = ()) -> None:
    """The caller holds the lock on their items."""
    for ids in chunks([rating.pk for rating in superseding]):
        Rating.objects.filter(pk__in=ids).update(superseded_at=timezone.now())
    Rating.objects.bulk_create(new, batch_size=CHUNK)
    refresh_waiting(sorted({rating.item_id for rating in new}))


def refresh_waiting(item_ids: Sequence[int]) -> None:
    """Work out afresh which of these items are in the queue: those with text that want more ratings."""
    has_text = Exists(Transcript.objects.filter(pk=OuterRef("transcript"), text__isnull=False))
    for ids in chunks(item_ids):
        Item.objects.filter(pk__in=ids).update(waiting=has_text & LessThan(ratings_received(), F("wanted")))
