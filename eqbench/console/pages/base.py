"""What the console's pages share: the rule of who may see each, the log, and the frame around it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from eqbench.console.access import role_in, studies_of
from eqbench.console.models import Role
from eqbench.errors import Refusal
from eqbench.studies.models import Study

# Each role's first is where it lands.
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


@dataclass(frozen=True)
class Visit:
    request: HttpRequest
    study: Study
    role: Role

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    @property
    def action(self) -> str:
        """The button that was pressed, if any."""
        return self.request.POST.get("action", "")

    def form(self, form_class: type[Any], *actions: str, **options: Any) -> Any:
        """Filled in if one of these buttons was pressed."""
        data = (self.request.POST, self.request.FILES) if self.action in actions else ()
        return form_class(*data, label_suffix="", **options)

    def page(self, template: str, context: dict[str, Any], *, tab: str = "", status: int = 200) -> HttpResponse:
        here = tab or (self.request.resolver_match and self.request.resolver_match.url_name)
        has_no_judges = self.study.rubric.has_right_answers
        tabs = [tab for tab in TABS[self.role].items() if not (has_no_judges and tab[0] == "leaderboard")]
        frame = {"study": self.study, "tabs": tabs, "tab": here, "is_admin": self.role == Role.ADMIN}
        return render(self.request, f"console/{template}.html", frame | context, status=status)

    def paged(self, rows: Any) -> Page[Any]:
        return Paginator(rows, PAGE_SIZE).get_page(self.request.GET.get("page"))

    def did(self, action: str) -> None:
        """Logs it, and tells the user."""
        self.study.log.create(actor=self.user.username, action=action)
        self.tell(action)

    def tell(self, news: str) -> None:
        messages.success(self.request, news)

    def again(self) -> HttpResponse:
        return redirect(self.request.get_full_path())

    def go(self, name: str, *arguments: object) -> HttpResponse:
        return redirect(name, self.study.name, *arguments)


@contextmanager
def submitting(form: forms.BaseForm) -> Iterator[dict[str, Any]]:
    """Gives the valid form's data. A refusal undoes the work and goes onto the form, so nothing typed is lost."""
    try:
        with transaction.atomic():
            yield form.cleaned_data
    except Refusal as refusal:
        form.add_error(None, str(refusal))


def for_roles(*roles: Role, changes: bool = False) -> Callable[[Callable[..., HttpResponseBase]], Any]:
    """Makes a study's page. Someone outside the study gets a 404, and so learns nothing of it."""

    def decorate(view: Callable[..., HttpResponseBase]) -> Any:
        @never_cache
        @login_required
        @wraps(view)
        def guarded(request: HttpRequest, name: str, **arguments: Any) -> HttpResponseBase:
            study = get_object_or_404(studies_of(request.user), name=name)
            visit = Visit(request, study, role_in(study, cast(User, request.user)))
            if visit.role not in roles:
                raise PermissionDenied
            try:
                return view(visit, **arguments)
            except Refusal as refusal:
                if request.method != "POST":
                    raise
                messages.error(request, str(refusal))
                return visit.again()

        return require_http_methods(["GET", "HEAD", "POST"] if changes else ["GET", "HEAD"])(guarded)

    return decorate
