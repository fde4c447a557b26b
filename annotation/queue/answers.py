"""Stores a rater's drafts, ratings, corrections, skips and flags."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import cast
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotation.crowd.withdrawal import Withdrawn, has_withdrawn
from annotation.drafts import Answers
from annotation.models import Assignment
from annotation.quality import attention
from annotation.queue import assignments, queries
from eqbench.phrases import PhrasedRefusal
from eqbench.studies.database import sql
from eqbench.studies.models import Rater, Rating
from eqbench.studies.ratings.raters import lock_rater
from eqbench.studies.ratings.storage import lock_items, store_ratings
from eqbench.studies.rubrics.dimension import Score
from eqbench.studies.transcripts.shown import shown_text

SKIP_REASONS = (Rating.State.SKIPPED, Rating.State.BROKEN, Rating.State.DISTRESSING)
_CLOCK = ("active_seconds", "seen_at")


class AlreadyAnswered(PhrasedRefusal):
    status = 409


@contextmanager
def own(rater: Rater, assignment_id: UUID, at: datetime | None = None) -> Iterator[Assignment]:
    """Locks the rater and yields their assignment. Anyone else's raises Assignment.DoesNotExist.

    `at` is when they were last at the item, if that was before now.
    """
    with transaction.atomic():
        lock_rater(rater)
        assignment = queries.own_assignment(rater, assignment_id)
        # A withdrawal that held the lock has deleted their open assignments, and may have kept the others.
        if assignment.closed_at and has_withdrawn(rater):
            raise Withdrawn("withdrawn_title")
        assignment.note_contact(at or timezone.now())
        yield assignment


def _checked(assignment: Assignment, scores: Mapping[str, object], *, partial: bool) -> dict[str, Score]:
    """Validates the scores, and the answer to any attention check."""
    rater, item, check = assignment.rater, assignment.item_id, assignment.attention_check
    on_the_rubric = {key: value for key, value in scores.items() if not (check and key == attention.KEY)}
    asked = assignment.dimension_keys or queries.dimension_keys(item)
    checked = rater.study.rubric.check(on_the_rubric, asked, partial=partial)
    if rater.study.design.has_key:
        # A question may have fewer options than the rubric has choices.
        for dimension in shown_text(rater.study, item).form(rater.study.rubric).dimensions:
            if dimension.key in checked:
                dimension.check(checked[dimension.key])
    if check and (attention.KEY in scores or not partial):
        checked[attention.KEY] = attention.question(check, "en").check(scores.get(attention.KEY))
    return checked


def note_activity(rater: Rater, assignment_id: UUID) -> Assignment:
    with own(rater, assignment_id) as assignment:
        if not assignment.closed_at:
            assignments.extend(assignment)
            sql.save(assignment, ["expires_at", *_CLOCK])
    return assignment


def as_given(assignment: Assignment, rating: Rating) -> Answers:
    """Returns the rating as the rater gave it: with its sides as they were shown, and with any attention check."""
    study = assignment.rater.study
    scores = study.unit.reorder(study.rubric, rating.scores, swapped=rating.sides_swapped)
    check = {attention.KEY: assignment.attention_answer} if assignment.attention_answer else {}
    return {"scores": {**scores, **check}, "comment": rating.comment}


def with_rating(assignment: Assignment) -> Assignment:
    """Looks up what was handed in, which is where the draft of a correction starts."""
    if assignment.closed_at and (rating := queries.current_answer(assignment)):
        assignment.handed_in = as_given(assignment, rating)
    return assignment


def save_draft(
    rater: Rater,
    assignment_id: UUID,
    scores: Mapping[str, object],
    comment: str | None = None,
    *,
    version: int | None = None,
    correcting: bool = False,
) -> Assignment:
    """Updates the draft. Once the rating is submitted, only the draft of a correction is stored."""
    with own(rater, assignment_id) as assignment:
        if with_rating(assignment).closed_at and not correcting:
            _checked(assignment, {key: score for key, score in scores.items() if score is not None}, partial=True)
            assignment.refuse_if_stale(version)
            return assignment
        may_change = not assignment.closed_at or _may_correct(assignment)
        assignment.update_draft(scores, comment, lambda given: _checked(assignment, given, partial=True), version)
        if not may_change and assignment.is_correcting:
            raise AlreadyAnswered("only_the_last")
        if assignment.closed_at:
            sql.save(assignment, assignment.DRAFT_FIELDS)
        else:
            assignments.extend(assignment)
            sql.save(assignment, [*assignment.DRAFT_FIELDS, "expires_at", *_CLOCK])
    return assignment


def cancel_correction(rater: Rater, assignment_id: UUID, version: int | None = None) -> Assignment:
    """Drops the draft of a correction, so that the rating stands as it is."""
    with own(rater, assignment_id) as assignment:
        if with_rating(assignment).is_correcting:
            assignment.advance_version(version)
            _close(assignment)
    return assignment


def submit(
    rater: Rater,
    assignment_id: UUID,
    scores: Mapping[str, object],
    comment: str = "",
    *,
    replace: bool = True,
    version: int | None = None,
) -> Rating:
    with own(rater, assignment_id) as assignment:
        return hand_in(assignment, scores, comment, replace=replace, version=version)


def hand_in(
    assignment: Assignment,
    scores: Mapping[str, object],
    comment: str = "",
    *,
    replace: bool = True,
    version: int | None = None,
) -> Rating:
    """Stores a rating once, inside `own`. With `replace`, a different answer corrects it, if it is the rater's last."""
    checked = _checked(assignment, scores, partial=False)
    attention_answer = cast(int | None, checked.pop(attention.KEY, None))
    return _answer(assignment, Rating(scores=checked, comment=comment), version, replace, attention_answer)


