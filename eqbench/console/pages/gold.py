"""Disputed items, and releases of the gold labels."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase

from annotation.quality.adjudication import referrals_of
from eqbench.console import downloads
from eqbench.console.actions.gold import DISPUTE_ACTIONS, EXTRA_RATINGS, ReleasePlanForm, make_release
from eqbench.console.models import READERS, Role
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages.shortcuts import (
    StudyRequest,
    bind,
    for_roles,
    paginate,
    pressed,
    reload,
    render_page,
    submit,
)
from eqbench.console.queries.gold import choose_disputes, disputed_items, failure_of
from eqbench.studies.models import Study


def _releases(study: Study) -> dict[str, Any]:
    found = study.releases.select_related("replaces").order_by("-number")
    return {"releases": [(release, failure_of(release)) for release in found]}


@for_roles(Role.ADMIN, allow_post=True)
def gold(request: StudyRequest) -> HttpResponse:
    study = request.study
    if submit(request, form := bind(request, ReleasePlanForm, "release"), make_release, study):
        return reload(request)
    available = MONITOR.available(study)
    disputes = disputed_items(study, available.report)
    untouched = [dispute for dispute in disputes if not dispute.referred and not dispute.extra_missing]
    if action := DISPUTE_ACTIONS.get(pressed(request)):
        ticked = request.POST.getlist("item")
        action(request.actor, study, untouched if "all" in ticked else choose_disputes(disputes, ticked))
        return reload(request)
    page = paginate(request, disputes)
    context = {
        "form": form,
        "available": available,
        "page": page,
        "rows": [(dispute, [study.rubric.dimension(key).label for key in dispute.dimensions]) for dispute in page],
        "untouched": len(untouched),
        "undecided": referrals_of(study).filter(decided_at=None).count(),
        "has_adjudicator": study.memberships.filter(role=Role.ADJUDICATOR).exists(),
        "extra_ratings": EXTRA_RATINGS,
    }
    return render_page(request, "gold", context | _releases(study))


@for_roles(*READERS)
def releases(request: StudyRequest) -> HttpResponse:
    return render_page(request, "releases", _releases(request.study))


@for_roles(*READERS)
def release(request: StudyRequest, number: int) -> HttpResponseBase:
    return downloads.release(request.study, number)
