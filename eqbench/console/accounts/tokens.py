"""Tokens for the console's API."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from eqbench.console.access import studies_of
from eqbench.console.models import Token
from eqbench.errors import Refusal
from eqbench.studies.hashing import hash_of
from eqbench.studies.models import Study
from eqbench.studies.plan.analysis import require_within

# Lets a scanner for leaked secrets know one when it sees it.
_PREFIX = "eqb_"


def create_token(user: User, name: str, *, may_write: bool, study: Study | None, days: int | None) -> str:
    """Stores the hash of a new secret, and returns the secret."""
    require_within("The number of days", days, 1, 3650)
    require_within("The length of the name", len(name), 1, 60)
    if study and not studies_of(user).filter(pk=study.pk).exists():
        raise Refusal(f"{user.username} has no role in {study.name}.")
    secret, expires_at = _PREFIX + secrets.token_hex(20), timezone.now() + timedelta(days) if days else None
    user.tokens.create(name=name, secret_hash=hash_of(secret), may_write=may_write, study=study, expires_at=expires_at)
    return secret


def token_for(secret: str) -> Token | None:
    is_current = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    return (
        Token.objects.select_related("user")
        .filter(is_current, secret_hash=hash_of(secret), user__is_active=True)
        .first()
    )


def describe_token(token: Token) -> str:
    until = f"until {token.expires_at:%Y-%m-%d}" if token.expires_at else "with no end"
    return (
        f"{'reads and changes' if token.may_write else 'reads'} "
        f"{token.study.name if token.study else 'all studies'}, {until}"
    )
