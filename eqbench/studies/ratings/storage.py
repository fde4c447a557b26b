"""Storing ratings, and keeping track of how many each item still wants."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from eqbench.studies.database import sql
from eqbench.studies.models import Item, Rating

# This is under the oldest SQLite's limit on the parameters of a query.
CHUNK = 900
T = TypeVar("T")
Rows = TypeVar("Rows", bound=QuerySet[Any])

_STILL_WANTED = """(
    SELECT CASE WHEN studies_item.status = 'regular' AND COUNT(*) < studies_item.{wanted}
        THEN studies_item.{wanted} - COUNT(*) ELSE 0 END
    FROM studies_rating rating JOIN studies_rater rater ON rater.id = rating.rater_id
    WHERE rating.item_id = studies_item.id AND rating.superseded_at IS NULL AND rating.state = 'scored'
        AND rating.purpose IN ({purposes}) AND rater.kind = 'human' AND rater.excluded_for = ''
        AND NOT rating.is_partial
)"""
# A surplus rating takes the place of one that is excluded later.
_REGULAR = _STILL_WANTED.format(wanted="wanted", purposes="'regular', 'surplus'")
_EXTRA = "CASE WHEN extra_wanted = 0 THEN 0 ELSE {} END".format(
    _STILL_WANTED.format(wanted="extra_wanted", purposes="'extra'")
)
_RECOUNT = f"""
    UPDATE studies_item SET missing = {_REGULAR} + {_EXTRA}, extra_missing = {_EXTRA},
        has_text = NOT EXISTS (
            SELECT 1 FROM studies_transcript
            WHERE id IN (studies_item.transcript_id, studies_item.transcript_b_id) AND text_id IS NULL
        )
    WHERE id IN ({{}})
"""
# Only a rating that was made here has a rubric's hash.
_RATED_HERE = "SELECT DISTINCT item_id FROM studies_rating WHERE item_id IN ({}) AND rubric_hash <> ''"
# A correction keeps the place of the rating that it supersedes.
_MARK_SURPLUS = """
    UPDATE studies_rating SET purpose = CASE purpose WHEN 'regular' THEN 'surplus' ELSE 'regular' END
    WHERE id IN (SELECT id FROM (
        SELECT rating.id, rating.purpose, rating.rubric_hash, item.wanted, ROW_NUMBER() OVER (
            PARTITION BY item.id ORDER BY (
                SELECT MIN(earliest.id) FROM studies_rating earliest
                WHERE earliest.item_id = item.id AND earliest.rater_id = rater.id AND earliest.state = 'scored'
                    AND NOT earliest.is_partial
            )
        ) AS place
        FROM studies_item item JOIN studies_rating rating ON rating.item_id = item.id
            JOIN studies_rater rater ON rater.id = rating.rater_id
        WHERE item.id IN ({}) AND item.status = 'regular'
            AND rating.superseded_at IS NULL AND rating.state = 'scored' AND rating.purpose IN ('regular', 'surplus')
            AND rater.kind = 'human' AND rater.excluded_for = '' AND NOT rating.is_partial
    ) placed WHERE rubric_hash <> '' AND (place > wanted) <> (purpose = 'surplus'))
"""


def chunks(ids: list[T]) -> list[list[T]]:
    return [ids[start : start + CHUNK] for start in range(0, len(ids), CHUNK)]


def with_keys(rows: Rows, keys: Iterable[str]) -> list[Rows]:
    """Narrows the rows to these keys, in parts. The ORM would take longer to check the keys than the query runs."""
    return [rows.filter(key__in=RawSQL(", ".join(["%s"] * len(part)), part)) for part in chunks(list(keys))]


def ids_by_key(rows: QuerySet[Any], keys: Iterable[str]) -> dict[str, int]:
    return {key: pk for part in with_keys(rows, keys) for key, pk in part.values_list("key", "pk")}


def lock_items(ids: list[int]) -> None:
    """Takes the lock that is needed to add a rating or a lease, so that counts of them stay true."""
    sql.lock(Item._meta.db_table, ids)


def store_ratings(new: Sequence[Rating], *, superseding: Sequence[Rating] = ()) -> None:
    """Stores the ratings and recounts their items, which the caller has locked."""
    for ids in chunks([rating.pk for rating in superseding]):
        Rating.objects.filter(pk__in=ids).update(superseded_at=timezone.now())
    if len(new) == 1:
        sql.save(new[0])
    else:
        Rating.objects.bulk_create(new, batch_size=CHUNK)
    # A new rating comes last, so it changes the place of no other.
    count_missing(list({rating.item_id for rating in new}))


def recount(item_ids: list[int]) -> None:
    """Works out what these items lack, and which of their ratings are surplus. The caller has locked them.

    A rating is surplus if it was made here, and as many that count had come before it as its item wants. Judges and
    excluded people do not count. An imported rating takes a place, but is never surplus: no queue asked for it.
    """
    count_missing(item_ids)
    # These are found first, or with stale statistics PostgreSQL may read all ratings for each item.
    if item_ids and (rated_here := sql.rows(_RATED_HERE.format(sql.id_list(item_ids)))):
        sql.rows(_MARK_SURPLUS.format(sql.id_list([pk for (pk,) in rated_here])))


def count_missing(item_ids: list[int]) -> None:
    """Works out what these items lack. That is all of `recount` that new items or new ratings need."""
    if len(item_ids) == 1:
        # The database prepares a statement only once if its text stays the same.
        sql.rows(_RECOUNT.format("%(item)s"), item=item_ids[0])
    elif item_ids:
        sql.rows(_RECOUNT.format(sql.id_list(item_ids)))
