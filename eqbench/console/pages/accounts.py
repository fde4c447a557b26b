"""The owner's first account, an account's API tokens, and the server's health."""

from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from eqbench.console.accounts import first_account_token
from eqbench.console.actions.tokens import TokenForm, make_token, revoke_token
from eqbench.console.pages.base import SignedInRequest, bind, pressed, reload, signed_in
from eqbench.studies.models import Study

BACKEND = "django.contrib.auth.backends.ModelBackend"


@never_cache
def first_account(request: HttpRequest, token: str) -> HttpResponse:
    if not (expected := first_account_token()) or not constant_time_compare(token, expected):
        raise Http404
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        form.instance.is_superuser = True
        login(request, form.save(), BACKEND)
        return redirect("studies")
    return render(
        request, "console/account.html", {"form": form, "title": "Make the owner's account", "validlink": True}
    )


@signed_in
def tokens(request: SignedInRequest) -> HttpResponse:
    user, secret = request.user, None
    own = user.tokens.select_related("study").order_by("pk")
    if token := next((token for token in own.all() if pressed(request) == f"revoke {token.pk}"), None):
        revoke_token(request.actor, token)
        return reload(request)
    if (form := bind(request, TokenForm, "make", user=user)).is_valid():
        secret, form = make_token(user, form), TokenForm(user=user)
    return render(request, "console/tokens.html", {"form": form, "secret": secret, "tokens": own})


@require_safe
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
