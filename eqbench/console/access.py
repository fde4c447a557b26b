"""Accounts, and their roles in studies."""

from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode

from eqbench.console.models import Membership, Role
from eqbench.errors import Refusal
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.text import quoted

ADJUDICATORS = "adjudicator"


def studies_of(user: User | AnonymousUser) -> QuerySet[Study]:
    if not user.is_authenticated:
        return Study.objects.none()
    return Study.objects.whole() if user.is_superuser else Study.objects.filter(memberships__user=user)


def role_in(study: Study, user: User) -> Role:
    """Returns the role in one of the user's studies. An owner is its admin, unless given another role in it."""
    return Role(study.memberships.filter(user=user).values_list("role", flat=True).first() or Role.ADMIN)


def may_create_studies(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role=Role.ADMIN).exists()


def first_account_token() -> str | None:
    """Returns the token that lets whoever started the server make the owner's account, or None once there is one."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    return salted_hmac("first account", "", algorithm="sha256").hexdigest()[:40]


def valid_username(name: str) -> str:
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise Refusal(f"A name is up to 150 letters, digits and @.+-_; {quoted(name)} is not.") from error
    return str(User.normalize_username(name))


@transaction.atomic
def add_member(study: Study, name: str, role: Role, *, has_account: bool) -> str | None:
    """Gives the account a role. For a new account, it returns the path at which the password is set.

    The admin says whether it exists, so that a study is not handed to a stranger who took the name first.
    """
    user = User.objects.filter(username=valid_username(name)).first()
    if has_account and not user:
        raise Refusal(f"There is no account named {name}.")
    if user and not has_account:
        raise Refusal(
            f"An account named {name} exists. If it is this person's, say that they have an account. If not, pick "
            f"another name."
        )
    user = user or User.objects.create_user(valid_username(name))
    set_role(study, user, role)
    return None if has_account else password_link(user)


def password_link(user: User) -> str:
    account = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("welcome", args=[account, default_token_generator.make_token(user)])


def may_reset(admin: User, user: User) -> bool:
    """Allows an owner any account, and an admin only an unused one of a single study, so that none is taken over."""
    return admin.is_superuser or (not user.has_usable_password() and user.memberships.count() == 1)


@transaction.atomic
def set_role(study: Study, user: User, role: Role | None) -> None:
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


def adjudicator_for(study: Study, user: User) -> Rater:
    """Returns the rater under whom this account's rulings are stored."""
    fields = {"kind": Rater.Kind.HUMAN, "group": ADJUDICATORS}
    return study.raters.get_or_create(name=f"adjudicator (account {user.pk})", defaults=fields)[0]
