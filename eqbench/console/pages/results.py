"""The report, the leaderboard, the planner and the profiles. People appear in them under pseudonyms."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from eqbench.console import downloads
from eqbench.console.accounts import studies_of
from eqbench.console.models import READERS
from eqbench.console.pages.base import SignedInRequest, StudyRequest, for_roles, refusals_on, render_page, signed_in
from eqbench.console.queries.exports import EXPORT_LABELS
from eqbench.console.queries.planner import PlanTermsForm, available_plan
from eqbench.console.queries.results import is_split, profiles_from, profiles_of
from eqbench.errors import Refusal
from eqbench.reports.cache import Available, cache_key
from eqbench.reports.formats import FORMATS, html
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.leaderboard.formats import as_fragment
from eqbench.reports.leaderboard.study import LEADERBOARD
from eqbench.reports.planner.sample_size import tables
from eqbench.reports.profile.formats import document, title_of
from eqbench.reports.progress import cached_progress
from eqbench.reports.study_report import available_report, available_tuning_report


def _render_result(
    request: StudyRequest, name: str, available: Available[Any], tab: str = "", **context: Any
) -> HttpResponse:
    """Renders a page that reloads by itself until there is a first result."""
    response = render_page(request, name, {"available": available, **context}, tab=tab)
    if available.pending and not available.result and not available.failure:
        response["Refresh"] = str(downloads.RETRY_SECONDS)
    return response


@for_roles(*READERS)
def report(request: StudyRequest) -> HttpResponse:
    study, split, state = request.study, is_split(request.study), cache_key(request.study)
    for_tuning = split and "tuning" in request.GET
    available = (available_tuning_report if for_tuning else available_report)(study, state)
    context: dict[str, Any] = {
        "progress": cached_progress(study, state),
        "report": available.result and html.as_fragment(available.result),
        "exports": [entry for entry in EXPORT_LABELS.items() if entry[0] != "pairs" or study.unit.is_comparison],
    }
    return _render_result(
        request, "study", available, formats=FORMATS, is_split=split, for_tuning=for_tuning, **context
    )


@for_roles(*READERS)
def report_file(request: StudyRequest, file_format: str) -> HttpResponse:
    return downloads.report(request.study, file_format)


@for_roles(*READERS)
def export(request: StudyRequest, what: str, file_format: str) -> HttpResponseBase:
    return downloads.export(request.study, what, file_format, request.GET.get("method", METHODS[0]))


@for_roles(*READERS)
def leaderboard(request: StudyRequest) -> HttpResponse:
    if not request.study.design.has_judges:
        return redirect("study", request.study.name)
    if suffix := request.GET.get("download"):
        return downloads.leaderboard(request.study, suffix)
    available = LEADERBOARD.available(request.study)
    return _render_result(
        request, "leaderboard", available, leaderboard=available.result and as_fragment(available.result)
    )


@for_roles(*READERS)
def plan(request: StudyRequest) -> HttpResponse:
    form, available = PlanTermsForm(request.GET), Available[Any](None)
    if form.is_valid():
        with refusals_on(form):
            available = available_plan(request.study, form.cleaned_data)
    shown = list(tables(available.result)) if available.result else []
    return _render_result(request, "plan", available, "leaderboard", form=form, tables=shown)


@require_safe
@signed_in
def profiles(request: SignedInRequest) -> HttpResponse:
    model = request.GET.get("model", "")
    context: dict[str, Any] = {"title": title_of(model), "model": model}
    try:
        result = profiles_from(request.user, studies_of(request.user))
    except Refusal as refusal:
        return render(request, "console/profiles.html", context | {"problem": str(refusal)})
    if suffix := request.GET.get("download"):
        return downloads.profile(result, model, suffix)
    shown = html.blocks_as_fragment(document(profiles_of(result, model), model))
    return render(request, "console/profiles.html", context | {"models": result.models, "profile": shown})
