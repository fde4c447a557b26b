"""Tokens for the console's API."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from eqbench.console.models import Token
from eqbench.studies.hashing import hash_of
from eqbench.studies.models import Study

# Lets a scanner for leaked secrets know one when it sees it.
_PREFIX = "eqb_"


def create_token(user: User, name: str, *, may_write: bool, study: Study | None, days: int | None) -> str:
    """Stores the hash of a new secret, and returns the secret."""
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
