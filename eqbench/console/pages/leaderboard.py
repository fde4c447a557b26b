"""The leaderboard, and the planner."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpResponse

from eqbench.console.models import READERS
from eqbench.console.pages.base import Visit, for_roles
from eqbench.console.pages.results import awaiting, download
from eqbench.console.planner import SETTINGS_HELP, available_plan
from eqbench.errors import Refusal
from eqbench.reports.cache import Available
from eqbench.reports.formats import as_json
from eqbench.reports.leaderboard.formats import as_fragment, as_html
from eqbench.reports.leaderboard.study import LEADERBOARD, Leaderboard
from eqbench.reports.planner.sample_size import Plan, tables

_DOWNLOADS: dict[str, Callable[[Leaderboard], str]] = {"html": as_html, "json": as_json}


@for_roles(*READERS)
def leaderboard(visit: Visit) -> HttpResponse:
    if visit.study.rubric.has_right_answers:
        return visit.go("study")
    if suffix := visit.request.GET.get("download"):
        return leaderboard_file(visit, suffix)
    available = LEADERBOARD.available(visit.study)
    context = {"available": available, "leaderboard": available.report and as_fragment(available.report)}
    return awaiting(available, visit.page("leaderboard", context))


def leaderboard_file(visit: Visit, suffix: str) -> HttpResponse:
    return download(LEADERBOARD.available(visit.study).report, _DOWNLOADS, f"{visit.study.name}-leaderboard", suffix)


class PlanForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, text in SETTINGS_HELP.items():
            self.fields[name] = forms.FloatField(required=False, help_text=f"{text[0].upper()}{text[1:]}.")

    @property
    def given(self) -> dict[str, float]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


@for_roles(*READERS)
def plan(visit: Visit) -> HttpResponse:
    form, available = PlanForm(visit.request.GET, label_suffix=""), Available[Plan](None)
    if form.is_valid():
        try:
            available = available_plan(visit.study, form.given)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    context = {
        "form": form,
        "available": available,
        "tables": list(tables(available.report)) if available.report else [],
    }
    return awaiting(available, visit.page("plan", context, tab="leaderboard"))
