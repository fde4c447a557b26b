"""Describes the rater's responses for the OpenAPI schema."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework.serializers import (
    BooleanField,
    CharField,
    DateTimeField,
    DictField,
    IntegerField,
    ListField,
    UUIDField,
)

from eqbench.web.errors import Problem


def _objects(**options: Any) -> ListField:
    return ListField(child=DictField(), **options)


PROGRESS = inline_serializer(
    "Progress",
    {
        "rated": IntegerField(),
        "left": IntegerField(allow_null=True),
        "correctable": UUIDField(allow_null=True),
        "correcting": UUIDField(required=False, help_text="An assignment whose correction is begun, and not saved."),
        "feedback": DictField(required=False, help_text="On a practice item, until the next item is asked for."),
    },
)
RATING = inline_serializer(
    "OwnRating",
    {
        "state": CharField(),
        "scores": DictField(),
        "comment": CharField(),
        "surplus": BooleanField(),
        "feedback": DictField(required=False, help_text="After a practice item."),
        "next": DictField(
            required=False,
            allow_null=True,
            help_text="If asked for: the new lease's id, expires_at and progress, and as next the item after it.",
        ),
    },
)
ASSIGNMENT = inline_serializer(
    "Assignment",
    {
        "id": UUIDField(),
        "messages": _objects(),
        "messages_b": _objects(required=False, help_text="In a pair."),
        "turn": IntegerField(allow_null=True),
        "language": CharField(),
        "direction": CharField(),
        "simulated": BooleanField(),
        "dimensions": _objects(),
        "form_html": CharField(),
        "stage": DictField(allow_null=True, help_text="In practice and the qualification."),
        "draft": DictField(),
        "version": IntegerField(help_text="The draft's."),
        "expires_at": DateTimeField(),
        "progress": DictField(required=False),
        "rating": DictField(required=False, allow_null=True),
    },
)
LEASE = inline_serializer(
    "Lease", {"expires_at": DateTimeField(required=False), "closed": BooleanField(required=False)}
)
DRAFT = inline_serializer(
    "DraftState",
    {
        "version": IntegerField(required=False, help_text="Left out, with `draft`, after a write that named none."),
        "draft": DictField(required=False, help_text="Once it is handed in, the answer with any unsaved correction."),
        "closed": BooleanField(help_text="It is handed in or skipped, or can no longer be changed."),
        "expires_at": DateTimeField(required=False),
    },
)
CHAT = inline_serializer(
    "ChatState",
    {
        **{name: IntegerField() for name in ("step", "turn", "min_turns", "max_turns", "version")},
        **{name: CharField() for name in ("stage", "form_html")},
        **{name: BooleanField() for name in ("has_failed", "may_end")},
        "messages": _objects(),
        "draft": DictField(),
        "support": DictField(allow_null=True, help_text="A notice and html to show, if their words suggest self-harm."),
        "listed": _objects(required=False, help_text="In the review, how often each listed name was found."),
        "names_left": ListField(child=CharField(), required=False, help_text="In the review."),
    },
)


class Conflict(Problem):
    version = IntegerField(required=False, help_text="If the write was stale, the present version.")
    draft = DictField(required=False)
    closed = BooleanField(required=False)


def described(about: str, takes: Any, gives: Any, *more: int, tag: str = "rating") -> Callable[[Any], Any]:
    """Documents an operation. `more` are its other successful statuses."""
    good = {status: None if status == 204 else gives for status in ((200, *more) if gives else more)}
    bad = {409: Conflict, "4XX": Problem} if takes else {"4XX": Problem}
    return extend_schema(description=about, tags=[tag], request=takes, responses={**good, **bad})
