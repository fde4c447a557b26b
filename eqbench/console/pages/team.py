"""Who has which role in a study, and the log of what they did."""

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from annotation.links import link_to
from eqbench.console.access import add_member, may_reset, password_link, set_role
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.errors import Refusal


class MemberForm(forms.Form):
    name = forms.CharField(help_text="What they sign in with. To change a role, add the same account again.")
    role = forms.ChoiceField(choices=Role, initial=Role.RESEARCHER)
    has_account = forms.BooleanField(required=False, label="They have an account here already")


@for_roles(Role.ADMIN, changes=True)
def team(visit: Visit) -> HttpResponse:
    study, form, link = visit.study, visit.form(MemberForm, "add"), None
    members = study.memberships.select_related("user").order_by("user__username")
    if form.is_valid():
        with submitting(form) as data:
            path = add_member(study, data["name"], Role(data["role"]), has_account=data["has_account"])
            visit.did(f"Gave {data['name']} the role of {data['role']}.")
            if not path:
                return visit.again()
            link, form = link_to(visit.request, path), MemberForm(label_suffix="")
    elif leaving := next((one.user for one in members.all() if visit.action == f"remove {one.pk}"), None):
        with transaction.atomic():
            set_role(study, leaving, None)
            visit.did(f"Removed {leaving.username} from the study.")
        return redirect("studies") if leaving == visit.user else visit.again()
    elif forgetful := next((one.user for one in members.all() if visit.action == f"reset {one.pk}"), None):
        if not may_reset(visit.user, forgetful):
            raise Refusal("Only the installation's owner can do that for an account that is in use.")
        visit.did(f"Made a password link for {forgetful.username}.")
        link = link_to(visit.request, password_link(forgetful))
    rows = [(member, may_reset(visit.user, member.user)) for member in members]
    return visit.page("team", {"members": rows, "form": form, "link": link})


@for_roles(Role.ADMIN)
def log(visit: Visit) -> HttpResponse:
    return visit.page("log", {"page": visit.paged(visit.study.log.order_by("-pk"))})
