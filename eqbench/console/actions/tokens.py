"""Making and revoking an account's tokens for the API."""

import secrets
from datetime import timedelta
from typing import Any, cast

from django import forms
from django.contrib.auth.models import User
from django.utils import timezone

from eqbench.console.accounts import studies_of
from eqbench.console.actions.actor import Actor
from eqbench.console.models import Token
from eqbench.studies.hashing import hash_of


class TokenForm(forms.Form):
    name = forms.CharField(max_length=Token._meta.get_field("name").max_length, label="What it is for")
    study = forms.TypedChoiceField(required=False, empty_value=None)
    may_write = forms.BooleanField(required=False, label="It may make changes, and not only read")
    days = forms.IntegerField(
        required=False,
        initial=90,
        min_value=1,
        max_value=3650,
        label="Days until it ends",
        help_text="Empty for no end.",
    )

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        studies = {study.name: study for study in studies_of(user).order_by("name")}
        field = cast(forms.TypedChoiceField, self.fields["study"])
        field.choices, field.coerce = [("", "All of mine"), *zip(studies, studies, strict=True)], studies.__getitem__
        field.error_messages["invalid_choice"] = f"{user.username} has no role in a study named %(value)s."


def make_token(user: User, form: TokenForm) -> str:
    """Returns the new token's secret, which cannot be recovered later."""
    fields = dict(form.cleaned_data)
    expires_at = timezone.now() + timedelta(days) if (days := fields.pop("days")) else None
    # The prefix lets a scanner for leaked secrets recognise a token.
    secret = f"eqb_{secrets.token_hex(20)}"
    user.tokens.create(secret_hash=hash_of(secret), expires_at=expires_at, **fields)
    return secret


def revoke_token(actor: Actor, token: Token) -> None:
    token.delete()
    actor.notify(f"Revoked {token.name}.")