def skip(
    rater: Rater, assignment_id: UUID, reason: Rating.State, comment: str = "", version: int | None = None
) -> Rating:
    """Gives the item back to the others, and never again to this rater."""
    with own(rater, assignment_id) as assignment:
        return _answer(assignment, Rating(state=reason, comment=comment), version, replace=False)


def _answer(
    assignment: Assignment, rating: Rating, version: int | None, replace: bool, attention_answer: int | None = None
) -> Rating:
    rater = assignment.rater
    lock_items([assignment.item_id])
    rating.sides_swapped = assignment.sides_swapped
    rating.scores = rater.study.unit.reorder(rater.study.rubric, rating.scores, swapped=rating.sides_swapped)
    earlier = queries.current_answer(assignment)
    if earlier and assignment.closed_at:
        if (_content(earlier), assignment.attention_answer) == (_content(rating), attention_answer):
            # One that was only sent again must not clear a correction that has been begun since.
            if assignment.is_correcting and version == assignment.version:
                assignment.advance_version(version)
                _close(assignment)
            return earlier
        assignment.handed_in = as_given(assignment, earlier)
    assignment.advance_version(version)
    _settle_purpose(assignment, rating, earlier, replace)
    rating.item_id, rating.rater, rating.repeat = assignment.item_id, rater, assignment.attempt
    rating.rubric_hash, rating.text_hash = rater.study.rubric.digest, assignment.text_hash
    store_ratings([rating], superseding=[earlier] if earlier else [])
    assignment.attention_answer = attention_answer
    _close(assignment)
    return rating


def _settle_purpose(assignment: Assignment, rating: Rating, earlier: Rating | None, replace: bool) -> None:
    """A correction keeps the purpose of what it replaces. Any other answer closes the assignment anew."""
    if earlier and assignment.closed_at and assignment.is_training:
        raise AlreadyAnswered("rated_elsewhere")
    if earlier and earlier.state == Rating.State.SCORED:
        _check_correction(assignment, rating, replace)
        rating.purpose = earlier.purpose
        return
    if assignment.use:
        rating.purpose = Rating.Purpose.PRACTICE if assignment.is_training else Rating.Purpose.CHECK
    elif rating.state == Rating.State.SCORED:
        rating.purpose = queries.purpose_of_next_rating(assignment.item_id)
    assignment.closed_at = None


def _close(assignment: Assignment) -> None:
    # A correction leaves the time that the rating took as it was.
    first_time = () if assignment.closed_at else ("closed_at", *_CLOCK)
    assignment.closed_at = assignment.closed_at or timezone.now()
    assignment.clear_draft()
    sql.save(assignment, [*assignment.DRAFT_FIELDS, "attention_answer", *first_time])


def _content(rating: Rating) -> tuple[object, ...]:
    return rating.state, rating.scores, rating.comment


def _check_correction(assignment: Assignment, rating: Rating, replace: bool) -> None:
    # Still open: the earlier rating was imported while this one was being made.
    if not assignment.closed_at and rating.state == Rating.State.SCORED:
        return
    if rating.state != Rating.State.SCORED:
        raise AlreadyAnswered("cannot_skip")
    if not replace:
        raise AlreadyAnswered("rated_elsewhere")
    if not _may_correct(assignment):
        raise AlreadyAnswered("only_the_last")


def _may_correct(assignment: Assignment) -> bool:
    """A correction that was begun in time can be finished, though another tab has rated on."""
    return assignment.is_correcting or assignment.pk == queries.correctable(assignment.rater)[0]


def forget_corrections(*, rater: Rater, conversation_items: list[int], **_: object) -> None:
    """Erases the unsaved corrections by someone who has withdrawn, and those that may quote their conversation."""
    unsaved = Assignment.objects.filter(Q(rater=rater) | Q(item__in=conversation_items), is_correcting=True)
    unsaved.update(draft_scores={}, draft_comment="", is_correcting=False)
