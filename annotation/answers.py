"""What a rater hands in: drafts, ratings, corrections, skips and flags."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation import queue, queue_queries
from annotation.models import Assignment
from eqbench.errors import Refusal
from eqbench.studies.models import Rater, Rating
from eqbench.studies.ratings import lock_items, store_ratings

SKIP_REASONS = (Rating.State.SKIPPED, Rating.State.BROKEN, Rating.State.DISTRESSING)


class AlreadyAnswered(Refusal):
    pass


@contextmanager
def _own(rater: Rater, assignment_id: UUID) -> Iterator[Assignment]:
    """Raises Assignment.DoesNotExist for anyone else's."""
    with transaction.atomic():
        queue.lock_rater(rater)
        yield rater.assignments.get(pk=assignment_id)


def note_activity(rater: Rater, assignment_id: UUID) -> Assignment:
    with _own(rater, assignment_id) as assignment:
        if not assignment.closed_at and queue.extend(assignment):
            assignment.save(update_fields=["expires_at"])
    return assignment


def save_draft(
    rater: Rater, assignment_id: UUID, scores: Mapping[str, object], comment: str | None = None
) -> Assignment:
    """Changes only what is given; a score of None is taken back. After the rating, it changes nothing."""
    given = rater.study.rubric.check({key: value for key, value in scores.items() if value is not None}, partial=True)
    with _own(rater, assignment_id) as assignment:
        if not assignment.closed_at:
            untouched = {key: value for key, value in assignment.draft_scores.items() if key not in scores}
            assignment.draft_scores = untouched | given
            assignment.draft_comment = assignment.draft_comment if comment is None else comment
            queue.extend(assignment)
            assignment.save(update_fields=["draft_scores", "draft_comment", "expires_at"])
    return assignment


def submit(
    rater: Rater, assignment_id: UUID, scores: Mapping[str, object], comment: str = "", *, replace: bool = True
) -> Rating:
    """The same answer again changes nothing. With `replace`, another one corrects it, if it is the rater's last."""
    asked = rater.assignments.values_list("item__dimension_keys", flat=True).get(pk=assignment_id)
    rating = Rating(scores=rater.study.rubric.check(scores, asked), comment=comment)
    return _answer(rater, assignment_id, rating, replace)


def skip(rater: Rater, assignment_id: UUID, reason: Rating.State, comment: str = "") -> Rating:
    """The item goes back to the others, and never again to this rater."""
    return _answer(rater, assignment_id, Rating(state=reason, comment=comment), replace=False)


def current_answer(assignment: Assignment) -> Rating | None:
    return next(
        iter(Rating.objects.filter(item=assignment.item_id, rater=assignment.rater_id, superseded_at=None)), None
    )


def _answer(rater: Rater, assignment_id: UUID, rating: Rating, replace: bool) -> Rating:
    with _own(rater, assignment_id) as assignment:
        lock_items([assignment.item_id])
        earlier = current_answer(assignment)
        if earlier and assignment.closed_at and _content(earlier) == _content(rating):
            return earlier
        if earlier and earlier.state == Rating.State.SCORED:
            _check_correction(assignment, rating, replace)
            rating.purpose = earlier.purpose
        else:
            if rating.state == Rating.State.SCORED and queue_queries.is_full(assignment.item_id):
                rating.purpose = Rating.Purpose.SURPLUS
            assignment.closed_at = None
        rating.item_id, rating.rater = assignment.item_id, rater
        rating.rubric_hash, rating.text_hash = rater.study.rubric.digest, assignment.text_hash
        store_ratings([rating], superseding=[earlier] if earlier else [])
        if not assignment.closed_at:
            assignment.closed_at, assignment.draft_scores, assignment.draft_comment = timezone.now(), {}, ""
            assignment.save(update_fields=["closed_at", "draft_scores", "draft_comment"])
    return rating


def _content(rating: Rating) -> tuple[object, ...]:
    return rating.state, rating.scores, rating.comment


def _check_correction(assignment: Assignment, rating: Rating, replace: bool) -> None:
    # Still open: the earlier rating was imported while this one was being made.
    if not assignment.closed_at and rating.state == Rating.State.SCORED:
        return
    if rating.state != Rating.State.SCORED:
        raise AlreadyAnswered("You have rated this conversation already, so it cannot be skipped.")
    if not replace:
        raise AlreadyAnswered(
            "You had rated that conversation in another tab or on another device. That rating stands."
        )
    if assignment.pk != queue_queries.last_rated(assignment.rater):
        raise AlreadyAnswered("You have rated this conversation already, and only your last rating can be changed.")
