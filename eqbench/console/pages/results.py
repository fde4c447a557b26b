"""Results as downloads, and what stands in their place while they are being made."""

from collections.abc import Callable, Mapping

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from eqbench.reports.cache import Available, R
from eqbench.reports.formats import FORMATS

RETRY_SECONDS = 5


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": str(content_disposition_header(as_attachment=True, filename=filename))}


class NoFile(HttpResponse):
    """It answers in place of a download: 202 while the file is being made, and 410 once it is gone."""

    def __init__(self, why: str, status: int = 202) -> None:
        self.retry = {"Retry-After": str(RETRY_SECONDS)} if status == 202 else {}
        super().__init__(why, "text/plain", status, headers=self.retry)


def awaiting(available: Available[R], response: HttpResponse) -> HttpResponse:
    """The page reloads by itself until there is a first result."""
    if available.pending and not available.report and not available.failure:
        response["Refresh"] = str(RETRY_SECONDS)
    return response


def download(report: R | None, renderers: Mapping[str, Callable[[R], str]], name: str, suffix: str) -> HttpResponse:
    if suffix not in renderers:
        raise Http404
    if not report:
        return NoFile("It is being computed. Try again shortly.")
    content_type = f"{FORMATS[suffix].content_type}; charset=utf-8"
    return HttpResponse(renderers[suffix](report), content_type, headers=attachment(f"{name}.{suffix}"))
