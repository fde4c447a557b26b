"""Holds a rater's next item while they work on the present one, so that a page can show it with no wait.

A hold is only the item's id on the present assignment. It ends with that lease, and gives way to a rater who finds no
other place. The item becomes an assignment when the present rating arrives, under its lock and after every check, so
holds have no part in keeping the queue exact, and no tally sees them.
"""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.crowd.rounds import is_leaving_the_round
from annotation.crowd.withdrawal import has_withdrawn
from annotation.crowd.workflow import Workflow, workflow_of
from annotation.models import Assignment
from annotation.queue import answers, queries
from annotation.queue.assignments import Claim, is_in_hand, prepare
from annotation.queue.window import WINDOW
from eqbench.studies.database import sql
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.plan.opening import open_for_rating
from eqbench.studies.ratings.raters import lock_rater
from eqbench.studies.ratings.storage import lock_items


@dataclass(frozen=True)
class MovedOn:
    """`leased` is None if the held item is not theirs after all. `held` is the one to follow it."""

    rating: Rating
    leased: Claim | None
    held: Claim | None


@transaction.atomic
def hold_next(rater: Rater, assignment_id: UUID) -> Claim | None:
    """Returns the item to follow an assignment, if there is one that they may rate whatever they answer to it."""
    lock_rater(rater)
    present = queries.own_assignment(rater, assignment_id)
    is_leased = not present.closed_at and present.expires_at > timezone.now()
    return _hold(present, workflow_of(rater)) if is_leased else None


def submit_and_move_on(
    rater: Rater, assignment_id: UUID, answer: Mapping[str, Any], held_id: UUID, at: datetime
) -> MovedOn:
    """Stores a rating, leases the held item that they have had before them since `at`, and holds the one after it."""
    if rater.study.status == Study.Status.OPEN:
        open_for_rating(rater.study)
    with answers.own(rater, assignment_id, at) as present:
        _lock_both_items(present)
        rating = answers.hand_in(present, **answer)
        leased = _lease(present, held_id, max(at, present.seen_at or at))
        return MovedOn(rating, leased, leased and _hold(leased.assignment, leased.workflow))


@transaction.atomic
def flag_held(rater: Rater, assignment_id: UUID, comment: str) -> None:
    """Flags as distressing the item that was shown after an assignment, even if it never became theirs."""
    lock_rater(rater)
    _lock_both_items(present := queries.own_assignment(rater, assignment_id))
    item = rater.study.items.filter(pk=present.next_item or 0, has_text=True).first()
    if not item or has_withdrawn(rater):
        return
    if not (flagged := rater.assignments.filter(item=item, attempt=0).first()):
        use = item.exercise.use if hasattr(item, "exercise") else ""
        flagged = Assignment(item=item, rater=rater, use=use, expires_at=timezone.now())
        prepare(flagged, swaps=_swaps(present))
        sql.save(flagged)
    answers.skip(rater, flagged.pk, Rating.State.DISTRESSING, comment)


def _lock_both_items(present: Assignment) -> None:
    """They are locked together, or two raters could each have one and wait for the other."""
    lock_items([present.item_id, present.next_item or present.item_id])


def _may_go_on(present: Assignment, workflow: Workflow | None) -> bool:
    """`workflow` counts the present item as rated."""
    rater, study = present.rater, present.rater.study
    # A later turn gives away what follows this one, and is not for someone who flags this one.
    if study.status != Study.Status.OPEN or study.unit.is_part_of_conversation or present.is_training:
        return False
    if rater.excluded_for or rater.has_own_conversation or is_leaving_the_round(rater):
        return False
    return not workflow or (not workflow.page and workflow.participant.qualified and workflow.quota_left != 0)


def _hold(present: Assignment, workflow: Workflow | None) -> Claim | None:
    workflow = workflow and workflow.with_one_more_rated()
    if not _may_go_on(present, workflow):
        return None
    # An assignment keeps its first hold, so that every tab has the same.
    if present.next_item:
        return _as_held(present, present.next_item, workflow)
    if not (window := queries.first_to_hold(present.rater, timezone.now(), WINDOW, present.item_id)):
        return None
    held = _following(present, _with_checks(present, random.choice(window), workflow), workflow)
    present.next_item = held.assignment.item_id
    sql.save(present, ["next_item"])
    return held


def _lease(present: Assignment, held_id: UUID, shown_at: datetime) -> Claim | None:
    rater, now, workflow = present.rater, timezone.now(), workflow_of(present.rater)
    if not present.next_item or not _may_go_on(present, workflow):
        return None
    for other in queries.open_assignments(rater):
        # The request is a repeat, whose first answer was lost.
        if other.pk == held_id and other.expires_at > now:
            return Claim(other, prepare(other, swaps=False), False, workflow)
        if is_in_hand(other, now):
            return None
    claim = _as_held(present, present.next_item, workflow)
    if not claim or claim.assignment.pk != held_id:
        return None
    assignment = claim.assignment
    assignment.created_at = assignment.seen_at = shown_at
    assignment.expires_at = now + rater.study.lease
    assignment.note_contact(now)
    sql.save(assignment)
    return claim


def _as_held(present: Assignment, item: int, workflow: Workflow | None) -> Claim | None:
    """Returns the held item, unless it has left the queue or its places have been taken."""
    assignment = _with_checks(present, item, workflow)
    if assignment.item_id != item or not (assignment.use or queries.may_take(present.rater, item, timezone.now())):
        return None
    return _following(present, assignment, workflow)


def _with_checks(present: Assignment, item: int, workflow: Workflow | None) -> Assignment:
    assignment = Assignment(item_id=item, rater=present.rater)
    return workflow.with_checks(assignment, after=present) if workflow else assignment


def _following(present: Assignment, assignment: Assignment, workflow: Workflow | None) -> Claim:
    """Its id is made from all that the rater is shown, so a page with the same id has the same text and questions."""
    text = prepare(assignment, swaps=_swaps(present))
    asked = (assignment.dimension_keys or text.dimension_keys, assignment.attention_check)
    assignment.pk = UUID(bytes=_secret(present, assignment.item_id, assignment.text_hash, asked)[:16], version=4)
    assignment.expires_at = present.expires_at
    return Claim(assignment, text, True, workflow)


def _swaps(present: Assignment) -> bool:
    return _secret(present, "sides")[0] % 2 == 1


def _secret(present: Assignment, *about: object) -> bytes:
    """Returns bytes that are random to the rater, and the same each time."""
    return salted_hmac("held item", repr((present.pk.hex, *about)), algorithm="sha256").digest()
