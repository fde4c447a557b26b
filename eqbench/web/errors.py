"""Refusals and outages, as responses."""

import errno
import logging
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import get_language
from django.views.decorators.csrf import csrf_exempt
from rest_framework import serializers, status
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from eqbench.errors import Refusal
from eqbench.phrases import DEFAULT_LANGUAGE, PhrasedRefusal, phrases
from eqbench.web.language import is_for_api, is_raters_route, language_of
from eqbench.wordings import for_api

RETRY_SECONDS = 5
logger = logging.getLogger(__name__)


class Problem(serializers.Serializer[None]):
    detail = serializers.CharField()
    causes = serializers.DictField(child=serializers.CharField(), required=False, help_text="By field.")


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Turns an error into a response with a `detail` and, where fields are at fault, their `causes`."""
    if isinstance(error, PhrasedRefusal):
        challenge = {"WWW-Authenticate": "Bearer"} if error.status == status.HTTP_401_UNAUTHORIZED else {}
        return Response({"detail": error.in_language(get_language()), **error.extra}, error.status, headers=challenge)
    if isinstance(error, Refusal):
        return Response({"detail": for_api(str(error))}, status.HTTP_400_BAD_REQUEST)
    if isinstance(error, ValidationError) and isinstance(error.detail, dict):
        fields = {_printable(name): _printable(for_api(_flatten(causes))) for name, causes in error.detail.items()}
        labels = phrases(get_language(), "fields")
        detail = " ".join(f"{labels.get(name, name)}: {causes}" for name, causes in fields.items())
        return Response({"detail": detail, "causes": fields}, status.HTTP_400_BAD_REQUEST)
    return exception_handler(error, context)


def _flatten(causes: object) -> str:
    parts = causes.values() if isinstance(causes, dict) else causes if isinstance(causes, list) else None
    return str(causes) if parts is None else " ".join(map(_flatten, parts))


def _printable(text: str) -> str:
    return text[:500].encode(errors="replace").decode()


def _language_of_error(request: HttpRequest) -> str:
    """The console is in English. An address that leads nowhere is taken for a rater's, unless they have signed in."""
    if is_raters_route(request):
        return language_of(request)
    leads_nowhere = not request.resolver_match or request.resolver_match.func is no_such_route
    is_a_raters = request.path.startswith(("/rate/", "/enter/")) or settings.SESSION_COOKIE_NAME not in request.COOKIES
    return language_of(request) if leads_nowhere and is_a_raters else DEFAULT_LANGUAGE


def error_page(request: HttpRequest, phrase: str, status: int, link: str = "") -> HttpResponse:
    """Renders without the request, whose user and messages are in the database."""
    language = _language_of_error(request)
    title, text = (phrases(language)[key] for key in (f"{phrase}_title", phrase))
    html = render_to_string("error.html", {"language": language, "title": title, "text": text, "link": link})
    add_never_cache_headers(response := HttpResponse(html, status=status))
    return response


def _error_json(request: HttpRequest, phrase: str, status: int) -> JsonResponse:
    return JsonResponse({"detail": phrases(_language_of_error(request))[phrase]}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, "bad_request", 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, "forbidden", 403, link="/")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, "not_found", 404)


def server_error(request: HttpRequest) -> HttpResponse:
    return error_page(request, "server_error", 500)


@csrf_exempt
def no_such_route(request: HttpRequest, rest: str) -> JsonResponse:
    """Answers 404, so that Django does not add a missing slash by a redirect, which turns a POST into a GET."""
    return _error_json(request, "no_such_route", 404)


def outage_response(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """Answers 503 for an unavailable database or a full disk, on which the rater's page retries by itself."""
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if not (is_full or isinstance(error, OperationalError | InterfaceError)):
        return None
    logger.error("The database or the disk cannot be used: %s", str(error).partition("\n")[0])
    if is_for_api(request):
        response: HttpResponse = _error_json(request, "cannot_store", 503)
    else:
        response = error_page(request, "server_error", 503)
    response.headers["Retry-After"] = str(RETRY_SECONDS)
    return response


class OutageMiddleware(MiddlewareMixin):
    process_exception = staticmethod(outage_response)
