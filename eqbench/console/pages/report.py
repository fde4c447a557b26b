"""The report and the exports. People appear in them under pseudonyms."""

from typing import cast

from django.http import Http404, HttpResponse, StreamingHttpResponse

from eqbench.console.exports import EXPORT_LABELS, EXPORTS
from eqbench.console.models import READERS
from eqbench.console.pages.base import Visit, for_roles
from eqbench.console.pages.results import attachment, awaiting, download
from eqbench.reports.cache import state_of
from eqbench.reports.exports import CONTENT_TYPES, Options, export_lines
from eqbench.reports.formats import FORMATS
from eqbench.reports.formats.html import as_fragment
from eqbench.reports.gold.aggregation import METHODS, Method
from eqbench.reports.progress import shown_progress
from eqbench.reports.study_report import available_report, available_tuning_report


@for_roles(*READERS)
def study(visit: Visit) -> HttpResponse:
    is_split = visit.study.items.regular().filter(for_tuning=True).exists()
    for_tuning = is_split and "tuning" in visit.request.GET
    state = state_of(visit.study)
    available = (available_tuning_report if for_tuning else available_report)(visit.study, state)
    context = {
        "progress": shown_progress(visit.study, state),
        "available": available,
        "report": as_fragment(available.report) if available.report else None,
        "formats": FORMATS,
        "exports": [entry for entry in EXPORT_LABELS.items() if entry[0] != "pairs" or visit.study.rubric.is_on_pairs],
        "is_split": is_split,
        "for_tuning": for_tuning,
    }
    return awaiting(available, visit.page("study", context))


def report(visit: Visit, file_format: str, *, for_tuning: bool = False) -> HttpResponse:
    """Downloads the report that the study's page shows."""
    shown = (available_tuning_report if for_tuning else available_report)(visit.study).report
    renderers = {suffix: known.render for suffix, known in FORMATS.items()}
    return download(shown, renderers, f"{visit.study.name}-{'tuning-' * for_tuning}report", file_format)


def export(visit: Visit, what: str, file_format: str) -> StreamingHttpResponse:
    method = visit.request.GET.get("method", METHODS[0])
    if what not in EXPORTS or file_format not in CONTENT_TYPES or method not in METHODS:
        raise Http404
    return StreamingHttpResponse(
        export_lines(visit.study, EXPORTS[what], file_format, Options(method=cast(Method, method))),
        content_type=CONTENT_TYPES[file_format],
        headers=attachment(f"{visit.study.name}-{what}.{file_format}"),
    )
