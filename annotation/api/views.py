"""Serves the rater's API. Responses are built field by field, so nothing reaches a rater by default."""

from datetime import timedelta
from functools import cache
from typing import Any, cast
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone, translation
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.authentication import IsRater, RaterToken
from annotation.api.schema import ASSIGNMENT, DRAFT, LEASE, PROGRESS, RATING, described
from annotation.models import Assignment
from annotation.norming.members import has_answers_due
from annotation.pages.forms import presented
from annotation.quality.exercises import feedback, unread_feedback
from annotation.queue import ahead, answers, assignments, queries
from annotation.queue.normings import is_in_a_live_norming
from eqbench import limits
from eqbench.phrases import NotFound
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.plan.lifecycle import formerly_named
from eqbench.studies.transcripts.shown import shown_text
from eqbench.web.api import QuickJSONRenderer, QuickNegotiation, StrictSerializer, TypedText
from eqbench.web.language import language_of
from eqbench.web.views import TokenView

MAX_COMMENT_LENGTH = limits.COMMENT_CHARACTERS
RETRY_SECONDS = 15
A_YEAR_IN_SECONDS = 365 * 24 * 3600


class Versioned(StrictSerializer):
    version = serializers.IntegerField(
        min_value=0, required=False, help_text="The version that this is based on. An older one is refused with 409."
    )


class Noted(StrictSerializer):
    comment = TypedText(allow_blank=True, default="", max_length=MAX_COMMENT_LENGTH)


class Commented(Versioned, Noted):
    pass


class ShownNext(StrictSerializer):
    id = serializers.UUIDField(help_text="The held item's.")
    seconds_ago = serializers.IntegerField(
        min_value=0, max_value=A_YEAR_IN_SECONDS, default=0, help_text="When it was shown."
    )


class Scored(Commented):
    scores = serializers.DictField()
    replace = serializers.BooleanField(default=True)
    next = ShownNext(required=False, help_text="Asks for the lease on the item that was held to follow this one.")


class Changed(Commented):
    scores = serializers.DictField(default=dict)
    comment = TypedText(allow_blank=True, required=False, max_length=MAX_COMMENT_LENGTH)


class ChangedRating(Changed):
    correcting = serializers.BooleanField(default=False, help_text="It is the draft of a correction.")


class Skipped(Commented):
    reason = serializers.ChoiceField([reason.value for reason in answers.SKIP_REASONS], default="skipped")


@cache
def _serializer(shape: type[StrictSerializer], _language: str) -> StrictSerializer:
    """Requests share one, which holds none of their data. A new one would first copy all its fields.

    Each language has its own, because a field keeps a message in the language in which it first gave it.
    """
    return shape()


class RaterView(TokenView):
    authentication_classes = [RaterToken]
    permission_classes = [IsRater]
    renderer_classes = [QuickJSONRenderer]
    content_negotiation_class = QuickNegotiation
    requests_a_minute = limits.RATER_REQUESTS_A_MINUTE

    @property
    def rater(self) -> Rater:
        return cast(Rater, self.request.auth)

    @property
    def must_see_the_page(self) -> bool:
        # A page that was opened before the next round or an edit still shows the old instructions.
        is_stale = self.request.META.get("HTTP_RUBRIC_HASH") not in (None, self.rater.study.rubric.digest)
        return is_stale or (is_in_a_live_norming(self.rater) and has_answers_due(self.rater))

    def body(self, shape: type[StrictSerializer]) -> Any:
        return _serializer(shape, translation.get_language()).run_validation(self.request.data)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.language = language_of(request)
        # Here and not in a middleware, so that the console and its API stay in English.
        with translation.override(self.language):
            return super().dispatch(request, *args, **kwargs)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Assignment.DoesNotExist):
            exc = NotFound("no_such_assignment")
        return super().handle_exception(exc)


class NextAssignment(RaterView):
    @described("The item in hand or the next one. With none, 204 and a Queue-State header.", None, ASSIGNMENT, 201, 204)
    def post(self, request: Request, study: str | None = None) -> Response:
        """The page leaves `study` out, because its name may name the models."""
        own = self.rater.study
        if study and study != own.name and not formerly_named(study, Study.objects.filter(pk=own.pk)):
            raise NotFound("other_study")
        claim = assignments.Empty.SEE_THE_PAGE if self.must_see_the_page else assignments.next_assignment(self.rater)
        if isinstance(claim, assignments.Empty):
            # A norming over days can wait until there is no item.
            claim = assignments.Empty.SEE_THE_PAGE if has_answers_due(self.rater) else claim
            retry = {"Retry-After": str(RETRY_SECONDS)} if claim in assignments.TEMPORARY else {}
            return Response(status=status.HTTP_204_NO_CONTENT, headers={"Queue-State": claim.value, **retry})
        progress = _progress_json(assignments.progress(self.rater, claim.workflow))
        return Response(
            presented(claim.assignment, claim.text, self.language) | {"progress": progress},
            status.HTTP_201_CREATED if claim.is_new else status.HTTP_200_OK,
        )


