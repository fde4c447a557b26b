"""Adding people to a study's team, and removing them."""

import secrets

from django import forms
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from eqbench.console.accounts import may_reset
from eqbench.console.actions.actor import Actor
from eqbench.console.models import Membership, Role
from eqbench.errors import Refusal
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.text import quoted


class NewMemberForm(forms.Form):
    name = forms.CharField(help_text="What they sign in with. To change a role, add the same account again.")
    role = forms.ChoiceField(choices=Role, initial=Role.RESEARCHER)
    has_account = forms.BooleanField(required=False, label="They have an account here already")


@transaction.atomic
def add_member(actor: Actor, study: Study, form: NewMemberForm) -> str | None:
    """Gives an account a role. For a new account, it returns the path at which the password is set."""
    name, role, has_account = (form.cleaned_data[field] for field in ("name", "role", "has_account"))
    user = User.objects.filter(username=_username(name)).first()
    if has_account and not user:
        raise Refusal(f"There is no account named {name}.")
    # Or a study could be handed to a stranger who took the name first.
    if user and not has_account:
        raise Refusal(
            f"An account named {name} exists. If it is this person's, say that they have an account. If not, pick "
            "another name."
        )
    _set_role(study, user := user or User.objects.create_user(_username(name)), role)
    _log_role(actor, study, name, role)
    return None if has_account else _password_path(user)


@transaction.atomic
def add_account(actor: Actor, study: Study, name: str, role: Role, *, new_password: bool = False) -> str | None:
    """Adds a member with a generated password, and returns it. An account keeps the password and role that it has."""
    user, is_new = User.objects.get_or_create(username=_username(name))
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
    _set_role(member.study, member.user, None)
    actor.log(member.study, f"Removed {member.user.username} from the study.")


def reset_password(actor: Actor, member: Membership) -> str:
    """Returns the path at which the member sets a new password."""
    if actor.user and not may_reset(actor.user, member.user):
        raise Refusal("Only the installation's owner can do that for an account that is in use.")
    actor.log(member.study, f"Made a password link for {member.user.username}.")
    return _password_path(member.user)


def _password_path(user: User) -> str:
    account = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("welcome", args=[account, default_token_generator.make_token(user)])


def _username(name: str) -> str:
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise Refusal(f"A name is up to 150 letters, digits and @.+-_; {quoted(name)} is not.") from error
    return str(User.normalize_username(name))


def _set_role(study: Study, user: User, role: Role | None) -> None:
    """Sets the role. None removes the member, and deletes an unused account so that its link stops working."""
    lock_study(study)
    admins = list(study.memberships.filter(role=Role.ADMIN).values_list("user", flat=True))
    if role != Role.ADMIN and admins == [user.pk]:
        raise Refusal(f"{user.username} is the study's only admin. Add another first.")
    if role:
        Membership.objects.update_or_create(study=study, user=user, defaults={"role": role})
        return
    study.memberships.filter(user=user).delete()
    if not (user.has_usable_password() or user.is_superuser or user.memberships.exists()):
        user.delete()
