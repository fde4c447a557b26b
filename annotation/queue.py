"""Who rates what next, and for how long it is theirs.

Each step locks the rater and then one item, in that order, so steps cannot deadlock.
"""

import random
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation import queue_queries
from annotation.models import Assignment
from annotation.window import WINDOW
from eqbench.studies import sql
from eqbench.studies.blinding import ShownText, shown_text
from eqbench.studies.models import Rater
from eqbench.studies.opening import open_for_rating
from eqbench.studies.ratings import lock_items

# Counting what is left stops here, so that it takes no longer in a large study.
MAX_COUNTED = 300


class Empty(StrEnum):
    HELD_BY_OTHERS = "wait"
    FINISHED = "finished"


@dataclass(frozen=True)
class Claim:
    assignment: Assignment
    text: ShownText
    is_new: bool


@dataclass(frozen=True)
class Progress:
    """`left` is None past MAX_COUNTED. Other raters may take some of them."""

    rated: int
    left: int | None
    correctable: UUID | None


def next_assignment(rater: Rater) -> Claim | Empty:
    open_for_rating(rater.study)
    while True:
        with transaction.atomic():
            if outcome := _try_to_claim(rater):
                return outcome


def _try_to_claim(rater: Rater) -> Claim | Empty | None:
    """None if someone else took the chosen item's last place first."""
    lock_rater(rater)
    now = timezone.now()
    unfinished = {one.item_id: one for one in rater.assignments.open().order_by("-expires_at")}
    for assignment in unfinished.values():
        if assignment.has_draft or assignment.expires_at > now or queue_queries.has_room(assignment.item_id, now):
            # With a draft it is theirs to finish, even if it can only be surplus by now.
            return _hand_out(assignment, is_new=False) if extend(assignment) or assignment.has_draft else None
    if window := queue_queries.first_with_room(rater, now, WINDOW):
        item = random.choice(window)
        assignment = unfinished.get(item) or Assignment(item_id=item, rater=rater, expires_at=now)
        return _hand_out(assignment, is_new=item not in unfinished) if extend(assignment) else None
    return Empty.HELD_BY_OTHERS if queue_queries.count_wanting(rater, 1) else Empty.FINISHED


def _hand_out(assignment: Assignment, *, is_new: bool) -> Claim:
    text = shown_text(assignment.rater.study, assignment.item_id)
    assignment.text_hash = text.digest
    assignment.save(force_insert=is_new)
    return Claim(assignment, text, is_new)


def lock_rater(rater: Rater) -> None:
    """Makes one person's requests take turns, so that two tabs get the same item."""
    sql.lock(Rater._meta.db_table, [rater.pk])


def extend(assignment: Assignment) -> bool:
    """Start a full lease, unless it has run out and the item's places have all been taken.

    The caller holds the rater's lock, and saves the assignment.
    """
    lock_items([assignment.item_id])
    # Read after the lock: whoever held it may have counted this lease as expired.
    now = timezone.now()
    if assignment.expires_at <= now and not queue_queries.has_room(assignment.item_id, now):
        return False
    assignment.expires_at = now + assignment.rater.study.lease
    return True


def progress(rater: Rater) -> Progress:
    left = queue_queries.count_wanting(rater, MAX_COUNTED + 1)
    return Progress(
        rated=queue_queries.count_rated(rater),
        left=left if left <= MAX_COUNTED else None,
        correctable=queue_queries.last_rated(rater),
    )
