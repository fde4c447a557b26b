"""How a function becomes an operation: its token, roles, request, answer and place in the schema."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from django import forms
from django.contrib.auth.models import User
from django.core.paginator import Page
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from eqbench import limits
from eqbench.console.access import role_in, studies_of
from eqbench.console.api.operations import AccountToken
from eqbench.console.api.shapes import Done
from eqbench.console.models import Role, Token
from eqbench.console.pages.base import Visit
from eqbench.console.pages.results import NoFile
from eqbench.studies.models import Study
from eqbench.web.api import BoundedJSONParser, Shape
from eqbench.web.errors import Problem
from eqbench.web.views import TokenView

ADMINS, ADJUDICATORS = (Role.ADMIN,), (Role.ADJUDICATOR,)


class _Pages(PageNumberPagination):
    page_size, max_page_size, page_size_query_param = 100, 1000, "page_size"


class Paging(Shape):
    page = serializers.IntegerField(min_value=1, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=_Pages.max_page_size, default=_Pages.page_size)


@dataclass(frozen=True)
class Call(Visit):
    """A visit by a script. An operation outside any study has no `study` and no `role`."""

    token: Token
    data: dict[str, Any]
    news: list[str] = field(default_factory=list)

    def tell(self, news: str) -> None:
        self.news.append(news)

    @property
    def studies(self) -> QuerySet[Study]:
        every = studies_of(self.user)
        return every.filter(pk=self.token.study_id) if self.token.study_id else every

    def valid(self, form_class: type[forms.BaseForm], **options: Any) -> Any:
        """The page's own form, with what the request leaves out as the page would show it."""
        blank = cast(Any, form_class)(**options)
        given = {name: blank[name].initial for name in blank.fields} | self.data
        form = form_class(given, cast(Any, given), prefix="", **options)
        if not form.is_valid():
            raise ValidationError({name: list(map(str, causes)) for name, causes in form.errors.items()})
        return form

    def paged_answer(self, rows: Any, shown: Callable[[Page[Any]], Any] = list) -> Response:
        pages = _Pages()
        pages.paginate_queryset(rows, cast(Request, self.request))
        return pages.get_paginated_response(shown(cast(Page[Any], pages.page)))


@dataclass(frozen=True)
class Operation:
    """`takes` is the query of a GET, and else the body. `gives` is None for a file."""

    function: Callable[..., Any]
    roles: Sequence[Role]
    takes: type[Shape] | None
    gives: type[Shape] | None
    is_paged: bool
    needs_all_studies: bool
    needs_an_owner: bool
    is_atomic: bool
    only_reads: bool
    status: int

    def __call__(self, request: Request, name: str = "", **path: Any) -> HttpResponseBase:
        token, user = cast(Token, request.auth), cast(User, request.user)
        is_a_change = request.method not in SAFE_METHODS and not self.only_reads
        study, role = cast(Any, None), cast(Any, None)
        if self.roles:
            if not (study := studies_of(user).filter(name=name).first()) or token.study_id not in (None, study.pk):
                raise NotFound("This token reaches no study of that name.")
            if (role := role_in(study, user)) not in self.roles:
                raise PermissionDenied(f"This needs the role of {' or '.join(self.roles)}.")
        if self.needs_an_owner and not user.is_superuser:
            raise PermissionDenied("Only the installation's owner can do this.")
        if is_a_change and not token.may_write:
            raise PermissionDenied("This token may only read.")
        if self.needs_all_studies and token.study_id:
            raise PermissionDenied("This reaches beyond one study, so it needs a token for all of yours.")
        call = Call(cast(Any, request), study, role, token, self._data(request))
        if is_a_change and self.is_atomic:
            with transaction.atomic():
                return self._answer(call, path)
        return self._answer(call, path)

    def _data(self, request: Request) -> dict[str, Any]:
        has_a_body = request.method not in SAFE_METHODS
        # Or ?dry_run=true on a POST would pass for a trial.
        if has_a_body and request.query_params:
            raise ValidationError({min(request.query_params): "This operation takes its fields in the body."})
        given = (self.takes or Shape)(data=request.data if has_a_body else request.query_params)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def _answer(self, call: Call, path: dict[str, Any]) -> HttpResponseBase:
        result = self.function(call, **path)
        if self.is_paged and self.gives:
            result.data["results"] = self.gives(result.data["results"], many=True).data
        if isinstance(result, NoFile):
            return Response({"detail": result.text}, result.status_code, headers=result.retry)
        if isinstance(result, HttpResponseBase) or not self.gives:
            return cast(HttpResponseBase, result)
        if issubclass(self.gives, Done):
            result = {"detail": " ".join(call.news) or "Nothing changed."} | (result or {})
        return Response(self.gives(result).data, self.status)


def operation(
    roles: Sequence[Role] = (),
    takes: type[Shape] | None = None,
    gives: type[Shape] | None = Done,
    *,
    paged: bool = False,
    all_studies: bool = False,
    owner: bool = False,
    atomic: bool = True,
    only_reads: bool = False,
    creates: bool = False,
) -> Callable[[Callable[..., Any]], Operation]:
    """With `roles`, it is inside a study. Its docstring describes it in the schema."""
    takes, status = takes or (Paging if paged else None), 201 if creates else 200
    return lambda function: Operation(
        function, roles, takes, gives, paged, all_studies, owner, atomic, only_reads, status
    )


class _AlwaysJSON(DefaultContentNegotiation):
    """A download is what its address says, whatever the client's Accept header does."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class _View(TokenView):
    authentication_classes = [AccountToken]
    content_negotiation_class = _AlwaysJSON
    requests_a_minute = limits.TOKEN_REQUESTS_A_MINUTE


def route(**operations: Operation) -> Callable[..., HttpResponseBase]:
    """By HTTP method."""
    fields = [one for each in operations.values() if each.takes for one in each.takes().fields.values()]
    has_files = any(isinstance(getattr(one, "child", one), serializers.FileField) for one in fields)
    parsers = {"parser_classes": [BoundedJSONParser, *[MultiPartParser] * has_files]}
    methods = {method: _described(one, method) for method, one in operations.items()}
    return cast(type[_View], type("Route", (_View,), methods | parsers)).as_view()


def _described(one: Operation, method: str) -> Callable[..., HttpResponseBase]:
    def handle(view: _View, request: Request, **path: Any) -> HttpResponseBase:
        return one(request, **path)

    who = f"Role: {' or '.join(one.roles)}." if one.roles else "For an owner." * one.needs_an_owner
    scope = "Needs a token for all studies." * one.needs_all_studies
    file: dict[Any, Any] = {(200, "*/*"): OpenApiTypes.BINARY, 202: Problem}
    gives = {one.status: _page_of(one.gives) if one.is_paged else one.gives} if one.gives else file
    return extend_schema(
        operation_id=one.function.__name__,
        tags=[one.function.__module__.rpartition(".")[2]],
        description=" ".join(filter(None, [one.function.__doc__, who, scope])),
        request=None if method == "get" else one.takes,
        parameters=[one.takes] if method == "get" and one.takes else None,
        responses={**gives, "4XX": Problem},
    )(handle)


def _page_of(shape: Any) -> Any:
    links = {name: serializers.CharField(allow_null=True) for name in ("next", "previous")}
    return inline_serializer(
        f"PageOf{shape.__name__}", {"count": serializers.IntegerField(), **links, "results": shape(many=True)}
    )
