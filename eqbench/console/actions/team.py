"""Adding people to a study's team, and removing them."""

import secrets

from django import forms
from django.contrib.auth.models import User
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
    _log_role(actor, study, data["name"], data["role"])
    return path


@transaction.atomic
def add_account(actor: Actor, study: Study, name: str, role: Role, *, new_password: bool = False) -> str | None:
    """Adds a member with a generated password, and returns it. An account keeps the password and role that it has."""
    user, is_new = User.objects.get_or_create(username=access.valid_username(name))
    if study.memberships.get_or_create(user=user, defaults={"role": role})[1]:
        _log_role(actor, study, name, role)
    if not (is_new or new_password):
        return None
    user.set_password(password := secrets.token_hex(10))
    user.save()
    return password


def _log_role(actor: Actor, study: Study, name: str, role: str) -> None:
    actor.log(study, f"Gave {name} the role of {role}.")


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
