"""Raters' private links."""

import hashlib
import secrets

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from annotation.models import Link
from eqbench.studies.models import Rater, Study, new_pseudonym


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@transaction.atomic
def invite_rater(study: Study, *, group: str = "") -> tuple[Rater, str]:
    """A new rater and their token, which cannot be recovered later."""
    # A random name cannot be mistaken for one in an imported file.
    name = new_pseudonym()
    rater = Rater.objects.create(study=study, name=name, pseudonym=name, kind=Rater.Kind.HUMAN, group=group)
    return rater, add_link(rater)


def add_link(rater: Rater) -> str:
    # Letters and digits only, so that no chat program cuts the link short.
    token = secrets.token_hex(20)
    Link.objects.create(rater=rater, token_hash=_hash(token))
    return token


@transaction.atomic
def revoke_links(rater: Rater) -> None:
    """Their ratings stay, and what they hold goes to others."""
    rater.links.filter(revoked_at=None).update(revoked_at=timezone.now())
    rater.assignments.open().update(expires_at=timezone.now())


def rater_for(token: str) -> Rater | None:
    try:
        return Rater.objects.select_related("study__crowd_setup").get(
            links__token_hash=_hash(token), links__revoked_at=None
        )
    except Rater.DoesNotExist:
        return None


def link_to(request: HttpRequest, path: str) -> str:
    """For passing on to someone else."""
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)
