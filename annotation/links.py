"""Raters' private links."""

import hashlib
import secrets

from django.db import transaction

from annotation.models import Link
from eqbench.studies.models import Rater, Study


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@transaction.atomic
def invite_rater(study: Study, *, group: str = "") -> tuple[Rater, str]:
    """A new rater and their token, which cannot be recovered later."""
    # A random name cannot be mistaken for one in an imported file.
    rater = Rater.objects.create(study=study, name=f"rater-{secrets.token_hex(5)}", kind=Rater.Kind.HUMAN, group=group)
    # Letters and digits only, so that no chat program cuts the link short.
    token = secrets.token_hex(20)
    Link.objects.create(rater=rater, token_hash=_hash(token))
    return rater, token


def rater_for(token: str) -> Rater | None:
    try:
        return Rater.objects.select_related("study").get(links__token_hash=_hash(token))
    except Rater.DoesNotExist:
        return None
