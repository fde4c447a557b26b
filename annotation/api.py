"""The rater's API. Responses are built field by field, so nothing reaches a rater by default."""

from dataclasses import asdict
from typing import Any, cast
from uuid import UUID

from django.utils.cache import add_never_cache_headers
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation import answers, attention, queue
from annotation.authentication import IsRater, RaterToken
from annotation.exercises import feedback
from annotation.forms import presented
from annotation.models import Assignment
from annotation.phrases import language_of, phrases
from eqbench.errors import Refusal
from eqbench.studies.blinding import shown_text
from eqbench.studies.models import Rater, Rating

MAX_COMMENT_LENGTH = 5000
MAX_BODY_BYTES = 1_000_000
RETRY_SECONDS = 15


class Commented(serializers.Serializer[None]):
    comment = serializers.CharField(allow_blank=True, default="", max_length=MAX_COMMENT_LENGTH)


class Scored(Commented):
    scores = serializers.DictField()
    replace = serializers.BooleanField(default=True)


class Changed(Commented):
    scores = serializers.DictField(default=dict)
    comment = serializers.CharField(allow_blank=True, required=False, max_length=MAX_COMMENT_LENGTH)


class Skipped(Commented):
    reason = serializers.ChoiceField([reason.value for reason in answers.SKIP_REASONS], default="skipped")


class RaterView(APIView):
    authentication_classes = [RaterToken]
    permission_classes = [IsRater]

    @property
    def rater(self) -> Rater:
        return cast(Rater, self.request.auth)

    @property
    def language(self) -> str:
        return language_of(self.request._request)

    def body(self, shape: type[Commented]) -> Any:
        if int(self.request.META.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
            raise ParseError(f"The body is over {MAX_BODY_BYTES:,} bytes.")
        try:
            serializer = shape(data=self.request.data)
        except RecursionError as error:
            raise ParseError("The JSON is nested too deeply.") from error
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, answers.AlreadyAnswered):
            return Response({"detail": phrases(self.language)[exc.phrase]}, status.HTTP_409_CONFLICT)
        if isinstance(exc, Refusal):
            return Response({"detail": str(exc)}, status.HTTP_400_BAD_REQUEST)
        if isinstance(exc, Assignment.DoesNotExist):
            exc = NotFound("You have no such assignment.")
        return super().handle_exception(exc)

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        add_never_cache_headers(response)
        return super().finalize_response(request, response, *args, **kwargs)


class NextAssignment(RaterView):
    def post(self, request: Request, study: str | None = None) -> Response:
        """The page leaves `study` out: its name may well name the models."""
        if study not in (None, self.rater.study.name):
            raise NotFound("This token is for another study.")
        claim = queue.next_assignment(self.rater)
        if isinstance(claim, queue.Empty):
            retry = (
                {"Retry-After": str(RETRY_SECONDS)} if claim in (queue.Empty.HELD_BY_OTHERS, queue.Empty.PAUSED) else {}
            )
            return Response(status=status.HTTP_204_NO_CONTENT, headers={"Queue-State": claim.value, **retry})
        return Response(
            presented(claim.assignment, claim.text, self.language) | {"progress": asdict(queue.progress(self.rater))},
            status.HTTP_201_CREATED if claim.is_new else status.HTTP_200_OK,
        )


class OneAssignment(RaterView):
    def get(self, request: Request, assignment_id: UUID) -> Response:
        assignment = self.rater.assignments.get(pk=assignment_id)
        rating = answers.current_answer(assignment) if assignment.closed_at else None
        answer = _rating_json(rating, self.rater) if rating else None
        if answer and assignment.attention_answer:
            answer["scores"] |= {attention.KEY: assignment.attention_answer}
        text = shown_text(self.rater.study, assignment.item_id)
        return Response(presented(assignment, text, self.language) | {"rating": answer})


class Lease(RaterView):
    def put(self, request: Request, assignment_id: UUID) -> Response:
        return Response({"expires_at": answers.note_activity(self.rater, assignment_id).expires_at})


class Draft(RaterView):
    def patch(self, request: Request, assignment_id: UUID) -> Response:
        assignment = answers.save_draft(self.rater, assignment_id, **self.body(Changed))
        return Response({"expires_at": assignment.expires_at, "closed": assignment.closed_at is not None})


class Submission(RaterView):
    def put(self, request: Request, assignment_id: UUID) -> Response:
        rating = answers.submit(self.rater, assignment_id, **self.body(Scored))
        return Response(_rating_json(rating, self.rater) | feedback(rating))


class Skip(RaterView):
    def put(self, request: Request, assignment_id: UUID) -> Response:
        return Response(_rating_json(answers.skip(self.rater, assignment_id, **self.body(Skipped)), self.rater))


class OwnProgress(RaterView):
    def get(self, request: Request) -> Response:
        return Response(asdict(queue.progress(self.rater)))


def _rating_json(rating: Rating, rater: Rater) -> dict[str, Any]:
    """The way round that the rater saw it."""
    return {
        "state": rating.state,
        "scores": rater.study.rubric.mirrored(rating.scores) if rating.sides_swapped else dict(rating.scores),
        "comment": rating.comment,
        "surplus": rating.purpose == Rating.Purpose.SURPLUS,
    }
