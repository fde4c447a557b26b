"""The list of studies, and starting one."""

from typing import Any, cast

from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.models import CrowdSetup
from eqbench.console.access import may_create_studies, role_in, studies_of
from eqbench.console.files.uploads import as_files
from eqbench.console.models import Role
from eqbench.console.pages.base import TABS, submitting
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import DEFAULT_LEASE_MINUTES, DEFAULT_RATINGS_PER_ITEM, create_study
from eqbench.studies.plan.opening import set_status
from eqbench.studies.rubrics.files import built_in_rubrics, read_rubric


@require_safe
@never_cache
@login_required
def studies(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    roles = [(study, role_in(study, user)) for study in studies_of(user).order_by("-created_at")]
    rows = [(study, role, next(iter(TABS[role]))) for study, role in roles]
    return render(request, "console/studies.html", {"studies": rows, "may_create": may_create_studies(user)})


def _rubric_choices() -> list[tuple[str, str]]:
    return [(name, f"{name}: {read_rubric(name).title}") for name in built_in_rubrics()]


class StudyForm(forms.Form):
    name = forms.CharField(help_text="Letters, digits, - and _. Raters never see it.")
    rubric = forms.ChoiceField(choices=_rubric_choices, initial="empathy", label="A built-in rubric")
    rubric_file = forms.FileField(required=False, label="Or your own rubric", help_text="A TOML file.")
    ratings_per_item = forms.IntegerField(initial=DEFAULT_RATINGS_PER_ITEM, label="People who rate each item")
    human_sample = forms.IntegerField(
        required=False, help_text="People rate this many items, drawn at random. Empty for all."
    )
    lease_minutes = forms.IntegerField(
        initial=DEFAULT_LEASE_MINUTES, label="Minutes until an idle rater's item goes to others"
    )
    show_hidden = forms.BooleanField(required=False, label="Show a persona's profile and thoughts to people and judges")


@never_cache
@login_required
def new_study(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if not may_create_studies(user):
        raise PermissionDenied
    form = StudyForm(request.POST or None, request.FILES or None, label_suffix="")
    if form.is_valid():
        with submitting(form) as data:
            return redirect("overview", create(user, dict(data)).name)
    return render(request, "console/new_study.html", {"form": form})


def create(user: User, data: dict[str, Any]) -> Study:
    name, built_in, own = data.pop("name"), data.pop("rubric"), data.pop("rubric_file")
    with as_files([own] if own else []) as paths:
        study = create_study(name, read_rubric(str(paths[0]) if paths else built_in), **data)
    set_status(study, Study.Status.DRAFT)
    CrowdSetup.objects.create(study=study)
    study.memberships.create(user=user, role=Role.ADMIN)
    study.log.create(actor=user.username, action="Created the study.")
    return study
