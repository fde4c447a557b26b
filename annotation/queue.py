"""Who rates what next, and for how long it is theirs.

Each step locks the rater and then one item, in that order, so steps cannot deadlock.
"""

import random
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.lookups import LessThan
from django.utils import timezone

from annotation.models import Assignment
from eqbench.studies.blinding import shown_messages
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Item, Message, Rater, Rating, Transcript, count_per_item
from eqbench.studies.ratings import lock_items, ratings_received
from eqbench.studies.sampling import seal_draw

# Few enough that items get finished, and enough that the same people do not share a block of them.
WINDOW = 24
# Counting what is left stops here, so that it takes no longer in a large study.
MAX_COUNTED = 500


class Empty(StrEnum):
    HELD_BY_OTHERS = "wait"
    FINISHED = "finished"


@dataclass(frozen=True)
class Claim:
    assignment: Assignment
    is_new: bool


@dataclass(frozen=True)
class Progress:
    """`left` is None past MAX_COUNTED. Other raters may take some of them."""

    rated: int
    left: int | None
    correctable: Assignment | None


def next_assignment(rater: Rater) -> Claim | Empty:
    seal_draw(rater.study)
    while True:
        with transaction.atomic():
            if outcome := _try_to_claim(rater):
                return outcome


def _try_to_claim(rater: Rater) -> Claim | Empty | None:
    """None if someone else took the chosen item's last place first."""
    lock_rater(rater)
    unfinished = list(rater.assignments.open().order_by("-expires_at"))
    now = timezone.now()
    if current := next((one for one in unfinished if one.expires_at > now or one.has_draft), None):
        renew(current)
        return Claim(current, is_new=False)

    candidates = _with_room(_wanting(rater), now)
    if rater.study.human_sample is not None:
        # A load may have opened a new draw since this one was sealed.
        candidates = candidates.filter(draw__sealed_at__isnull=False)
    # What they were reading comes first, if it still has a place for them.
    window = list(candidates.filter(pk=unfinished[0].item_id).values_list("pk", flat=True)) if unfinished else []
    window = window or list(candidates.order_by("position").values_list("pk", flat=True)[:WINDOW])
    if not window:
        return Empty.HELD_BY_OTHERS if _wanting(rater).exists() else Empty.FINISHED

    item_id = random.choice(window)
    lapsed = next((one for one in unfinished if one.item_id == item_id), None)
    assignment = lapsed or Assignment(item_id=item_id, rater=rater, expires_at=now)
    if not _extend(assignment):
        return None
    assignment.save(force_insert=not lapsed)
    return Claim(assignment, is_new=not lapsed)


def lock_rater(rater: Rater) -> None:
    """Makes one person's requests take turns, so that two tabs get the same item."""
    list(Rater.objects.filter(pk=rater.pk).select_for_update(no_key=True).values_list("pk"))


def _wanting(rater: Rater) -> QuerySet[Item]:
    answered = Rating.objects.current().filter(item=OuterRef("pk"), rater=rater)
    return Item.objects.filter(~Exists(answered), study=rater.study_id, waiting=True)


def _with_room(items: QuerySet[Item], now: datetime) -> QuerySet[Item]:
    leases = count_per_item(Assignment.objects.leased(now))
    return items.filter(LessThan(ratings_received() + leases, F("wanted")))


def _extend(assignment: Assignment) -> bool:
    """Start a full lease, unless it has run out and the item's places have all been taken."""
    item = Item.objects.filter(pk=assignment.item_id)
    lock_items(item)
    # Read after the lock: whoever held it may have counted this lease as expired.
    now = timezone.now()
    if assignment.expires_at <= now and not _with_room(item, now).exists():
        return False
    assignment.expires_at = now + assignment.rater.study.lease
    return True


def renew(assignment: Assignment) -> None:
    """The caller holds the rater's lock."""
    if _extend(assignment):
        assignment.save(update_fields=["expires_at"])


def show(assignment: Assignment) -> tuple[Transcript, list[Message]]:
    """The text that the rater sees. Its hash is noted for the rating to keep."""
    transcript = Transcript.objects.select_related("text").defer("details").get(items=assignment.item_id)
    messages = shown_messages(transcript)
    if (text_hash := content_hash(messages)) != assignment.text_hash:
        Assignment.objects.filter(pk=assignment.pk).update(text_hash=text_hash)
    return transcript, messages


def last_rated(rater: Rater) -> Assignment | None:
    scored = Rating.objects.scored().filter(item=OuterRef("item"), rater=rater)
    return rater.assignments.filter(Exists(scored), closed_at__isnull=False).order_by("-closed_at").first()


def progress(rater: Rater) -> Progress:
    left = _wanting(rater).values("pk")[: MAX_COUNTED + 1].count()
    return Progress(
        rated=Rating.objects.scored().filter(rater=rater).count(),
        left=left if left <= MAX_COUNTED else None,
        correctable=last_rated(rater),
    )
