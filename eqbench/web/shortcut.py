"""Takes a request to the rater's queue straight to its view."""

from collections.abc import Callable

from csp.constants import HEADER
from csp.utils import build_policy
from django.conf import settings
from django.core.handlers.exception import response_for_exception
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import Resolver404, resolve
from rest_framework.response import Response

from eqbench.web.errors import outage_response
from eqbench.web.language import QUEUE_PATH


class QueueShortcutMiddleware:
    """Skips the middleware below it, which is for files, cookies and forms, and adds the same headers as that would."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.headers = {HEADER: build_policy(), "X-Frame-Options": settings.X_FRAME_OPTIONS}

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(QUEUE_PATH):
            return self.get_response(request)
        try:
            request.resolver_match = match = resolve(request.path_info)
            # Refuses a host that is not allowed.
            request.get_host()
            response: HttpResponse = match.func(request, **match.kwargs)
            if isinstance(response, Response):
                response.render()
        except Resolver404:
            return self.get_response(request)
        except Exception as error:
            response = outage_response(request, error) or response_for_exception(request, error)
        for name, value in self.headers.items():
            response[name] = value
        response["Content-Length"] = len(response.content)
        return response