class OneAssignment(RaterView):
    @described("With the rater's own rating, if there is one.", None, ASSIGNMENT)
    def get(self, request: Request, assignment_id: UUID) -> Response:
        assignment = queries.own_assignment(self.rater, assignment_id)
        rating = queries.current_answer(assignment) if assignment.closed_at else None
        answer = _rating_json(rating, self.rater) | dict(answers.as_given(assignment, rating)) if rating else None
        text = shown_text(self.rater.study, assignment.item_id)
        return Response(presented(assignment, text, self.language) | {"rating": answer})


class Lease(RaterView):
    @described("Renews the lease.", None, LEASE)
    def put(self, request: Request, assignment_id: UUID) -> Response:
        return Response({"expires_at": answers.note_activity(self.rater, assignment_id).expires_at})


class Draft(RaterView):
    @described("The draft and its version.", None, DRAFT)
    def get(self, request: Request, assignment_id: UUID) -> Response:
        return Response(answers.with_rating(queries.own_assignment(self.rater, assignment_id)).draft_state)

    @described("What is left out stays, and null takes a score back.", ChangedRating, DRAFT)
    def patch(self, request: Request, assignment_id: UUID) -> Response:
        assignment = answers.save_draft(self.rater, assignment_id, **(body := self.body(ChangedRating)))
        state = assignment.draft_state if "version" in body else {"closed": assignment.is_closed}
        return Response({"expires_at": assignment.expires_at, **state})


class Submission(RaterView):
    @described("Hands in a rating, or corrects the last one. Safe to repeat.", Scored, RATING)
    def put(self, request: Request, assignment_id: UUID) -> Response:
        answer = self.body(Scored)
        if (shown := answer.pop("next", None)) and not self.must_see_the_page:
            at = timezone.now() - timedelta(seconds=shown["seconds_ago"])
            moved = ahead.submit_and_move_on(self.rater, assignment_id, answer, shown["id"], at)
            rating, more = moved.rating, {"next": self._next_json(moved)}
        else:
            rating, more = answers.submit(self.rater, assignment_id, **answer), {"next": None} if shown else {}
        return Response(_rating_json(rating, self.rater) | feedback(rating, self.language) | more)

    def _next_json(self, moved: ahead.MovedOn) -> dict[str, object] | None:
        if not (leased := moved.leased):
            return None
        return {
            "id": leased.assignment.pk,
            "expires_at": leased.assignment.expires_at,
            "progress": _progress_json(assignments.progress(self.rater, leased.workflow)),
            "next": moved.held and presented(moved.held.assignment, moved.held.text, self.language),
        }


class HeldItem(RaterView):
    @described("Holds the item to follow this one. 204 if that has to wait for the answer.", None, ASSIGNMENT, 204)
    def put(self, request: Request, assignment_id: UUID) -> Response:
        if self.must_see_the_page or not (held := ahead.hold_next(self.rater, assignment_id)):
            return Response(status=status.HTTP_204_NO_CONTENT)
        return Response(presented(held.assignment, held.text, self.language))


class HeldItemFlag(RaterView):
    @described("Flags the held item as distressing, whether or not it was leased since.", Noted, None, 204)
    def put(self, request: Request, assignment_id: UUID) -> Response:
        ahead.flag_held(self.rater, assignment_id, **self.body(Noted))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Skip(RaterView):
    @described("Skips or flags the item.", Skipped, RATING)
    def put(self, request: Request, assignment_id: UUID) -> Response:
        return Response(_rating_json(answers.skip(self.rater, assignment_id, **self.body(Skipped)), self.rater))


class CancelledCorrection(RaterView):
    @described("Drops the draft of a correction.", Versioned, DRAFT)
    def put(self, request: Request, assignment_id: UUID) -> Response:
        return Response(answers.cancel_correction(self.rater, assignment_id, **self.body(Versioned)).draft_state)


class OwnProgress(RaterView):
    @described("How many are rated and left.", None, PROGRESS)
    def get(self, request: Request) -> Response:
        return Response(_progress_json(assignments.progress(self.rater)) | unread_feedback(self.rater, self.language))


def _progress_json(progress: assignments.Progress) -> dict[str, Any]:
    unsaved = {"correcting": progress.correcting} if progress.correcting else {}
    return {"rated": progress.rated, "left": progress.left, "correctable": progress.correctable, **unsaved}


def _rating_json(rating: Rating, rater: Rater) -> dict[str, Any]:
    """Returns the rating with its sides as the rater saw them."""
    return {
        "state": rating.state,
        "scores": rater.study.unit.reorder(rater.study.rubric, rating.scores, swapped=rating.sides_swapped),
        "comment": rating.comment,
        "surplus": rating.purpose == Rating.Purpose.SURPLUS,
    }
