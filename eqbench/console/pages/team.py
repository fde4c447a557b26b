"""A study's team and log, and the installation's settings files."""

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.crowd.links import link_to
from eqbench.console.accounts import may_reset
from eqbench.console.actions.settings_files import FILES, save_settings_file
from eqbench.console.actions.team import NewMemberForm, add_member, remove_member, reset_password
from eqbench.console.models import Role
from eqbench.console.pages.base import (
    SignedInRequest,
    StudyRequest,
    bind,
    for_roles,
    paginate,
    pressed,
    refusals_on,
    reload,
    render_page,
    signed_in,
)


@for_roles(Role.ADMIN, allow_post=True)
def team(request: StudyRequest) -> HttpResponse:
    form, path = bind(request, NewMemberForm, "add"), None
    if form.is_valid():
        with refusals_on(form):
            if not (path := add_member(request.actor, request.study, form)):
                return reload(request)
            form = NewMemberForm()
    members = request.study.memberships.select_related("user").order_by("user__username")
    for member in members:
        if pressed(request) == f"remove {member.pk}":
            remove_member(request.actor, member)
            return redirect("studies") if member.user_id == request.user.pk else reload(request)
        if pressed(request) == f"reset {member.pk}":
            path = reset_password(request.actor, member)
    rows = [(member, may_reset(request.user, member.user)) for member in members]
    return render_page(request, "team", {"members": rows, "form": form, "link": path and link_to(request, path)})


@for_roles(Role.ADMIN)
def log(request: StudyRequest) -> HttpResponse:
    return render_page(request, "log", {"page": paginate(request, request.study.log.order_by("-pk"))})


@signed_in
def settings_file(request: SignedInRequest, name: str) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    file = FILES[name]
    form = forms.Form(request.POST if request.method == "POST" else None)
    form.fields["text"] = forms.CharField(
        required=False,
        label=file.label,
        initial=file.read(),
        widget=forms.Textarea({"rows": 16, "placeholder": file.example, "class": "verbatim", "spellcheck": "false"}),
        help_text=file.hint,
    )
    if form.is_valid():
        with refusals_on(form):
            save_settings_file(request.actor, file, form.cleaned_data["text"])
            return reload(request)
    return render(request, "console/settings_file.html", {"form": form, "file": file})
