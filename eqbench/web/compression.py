"""Compresses responses, static files included. WhiteNoise would do that only after a collectstatic step."""

import gzip
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware, re_accepts_gzip
from django.utils.cache import patch_vary_headers

from eqbench.web.language import QUEUE_PATH

# A shorter answer fits in one packet as it is.
SHORTEST_COMPRESSED_BYTES = 1000


class CompressionMiddleware(GZipMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        # Compression makes an ETag weak, and WhiteNoise answers 304 only to the very one that it gave.
        if request.path.startswith(settings.STATIC_URL) and (etag := request.META.get("HTTP_IF_NONE_MATCH")):
            request.META["HTTP_IF_NONE_MATCH"] = etag.removeprefix("W/")

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.status_code in (HTTPStatus.NOT_MODIFIED, HTTPStatus.PARTIAL_CONTENT):
            return response
        if request.path_info.startswith(QUEUE_PATH) and isinstance(response, HttpResponse):
            return _quickly_compressed(request, response)
        return super().process_response(request, response)


def _quickly_compressed(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Takes a quarter of the time of Django's level, for a sixth more bytes.

    It needs none of Django's padding against BREACH: no other site can make a browser send a rater's token.
    """
    if len(response.content) >= SHORTEST_COMPRESSED_BYTES:
        patch_vary_headers(response, ["Accept-Encoding"])
        if re_accepts_gzip.search(request.META.get("HTTP_ACCEPT_ENCODING", "")):
            response.content = gzip.compress(response.content, compresslevel=1, mtime=0)
            response["Content-Encoding"], response["Content-Length"] = "gzip", len(response.content)
    return response
