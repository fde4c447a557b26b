"""The models' profiles, from the studies that the user may read."""

from typing import Any, cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from eqbench.console.access import role_in, studies_of
from eqbench.console.models import Role
from eqbench.console.pages.results import download
from eqbench.errors import Refusal
from eqbench.reports.formats import as_json
from eqbench.reports.formats.html import blocks_as_fragment
from eqbench.reports.profile import formats
from eqbench.reports.profile.composite import Profiles, only, profiles
from eqbench.reports.profile.config import default_path, read_config
from eqbench.studies.models import Study


@require_safe
@never_cache
@login_required
def profile(request: HttpRequest) -> HttpResponse:
    user, model = cast(User, request.user), request.GET.get("model", "")
    context: dict[str, Any] = {"title": formats.title_of(model), "model": model}
    try:
        report = profiles_from(user, studies_of(user))
    except Refusal as refusal:
        return render(request, "console/profiles.html", context | {"problem": str(refusal)})
    if suffix := request.GET.get("download"):
        return profile_file(report, model, suffix)
    shown = blocks_as_fragment(formats.document(_of(report, model), model))
    return render(request, "console/profiles.html", context | {"models": report.models, "profile": shown})


def _of(report: Profiles, model: str) -> Profiles:
    if model and model not in report.models:
        raise Http404
    return only(report, model) if model else report


def profile_file(report: Profiles, model: str, suffix: str) -> HttpResponse:
    renderers = {"html": lambda shown: formats.as_html(shown, model), "json": as_json}
    return download(_of(report, model), renderers, f"{slugify(model.replace('/', '-')) or 'eq'}-profile", suffix)


def profiles_from(user: User, studies: QuerySet[Study]) -> Profiles:
    if not default_path().exists():
        raise Refusal("No study is mapped to a capability yet.")
    readable = [study.pk for study in studies if role_in(study, user) != Role.ADJUDICATOR]
    try:
        return profiles(read_config(), Study.objects.filter(pk__in=readable), waiting=False)
    except Refusal as refusal:
        if user.is_superuser:
            raise
        raise Refusal("The mapping has a fault, which the installation's owner can see.") from refusal
