"""What the console's views share: who may see each, their forms, and the frame around a study's pages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from eqbench.console.accounts import role_in, studies_of
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.forms import AnyForm
from eqbench.console.models import Role
from eqbench.errors import Refusal
from eqbench.studies.models import Study

View = Callable[..., HttpResponseBase]
# Each role lands on its first tab.
TABS = {
    Role.ADMIN: {
        "overview": "Overview",
        "items": "Items",
        "runs": "Models",
        "setup": "Setup",
        "raters": "Raters",
        "pay": "Pay",
        "gold": "Gold labels",
        "study": "Report",
        "leaderboard": "Leaderboard",
        "team": "Team",
        "log": "Log",
    },
    Role.RESEARCHER: {"study": "Report", "leaderboard": "Leaderboard", "releases": "Releases", "prompt": "Prompts"},
    Role.ADJUDICATOR: {"referrals": "Disputed items"},
}
PAGE_SIZE = 50


class SignedInRequest(HttpRequest):
    user: User
    actor: Actor


class StudyRequest(SignedInRequest):
    study: Study
    role: Role


class Card(NamedTuple):
    """Describes a form under a heading. Any page shows those that its context has as `cards`, below its own content."""

    title: str
    form: forms.BaseForm
    button: str
    button_label: str


def signed_in(view: View) -> View:
    """Requires an account, and sets `request.actor`. A refusal that no form shows becomes a message on the page."""

    @never_cache
    @login_required
    @wraps(view)
    def wrapper(request: Any, **arguments: Any) -> HttpResponseBase:
        request.actor = Actor(request.user, partial(messages.success, request), partial(messages.warning, request))
        try:
            return view(request, **arguments)
        except Refusal as refusal:
            if request.method != "POST":
                raise
            messages.error(request, str(refusal))
            return reload(request)

    return wrapper


def for_roles(*roles: Role, allow_post: bool = False) -> Callable[[View], View]:
    """Sets `request.study` and `request.role`. Someone outside the study gets a 404, and so learns nothing of it."""

    def decorate(view: View) -> View:
        @require_http_methods(["GET", "HEAD", "POST"] if allow_post else ["GET", "HEAD"])
        @signed_in
        @wraps(view)
        def wrapper(request: StudyRequest, name: str, **arguments: Any) -> HttpResponseBase:
            request.study = get_object_or_404(studies_of(request.user), name=name)
            request.role = role_in(request.study, request.user)
            if request.role not in roles:
                raise PermissionDenied
            return view(request, **arguments)

        return wrapper

    return decorate


def pressed(request: HttpRequest) -> str:
    """Returns the value of the button that was pressed, if any."""
    return request.POST.get("action", "")


def bind(request: HttpRequest, form_class: type[AnyForm], *buttons: str, **options: Any) -> AnyForm:
    """Returns the form, bound to the request if one of these buttons was pressed."""
    return form_class(request.POST, request.FILES, **options) if pressed(request) in buttons else form_class(**options)


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows a refusal as the form's error, so that nothing typed is lost."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))


def submit(request: SignedInRequest, form: forms.BaseForm, action: Callable[..., object], *rows: object) -> bool:
    """Calls `action(actor, *rows, form)` if the form is valid, and returns whether it succeeded."""
    if form.is_valid():
        with refusals_on(form):
            action(request.actor, *rows, form)
    return form.is_valid()


def render_page(
    request: StudyRequest, template: str, context: dict[str, Any], *, tab: str = "", status: int = 200
) -> HttpResponse:
    current = tab or (request.resolver_match and request.resolver_match.url_name)
    has_no_judges = not request.study.design.has_judges
    tabs = [tab for tab in TABS[request.role].items() if not (has_no_judges and tab[0] == "leaderboard")]
    frame = {"study": request.study, "tabs": tabs, "tab": current}
    return render(request, f"console/{template}.html", frame | context, status=status)


def paginate(request: HttpRequest, rows: Any) -> Page[Any]:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def reload(request: HttpRequest) -> HttpResponse:
    return redirect(request.get_full_path())
