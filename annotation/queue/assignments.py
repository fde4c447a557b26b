"""Decides who rates what next, and for how long it is theirs.

Each step locks the rater and then one item, in that order, so steps cannot deadlock.
"""

import random
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation.crowd.workflow import Workflow, workflow_of
from annotation.models import Assignment, Exercise
from annotation.queue import queries
from annotation.queue.window import WINDOW
from eqbench.studies.database import sql
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan.opening import open_for_rating
from eqbench.studies.ratings.raters import lock_rater
from eqbench.studies.ratings.storage import lock_items
from eqbench.studies.rounds.asking import keys_for_a_hidden_item, keys_for_a_person
from eqbench.studies.transcripts.showing import ShownText
from eqbench.studies.transcripts.shown import shown_text

# Counting what is left stops here, so that it takes no longer in a large study.
MAX_COUNTED = 300


class Empty(StrEnum):
    HELD_BY_OTHERS = "wait"
    PAUSED = "paused"
    FINISHED = "finished"
    # Consent, the warning or the completion code.
    SEE_THE_PAGE = "page"


TEMPORARY = (Empty.HELD_BY_OTHERS, Empty.PAUSED)


@dataclass(frozen=True)
class Claim:
    assignment: Assignment
    text: ShownText
    is_new: bool
    workflow: Workflow | None


@dataclass(frozen=True)
class Progress:
    """`left` is None past MAX_COUNTED. Other raters may take some of them."""

    rated: int
    left: int | None
    correctable: UUID | None
    correcting: UUID | None = None


def next_assignment(rater: Rater) -> Claim | Empty:
    if rater.study.status == Study.Status.OPEN:
        open_for_rating(rater.study)
    while True:
        with transaction.atomic():
            if outcome := _try_to_claim(rater):
                return outcome


def _try_to_claim(rater: Rater) -> Claim | Empty | None:
    """Returns None if someone else took the chosen item's last place first."""
    lock_rater(rater)
    now, workflow = timezone.now(), workflow_of(rater)
    if rater.has_own_conversation or (workflow and workflow.page):
        return Empty.SEE_THE_PAGE
    if rater.excluded_for or (workflow and workflow.quota_left == 0):
        return _finish(workflow)
    unfinished = {lease.item_id: lease for lease in queries.open_assignments(rater)}
    for assignment in unfinished.values():
        if is_in_hand(assignment, now):
            # With a draft it is theirs to finish, even if it can only be surplus by now.
            return _assign(assignment, workflow) if extend(assignment) or assignment.has_draft else None
    if rater.study.status != Study.Status.OPEN:
        return _finish(workflow) if rater.study.status == Study.Status.CLOSED else Empty.PAUSED
    if workflow and (training := workflow.next_training()):
        return _assign(training, workflow) if extend(training) else None
    if workflow and workflow.page:
        return Empty.SEE_THE_PAGE
    if window := queries.first_with_room(rater, now, WINDOW):
        item = _next_turn(rater, now, window) if rater.study.unit.is_part_of_conversation else random.choice(window)
        assignment = unfinished.get(item) or Assignment(item_id=item, rater=rater, expires_at=now)
        assignment = workflow.with_checks(assignment) if workflow else assignment
        return _assign(assignment, workflow) if extend(assignment) else None
    return Empty.HELD_BY_OTHERS if queries.count_eligible(rater, 1) else _finish(workflow)


def is_in_hand(assignment: Assignment, now: datetime) -> bool:
    """Says whether an open assignment comes before any new one."""
    is_theirs = assignment.has_draft or assignment.use or assignment.expires_at > now
    return bool(is_theirs) or queries.has_room(assignment.item_id, now)


def _next_turn(rater: Rater, now: datetime, window: list[int]) -> int:
    """Picks a turn, so that a rater goes through a conversation in order and reads each message once."""
    latest = rater.assignments.filter(use="").exclude(closed_at=None).order_by("-closed_at")[:1]
    drawn = random.choice(window)
    starts = [*latest.values_list("item", flat=True), drawn]
    return next(filter(None, (queries.first_in_conversation(rater, now, item) for item in starts)), drawn)


def _finish(workflow: Workflow | None) -> Empty:
    """Ends a platform rater's work, so that they get their code. An invited rater may find more later."""
    if workflow and workflow.participant.platform_id:
        workflow.finish()
    return Empty.SEE_THE_PAGE if workflow and workflow.page else Empty.FINISHED


def stop_waiting(rater: Rater) -> None:
    """Finishes a paid rater who would otherwise wait for other raters, or for a pause to end."""
    if next_assignment(rater) in TEMPORARY:
        with transaction.atomic():
            lock_rater(rater)
            _finish(workflow_of(rater))


def _assign(assignment: Assignment, workflow: Workflow | None) -> Claim:
    is_new = assignment._state.adding
    text = prepare(assignment, swaps=random.random() < 0.5)
    assignment.note_contact(timezone.now())
    sql.save(assignment)
    return Claim(assignment, text, is_new, workflow)


def prepare(assignment: Assignment, *, swaps: bool) -> ShownText:
    """Settles what is shown and asked, without saving. `swaps` says whether a new pair is shown the other way round."""
    study = assignment.rater.study
    text = shown_text(study, assignment.item_id)
    # A practice item's explanation speaks of A and B as they are stored.
    if assignment._state.adding and text.messages_b is not None and assignment.use != Exercise.Use.PRACTICE:
        assignment.sides_swapped = swaps
    if assignment.use == Exercise.Use.HIDDEN:
        assignment.dimension_keys = keys_for_a_hidden_item(study, text.dimension_keys)
    elif not assignment.use and not assignment.seen_at:
        assignment.dimension_keys = keys_for_a_person(study, assignment.item_id, assignment.rater_id)
    assignment.text_hash = text.digest
    assignment.words = sum(len(message["content"].split()) for side in text.sides() for message in side)
    return text


def take_back(item_ids: list[int]) -> None:
    """Ends the leases on items that have left the queue. Whoever has begun to answer may still finish."""
    Assignment.objects.open().filter(item__in=item_ids).update(expires_at=timezone.now(), use="")


def extend(assignment: Assignment) -> bool:
    """Starts a full lease, unless it has run out and the item's places have all been taken.

    The caller holds the rater's lock, and saves the assignment.
    """
    lock_items([assignment.item_id])
    # Read after the lock: whoever held it may have counted this lease as expired.
    now = timezone.now()
    if not assignment.use and assignment.expires_at <= now and not queries.has_room(assignment.item_id, now):
        return False
    assignment.expires_at = now + assignment.rater.study.lease
    return True


def progress(rater: Rater, workflow: Workflow | None = None) -> Progress:
    """Counts what is rated and left. Pass a claim's `workflow` to reuse its counts."""
    workflow = workflow or workflow_of(rater)
    quota_left = workflow.quota_left if workflow else None
    left = queries.count_eligible(rater, MAX_COUNTED + 1 if quota_left is None else min(quota_left, MAX_COUNTED + 1))
    correctable, correcting = queries.correctable(rater)
    return Progress(
        rated=workflow.rated if workflow else queries.count_rated(rater),
        left=left if left <= MAX_COUNTED else None,
        correctable=correctable,
        correcting=correcting,
    )
