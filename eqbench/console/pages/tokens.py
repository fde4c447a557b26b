"""An account's own tokens for the API."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from eqbench.console.access import studies_of
from eqbench.console.accounts.tokens import described, make_token
from eqbench.console.pages.base import submitting


class TokenForm(forms.Form):
    name = forms.CharField(max_length=60, label="What it is for")
    study = forms.TypedChoiceField(required=False, empty_value=None)
    may_write = forms.BooleanField(required=False, label="It may make changes, and not only read")
    days = forms.IntegerField(required=False, initial=90, label="Days until it ends", help_text="Empty for no end.")

    def __init__(self, data: Any = None, *, user: User) -> None:
        super().__init__(data, label_suffix="")
        studies = {study.name: study for study in studies_of(user).order_by("name")}
        field = cast(forms.TypedChoiceField, self.fields["study"])
        field.choices, field.coerce = [("", "All of mine"), *zip(studies, studies, strict=True)], studies.__getitem__


@never_cache
@login_required
def tokens(request: HttpRequest) -> HttpResponse:
    user, action, secret = cast(User, request.user), request.POST.get("action"), None
    own = user.tokens.select_related("study").order_by("pk")
    if unwanted := next((one for one in own.all() if action == f"revoke {one.pk}"), None):
        unwanted.delete()
        messages.success(request, f"Revoked {unwanted.name}.")
        return redirect(request.path)
    form = TokenForm(request.POST if action == "make" else None, user=user)
    if form.is_valid():
        with submitting(form) as data:
            secret, form = make_token(user, **data), TokenForm(user=user)
    context = {"form": form, "secret": secret, "tokens": [(token, described(token)) for token in own]}
    return render(request, "console/tokens.html", context)
