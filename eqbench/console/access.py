"""Researchers' accounts, and the studies that they may see."""

import secrets

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from eqbench.console.models import Membership
from eqbench.errors import Refusal
from eqbench.studies.models import Study
from eqbench.studies.text import quoted


def studies_of(user: User | AnonymousUser) -> QuerySet[Study]:
    if not user.is_authenticated:
        return Study.objects.none()
    return Study.objects.all() if user.is_superuser else Study.objects.filter(memberships__user=user)


@transaction.atomic
def add_researcher(study: Study, name: str, *, new_password: bool = False) -> str | None:
    """The generated password, or None where the account keeps the one that it has."""
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise Refusal(f"A name is up to 150 letters, digits and @.+-_; {quoted(name)} is not.") from error
    user, is_new = User.objects.get_or_create(username=User.normalize_username(name))
    Membership.objects.get_or_create(study=study, user=user)
    if not (is_new or new_password):
        return None
    password = secrets.token_hex(10)
    user.set_password(password)
    user.save()
    return password
