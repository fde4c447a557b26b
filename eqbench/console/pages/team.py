"""Who has which role in a study, and the log of what they did."""

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from annotation.crowd.links import link_to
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
            if not (link := add(visit, **data)):
                return visit.again()
            form = MemberForm(label_suffix="")
    elif leaving := next((one.user for one in members.all() if visit.action == f"remove {one.pk}"), None):
        remove(visit, leaving)
        return redirect("studies") if leaving == visit.user else visit.again()
    elif forgetful := next((one.user for one in members.all() if visit.action == f"reset {one.pk}"), None):
        link = reset_password(visit, forgetful)
    rows = [(member, may_reset(visit.user, member.user)) for member in members]
    return visit.page("team", {"members": rows, "form": form, "link": link})


def add(visit: Visit, name: str, role: str, has_account: bool) -> str | None:
    """For a new account, the link that sets its password."""
    path = add_member(visit.study, name, Role(role), has_account=has_account)
    visit.did(f"Gave {name} the role of {role}.")
    return path and link_to(visit.request, path)


@transaction.atomic
def remove(visit: Visit, user: User) -> None:
    set_role(visit.study, user, None)
    visit.did(f"Removed {user.username} from the study.")


def reset_password(visit: Visit, user: User) -> str:
    if not may_reset(visit.user, user):
        raise Refusal("Only the installation's owner can do that for an account that is in use.")
    visit.did(f"Made a password link for {user.username}.")
    return link_to(visit.request, password_link(user))


@for_roles(Role.ADMIN)
def log(visit: Visit) -> HttpResponse:
    return visit.page("log", {"page": visit.paged(visit.study.log.order_by("-pk"))})
