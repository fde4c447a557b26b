"""The files that both the pages and the API serve."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotation.crowd.languages import setup_of
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.pay import PAYMENT_LISTS, take_payment_list
from eqbench.console.queries.exports import EXPORTS
from eqbench.console.queries.results import profiles_of
from eqbench.reports.exports import CONTENT_TYPES, Options, export_lines
from eqbench.reports.formats import FORMATS, as_json
from eqbench.reports.gold.aggregation import METHODS, Method
from eqbench.reports.leaderboard import formats as leaderboard_formats
from eqbench.reports.leaderboard.study import LEADERBOARD
from eqbench.reports.profile import formats as profile_formats
from eqbench.reports.profile.composite import Profiles
from eqbench.reports.releases.lifecycle import release_bytes
from eqbench.reports.study_report import available_report, available_tuning_report
from eqbench.studies.models import Study

RETRY_SECONDS = 5


class NoFile(HttpResponse):
    """Answers in place of a download: 202 while the file is being made, and 410 once it is gone."""

    def __init__(self, why: str, status: int = 202) -> None:
        self.retry = {"Retry-After": str(RETRY_SECONDS)} if status == 202 else {}
        super().__init__(why, "text/plain", status, headers=self.retry)


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": str(content_disposition_header(as_attachment=True, filename=filename))}


def _result(result: object, renderers: Mapping[str, Callable[[Any], str]], name: str, suffix: str) -> HttpResponse:
    if suffix not in renderers:
        raise Http404
    if not result:
        return NoFile("It is being computed. Try again shortly.")
    content_type = f"{FORMATS[suffix].content_type}; charset=utf-8"
    return HttpResponse(renderers[suffix](result), content_type, headers=_attachment(f"{name}.{suffix}"))


def report(study: Study, suffix: str, *, for_tuning: bool = False) -> HttpResponse:
    result = (available_tuning_report if for_tuning else available_report)(study).result
    renderers = {name: known.render for name, known in FORMATS.items()}
    return _result(result, renderers, f"{study.name}-{'tuning-' * for_tuning}report", suffix)


def leaderboard(study: Study, suffix: str) -> HttpResponse:
    renderers: dict[str, Any] = {"html": leaderboard_formats.as_html, "json": as_json}
    return _result(LEADERBOARD.available(study).result, renderers, f"{study.name}-leaderboard", suffix)


def profile(result: Profiles, model: str, suffix: str) -> HttpResponse:
    renderers = {"html": lambda shown: profile_formats.as_html(shown, model), "json": as_json}
    return _result(profiles_of(result, model), renderers, f"{slugify(model.replace('/', '-')) or 'eq'}-profile", suffix)


def export(study: Study, what: str, suffix: str, method: str) -> StreamingHttpResponse:
    if what not in EXPORTS or suffix not in CONTENT_TYPES or method not in METHODS:
        raise Http404
    lines = export_lines(study, EXPORTS[what], suffix, Options(method=cast(Method, method)))
    return StreamingHttpResponse(lines, CONTENT_TYPES[suffix], headers=_attachment(f"{study.name}-{what}.{suffix}"))


def release(study: Study, number: int) -> HttpResponseBase:
    found = get_object_or_404(study.releases, number=number)
    if found.revoked_at:
        return NoFile(f"This release is revoked. Release {found.successor.number} replaces it.", 410)
    if not found.sha256:
        return NoFile("The release is being written. Try again shortly.")
    headers = _attachment(f"{study.name}-v{number}.zip")
    headers |= {"Content-Encoding": "identity", "Content-Length": str(found.size)}
    return StreamingHttpResponse(release_bytes(found), "application/zip", headers=headers)


def payment_list(actor: Actor, study: Study, name: str) -> HttpResponse:
    if name not in PAYMENT_LISTS or not (setup := setup_of(study)):
        raise Http404
    headers = _attachment(f"{study.name}-{name}.txt")
    return HttpResponse(take_payment_list(actor, setup, name), "text/plain; charset=utf-8", headers=headers)
