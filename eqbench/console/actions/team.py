"""Adding people to a study's team, and removing them."""

from django import forms
from django.db import transaction

from eqbench.console import access
from eqbench.console.actions.actor import Actor
from eqbench.console.models import Membership, Role
from eqbench.errors import Refusal
from eqbench.studies.models import Study


class NewMemberForm(forms.Form):
    name = forms.CharField(help_text="What they sign in with. To change a role, add the same account again.")
    role = forms.ChoiceField(choices=Role, initial=Role.RESEARCHER)
    has_account = forms.BooleanField(required=False, label="They have an account here already")


@transaction.atomic
def add_member(actor: Actor, study: Study, form: NewMemberForm) -> str | None:
    """Gives an account a role. For a new account, it returns the path at which the password is set."""
    data = form.cleaned_data
    path = access.add_member(study, data["name"], Role(data["role"]), has_account=data["has_account"])
    actor.log(study, f"Gave {data['name']} the role of {data['role']}.")
    return path


@transaction.atomic
def remove_member(actor: Actor, member: Membership) -> None:
    access.set_role(member.study, member.user, None)
    actor.log(member.study, f"Removed {member.user.username} from the study.")


def reset_password(actor: Actor, member: Membership) -> str:
    """Returns the path at which the member sets a new password."""
    if actor.user and not access.may_reset(actor.user, member.user):
        raise Refusal("Only the installation's owner can do that for an account that is in use.")
    actor.log(member.study, f"Made a password link for {member.user.username}.")
    return access.password_link(member.user)
