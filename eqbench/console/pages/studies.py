"""The list of studies, and the form for a new one."""

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from eqbench.console.access import may_create_studies, role_in, studies_of
from eqbench.console.actions.studies import StudyPlanForm, create_study
from eqbench.console.pages.shortcuts import TABS, SignedInRequest, refusals_on, signed_in


@require_safe
@signed_in
def studies(request: SignedInRequest) -> HttpResponse:
    roles = [(study, role_in(study, request.user)) for study in studies_of(request.user).order_by("-created_at")]
    rows = [(study, role, next(iter(TABS[role]))) for study, role in roles]
    return render(request, "console/studies.html", {"studies": rows, "may_create": may_create_studies(request.user)})


@signed_in
def new_study(request: SignedInRequest) -> HttpResponse:
    if not may_create_studies(request.user):
        raise PermissionDenied
    if (form := StudyPlanForm(request.POST or None, request.FILES or None)).is_valid():
        with refusals_on(form):
            return redirect("overview", create_study(request.actor, form).name)
    return render(request, "console/new_study.html", {"form": form})
