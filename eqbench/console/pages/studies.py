"""The list of studies, the form for a new one, and a study's overview and setup."""

from collections import Counter

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from annotation.crowd.languages import setup_of, untrained_languages
from annotation.crowd.missing_translations import missing_translations
from annotation.crowd.payments import pay_of
from annotation.models import Assignment
from eqbench.console.accounts import may_create_studies, role_in, studies_of
from eqbench.console.actions.deleting import resume_deletions
from eqbench.console.actions.managing import set_archived
from eqbench.console.actions.setup import SetupForm, replace_entry_link, save_setup
from eqbench.console.actions.studies import StudyPlanForm, create_study, set_status
from eqbench.console.models import Role
from eqbench.console.pages.base import (
    TABS,
    SignedInRequest,
    StudyRequest,
    bind,
    for_roles,
    pressed,
    refusals_on,
    reload,
    render_page,
    signed_in,
    submit,
)
from eqbench.console.queries.items import search_items
from eqbench.console.queries.monitoring import MONITOR, time_left
from eqbench.console.queries.rounds import readable_rounds
from eqbench.console.queries.setup import current_setup, entry_link
from eqbench.console.queries.studies import with_rounds_together
from eqbench.console.summaries.costs import amount_in_words, study_cost
from eqbench.console.summaries.runs import chat_lines
from eqbench.phrases import interface_languages
from eqbench.reports.analysis.dimension import MainFigures
from eqbench.reports.cache import cache_key
from eqbench.reports.formats.table import alpha_cell
from eqbench.reports.formats.wording import strength
from eqbench.reports.progress import latest_progress
from eqbench.studies.models import Study

ITEMS_FOR_A_WARNING = 10
_STATUSES = {"open": Study.Status.OPEN, "pause": Study.Status.PAUSED, "close": Study.Status.CLOSED}


@require_safe
@signed_in
def studies(request: SignedInRequest) -> HttpResponse:
    own = list(studies_of(request.user))
    archived = [study for study in own if study.archived_at]
    context = {
        "current": _listed(request, [study for study in own if not study.archived_at]),
        "archived": _listed(request, archived),
        "archived_count": len(archived),
        "may_create": may_create_studies(request.user),
        "unfinished_deletions": resume_deletions(),
    }
    return render(request, "console/studies.html", context)


def _listed(request: SignedInRequest, studies: list[Study]) -> list[list[tuple[Study, Role, str]]]:
    """Returns each study with the user's role and first tab."""
    roles = {study: role_in(study, request.user) for study in studies}
    groups = with_rounds_together(studies)
    return [[(study, roles[study], next(iter(TABS[roles[study]]))) for study in rounds] for rounds in groups]


@signed_in
def new_study(request: SignedInRequest) -> HttpResponse:
    if not may_create_studies(request.user):
        raise PermissionDenied
    if (form := bind(request, StudyPlanForm, "", "edit")).is_valid():
        with refusals_on(form):
            study = create_study(request.actor, form)
            return redirect("rubric" if pressed(request) == "edit" else "overview", study.name)
    return render(request, "console/new_study.html", {"form": form})


@for_roles(Role.ADMIN, allow_post=True, when_archived=("unarchive",))
def overview(request: StudyRequest) -> HttpResponse:
    study = request.study
    if status := _STATUSES.get(pressed(request)):
        set_status(request.actor, study, status)
        return reload(request)
    if pressed(request) == "unarchive":
        set_archived(request.actor, study, False)
        return reload(request)
    state = cache_key(study)
    progress, is_recounting = latest_progress(study, state)
    available, setup = MONITOR.latest(study, state), setup_of(study)
    extra_missing = (
        study.items.filter(extra_missing__gt=0, has_text=True).aggregate(sum=Sum("extra_missing"))["sum"] or 0
    )
    ratings_left, monitor = progress.ratings_wanted - progress.ratings_in + extra_missing, available.result
    ratings_left += sum(check.ratings_wanted - check.ratings_in for check in progress.spot_checks)
    left = time_left(study, ratings_left) if study.status == Study.Status.OPEN else None
    excluded = set(study.raters.exclude(excluded_for="").values_list("pseudonym", flat=True))
    context = {
        "progress": progress,
        "is_recounting": is_recounting,
        "ratings_left": ratings_left,
        "done_at": left and timezone.now() + left,
        "leased": Assignment.objects.leased(timezone.now()).filter(rater__study=study).count(),
        "outcomes": Counter(dict(study.participants.values_list("outcome").annotate(Count("pk")))),
        "setup": setup,
        "pay": setup and pay_of(setup),
        "model_cost": amount_in_words(study_cost(study)),
        "available": available,
        "agreement": monitor and _agreement(study, monitor.agreement),
        "flagged_raters": monitor
        and sum(bool(row.flags) for name, row in monitor.raters.items() if name not in excluded),
        "flagged_items": search_items(study, "", "flagged").count(),
        "untrained": untrained_languages(study),
        "extra_missing": extra_missing,
        "chat": list(chat_lines(study)) if study.design.has_participants else None,
        "exercises": study.exercises.count(),
        "later": _later_round(request),
        "kept": [dimension.label for dimension in study.rubric.dimensions if dimension.key in study.kept_dimensions],
    }
    return render_page(request, "overview", context)


def _later_round(request: StudyRequest) -> Study | None:
    """Returns the later round that raters' links lead to, or else the last one."""
    rounds = readable_rounds(request.study, request.user, studies_of(request.user))
    later = [each for each in rounds if each.round_number > request.study.round_number]
    running = [each for each in later if each.status in (Study.Status.OPEN, Study.Status.PAUSED)]
    return next(reversed(running or later), None)


def _agreement(study: Study, figures: dict[str, MainFigures]) -> list[dict[str, object]]:
    floor, rows = study.analysis.thresholds.floor, list[dict[str, object]]()
    for dimension in study.rubric.dimensions:
        alpha, items = figures[dimension.key].alpha, figures[dimension.key].items
        # Most of such a rubric's questions are never asked of outside people.
        if not study.design.has_judges and not items:
            continue
        word = strength(alpha, floor) if items >= ITEMS_FOR_A_WARNING else ""
        rows.append(
            {
                "key": dimension.key,
                "label": dimension.label,
                "alpha": alpha_cell(alpha, floor),
                "items": items,
                "strength": word,
                "is_low": word == "too low",
            }
        )
    return rows


@for_roles(Role.ADMIN, allow_post=True)
def setup(request: StudyRequest) -> HttpResponse:
    study = request.study
    if pressed(request) == "new_link":
        replace_entry_link(request.actor, study)
        return reload(request)
    if submit(request, form := bind(request, SetupForm, "save", instance=current_setup(study)), save_setup, study):
        return reload(request)
    context = {
        "form": form,
        "link": entry_link(request, study),
        "versions": study.consent_texts.order_by("-version"),
        "missing_translations": list(missing_translations(study, interface_languages())),
    }
    return render_page(request, "setup", context)
