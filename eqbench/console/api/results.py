"""Reports, leaderboards, plans, prompts, profiles and exports. People appear under pseudonyms."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from eqbench.console.api.base import ADMINS, Call, operation
from eqbench.console.api.shapes import Computed, shape_of
from eqbench.console.models import READERS
from eqbench.console.monitoring import MONITOR
from eqbench.console.pages import report
from eqbench.console.pages.leaderboard import PlanForm, leaderboard_file
from eqbench.console.pages.profiles import profile_file, profiles_from
from eqbench.console.pages.prompt import comparison
from eqbench.console.planner import available_plan
from eqbench.errors import Refusal
from eqbench.reports.cache import Available
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.leaderboard.study import LEADERBOARD
from eqbench.reports.study_report import available_report, available_tuning_report
from eqbench.web.api import Shape
from judging.models import Judge


class Which(Shape):
    tuning = serializers.BooleanField(default=False, help_text="On the items set aside for tuning.")


class WhichModel(Shape):
    model = serializers.CharField(default="", help_text="Without one, all of them.")


class GoldMethod(Shape):
    method = serializers.ChoiceField(METHODS, default=METHODS[0], help_text="For gold labels.")


class JudgeDetails(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField(source="rater.name")
    guidance = serializers.CharField()
    by_checks = serializers.BooleanField()
    prompt_hash = serializers.CharField()


class PromptQuery(Shape):
    item = serializers.CharField(help_text="Its key.")
    judge = serializers.IntegerField(required=False, help_text="Its id. Without one, the standard prompt.")


class Answer(Shape):
    state = serializers.CharField()
    scores = serializers.DictField()
    explanations = serializers.DictField()
    raw_reply = serializers.CharField(source="call.raw_reply")


class Prompt(Shape):
    prompt = serializers.ListField(child=serializers.DictField())
    answers = Answer(many=True)


def _computed(available: Available) -> dict[str, Any]:
    return vars(available) | {"result": available.report}


def _for_tuning(call: Call) -> bool:
    if call.data["tuning"] and not call.study.items.regular().filter(for_tuning=True).exists():
        raise Refusal("No item is set aside for tuning.")
    return bool(call.data["tuning"])


def _require_judges(call: Call) -> None:
    if call.study.rubric.has_right_answers:
        raise Refusal("This study has no judges. Its report ranks the models.")


@operation(READERS, Which, Computed)
def get_report(call: Call) -> dict[str, Any]:
    """As `eqbench report --json` gives it."""
    return _computed((available_tuning_report if _for_tuning(call) else available_report)(call.study))


@operation(READERS, Which, None)
def download_report(call: Call, file_format: str) -> HttpResponseBase:
    """As `html`, `md`, `tex` or `json`. It answers 202 while a large study's first is being computed."""
    return report.report(call, file_format, for_tuning=_for_tuning(call))


@operation(READERS, gives=Computed)
def get_leaderboard(call: Call) -> dict[str, Any]:
    """As `eqbench leaderboard --json` gives it."""
    _require_judges(call)
    return _computed(LEADERBOARD.available(call.study))


@operation(READERS, gives=None)
def download_leaderboard(call: Call, file_format: str) -> HttpResponseBase:
    """As `html` or `json`."""
    _require_judges(call)
    return leaderboard_file(call, file_format)


@operation(ADMINS, gives=Computed)
def get_monitor(call: Call) -> dict[str, Any]:
    """Agreement so far, each rater's figures and the disputes. No judge has a part in it."""
    return _computed(MONITOR.available(call.study))


@operation(READERS, shape_of("PlanTerms", PlanForm().fields), Computed)
def get_plan(call: Call) -> dict[str, Any]:
    """How many items, raters and hours a study like this one needs."""
    return _computed(available_plan(call.study, call.valid(PlanForm).given))


@operation(gives=Computed)
def get_profiles(call: Call) -> dict[str, Any]:
    """Each model's profile, from the studies that the token may read."""
    return _computed(Available(profiles_from(call.user, call.studies)))


@operation(takes=WhichModel, gives=None)
def download_profiles(call: Call, file_format: str) -> HttpResponseBase:
    """As `html` or `json`."""
    return profile_file(profiles_from(call.user, call.studies), call.data["model"], file_format)


@operation(READERS, GoldMethod, None)
def export(call: Call, what: str, file_format: str) -> HttpResponseBase:
    """Streams `gold`, `ratings`, `left-out`, `transcripts`, `pairs`, `skips` or `calls`, as `csv` or `jsonl`."""
    return report.export(call, what, file_format)


@operation(READERS, gives=JudgeDetails, paged=True)
def list_judges(call: Call) -> Response:
    """Those that were run here, each with its prompt's opening."""
    return call.paged_answer(Judge.objects.filter(rater__study=call.study).select_related("rater").order_by("pk"))


@operation(READERS, PromptQuery, Prompt)
def get_prompt(call: Call) -> dict[str, Any]:
    """What a judge is sent for an item, and what it answered."""
    item = get_object_or_404(call.study.items.regular(), has_text=True, key=call.data["item"])
    judge = get_object_or_404(Judge, rater__study=call.study, pk=call.data["judge"]) if "judge" in call.data else None
    found: dict[str, Any] = comparison(call.study, judge, item)
    return {"prompt": found["prompt"], "answers": [rating for rating, _ in found["answers"]]}
