"""The researchers' pages."""

from django.contrib.auth.decorators import login_required
from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.models import Assignment
from eqbench.console.access import studies_of
from eqbench.console.exports import EXPORT_LABELS, EXPORTS
from eqbench.console.run_wording import outcome, spending
from eqbench.reports.exports import CONTENT_TYPES, export_lines
from eqbench.reports.formats import FORMATS
from eqbench.reports.formats.html import as_fragment
from eqbench.reports.progress import progress_of
from eqbench.reports.study_report import available_report
from eqbench.studies.models import Rating, Study
from judging.models import Judge
from judging.runs.lifecycle import refreshed

FLAGS_SHOWN = 20
RUNS_SHOWN = 5
RETRY_SECONDS = 5


@require_safe
@never_cache
@login_required
def studies(request: HttpRequest) -> HttpResponse:
    return render(request, "console/studies.html", {"studies": studies_of(request.user).order_by("-created_at")})


@require_safe
@never_cache
@login_required
def study(request: HttpRequest, name: str) -> HttpResponse:
    study = get_object_or_404(studies_of(request.user), name=name)
    flags = Rating.objects.current().filter(
        rater__study=study, state__in=[Rating.State.BROKEN, Rating.State.DISTRESSING]
    )
    available = available_report(study)
    context = {
        "study": study,
        "progress": progress_of(study),
        "available": available,
        "report": as_fragment(available.report) if available.report else None,
        "formats": FORMATS,
        "leased": Assignment.objects.leased(timezone.now()).filter(rater__study=study).count(),
        "flags": flags.select_related("item").order_by("-created_at")[:FLAGS_SHOWN],
        "exports": EXPORT_LABELS.items(),
        "judges": Judge.objects.filter(rater__study=study).select_related("rater").order_by("rater__name"),
        "runs": [(run, outcome(run), spending(run)) for run in map(refreshed, study.runs.order_by("-pk")[:RUNS_SHOWN])],
    }
    response = render(request, "console/study.html", context)
    if not available.report and not available.failure:
        response["Refresh"] = str(RETRY_SECONDS)
    return response


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": str(content_disposition_header(as_attachment=True, filename=filename))}


@require_safe
@never_cache
@login_required
def report(request: HttpRequest, name: str, file_format: str) -> HttpResponse:
    """The report that the study's page shows."""
    study = get_object_or_404(studies_of(request.user), name=name)
    if file_format not in FORMATS:
        raise Http404
    if not (shown := available_report(study).report):
        text, headers = "The report is being computed. Try again shortly.", {"Retry-After": str(RETRY_SECONDS)}
        return HttpResponse(text, "text/plain", status=202, headers=headers)
    _, content_type, rendered = FORMATS[file_format]
    return HttpResponse(
        rendered(shown), f"{content_type}; charset=utf-8", headers=_attachment(f"{name}-report.{file_format}")
    )


@require_safe
@never_cache
@login_required
def export(request: HttpRequest, name: str, what: str, file_format: str) -> StreamingHttpResponse:
    study = get_object_or_404(studies_of(request.user), name=name)
    if what not in EXPORTS or file_format not in CONTENT_TYPES:
        raise Http404
    return StreamingHttpResponse(
        export_lines(study, EXPORTS[what], file_format),
        content_type=CONTENT_TYPES[file_format],
        headers=_attachment(f"{name}-{what}.{file_format}"),
    )


@require_safe
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
