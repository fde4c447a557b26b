"""The base of both APIs' views. Apart from `api.py`, which DRF imports while it defines APIView."""

import math
import time
from typing import Any, NoReturn
from wsgiref.handlers import format_date_time

from rest_framework.exceptions import ErrorDetail, Throttled
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from eqbench.web.language import say


class TokenView(APIView):
    requests_a_minute: int

    def throttled(self, request: Request, wait: float) -> NoReturn:
        """DRF's own message is translated only in part."""
        error, seconds = Throttled(wait), math.ceil(wait)
        error.detail = ErrorDetail(say("throttled_one" if seconds == 1 else "throttled").format(seconds=seconds))
        raise error

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        # Django's add_never_cache_headers gives the same, but parses its own header twice to get there.
        response["Cache-Control"] = "max-age=0, no-cache, no-store, must-revalidate, private"
        response["Expires"] = format_date_time(time.time())
        return super().finalize_response(request, response, *args, **kwargs)
