"""The report, the leaderboard, the planner and the profiles. People appear in them under pseudonyms."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from eqbench.console import downloads
from eqbench.console.accounts import studies_of
from eqbench.console.models import READERS, Role
from eqbench.console.pages.base import SignedInRequest, StudyRequest, for_roles, refusals_on, render_page, signed_in
from eqbench.console.pages.report_buttons import AdminControls
from eqbench.console.pages.wording import worded
from eqbench.console.queries.exports import EXPORT_LABELS
from eqbench.console.queries.planner import PlanTermsForm, available_plan, terms_of
from eqbench.console.queries.profiles import profiles_from, profiles_of
from eqbench.console.queries.results import (
    drawn_leaderboard,
    drawn_report,
    is_split,
)
from eqbench.errors import Refusal
from eqbench.reports.cache import Available, cache_key
from eqbench.reports.formats import FORMATS, html
from eqbench.reports.formats.first_screen import Controls
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.paper.layout import why_no_plots
from eqbench.reports.planner.tables import advice, basis, sections
from eqbench.reports.profile.formats import document, title_of
from eqbench.reports.progress import latest_progress

T = TypeVar("T")


def render_result(
    request: StudyRequest, name: str, available: Available[Any], tab: str = "", **context: Any
) -> HttpResponse:
    """Renders a page that reloads by itself until there is a first result."""
    response = render_page(request, name, {"available": available, **context}, tab=tab)
    if available.pending and not available.result and not available.failure:
        response["Refresh"] = str(downloads.RETRY_SECONDS)
    return response


def _unless_shown(request: StudyRequest, available: Available[T]) -> T | None:
    """A page that updates itself says which result it has, since sending that again would take megabytes."""
    return None if request.headers.get("Live") == available.version else available.result


def _with_reference(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Passes the view the group that the address names. If that has no ratings, the report says so instead."""

    @wraps(view)
    def wrapper(request: StudyRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, reference=request.GET.get("reference", ""), **arguments)
        except Refusal as refusal:
            if not request.GET.get("reference"):
                raise
            messages.error(request, str(refusal))
            return redirect("study", request.study.name)

    return wrapper


@for_roles(*READERS)
@_with_reference
def report(request: StudyRequest, reference: str) -> HttpResponse:
    study, split, state = request.study, is_split(request.study), cache_key(request.study)
    for_tuning = split and "tuning" in request.GET
    available = drawn_report(study, state, for_tuning=for_tuning, reference=reference)
    controls = AdminControls(request) if request.role == Role.ADMIN else Controls()
    progress, is_recounting = latest_progress(study, state)
    drawn = _unless_shown(request, available)
    context: dict[str, Any] = {
        "progress": progress,
        "is_recounting": is_recounting,
        "report": drawn and drawn.as_fragment(terms_of(study), controls, partial(worded, request=request)),
        "exports": [entry for entry in EXPORT_LABELS.items() if entry[0] != "pairs" or study.unit.is_comparison],
        "without_plots": why_no_plots(),
    }
    return render_result(request, "study", available, formats=FORMATS, is_split=split, for_tuning=for_tuning, **context)


@for_roles(*READERS)
@_with_reference
def report_file(request: StudyRequest, file_format: str, reference: str) -> HttpResponse:
    for_tuning, full = _for_tuning(request), "full" in request.GET
    return downloads.report(request.study, file_format, for_tuning=for_tuning, reference=reference, full=full)


@for_roles(*READERS)
@_with_reference
def paper(request: StudyRequest, reference: str) -> HttpResponse:
    return downloads.paper(request.study, for_tuning=_for_tuning(request), reference=reference)


def _for_tuning(request: StudyRequest) -> bool:
    return "tuning" in request.GET and is_split(request.study)


@for_roles(*READERS)
def export(request: StudyRequest, what: str, file_format: str) -> HttpResponseBase:
    return downloads.export(request.study, what, file_format, request.GET.get("method", METHODS[0]))


@for_roles(*READERS)
@_with_reference
def leaderboard(request: StudyRequest, reference: str) -> HttpResponse:
    if not request.study.design.has_judges:
        return redirect("study", request.study.name)
    if suffix := request.GET.get("download"):
        return downloads.leaderboard(request.study, suffix, reference)
    available = drawn_leaderboard(request.study, reference)
    shown = (drawn := _unless_shown(request, available)) and SafeString(drawn.html)
    return render_result(request, "leaderboard", available, "", without_plots=why_no_plots(), leaderboard=shown)


@for_roles(*READERS)
def plan(request: StudyRequest) -> HttpResponse:
    form, available = PlanTermsForm(request.GET), Available[Any](None)
    if form.is_valid():
        with refusals_on(form):
            available = available_plan(request.study, form.cleaned_data)
    found = available.result
    parts: dict[str, Any] = (
        {"advice": advice(found), "basis": basis(found), "sections": sections(found)} if found else {}
    )
    return render_result(request, "plan", available, "leaderboard", form=form, **parts)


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
