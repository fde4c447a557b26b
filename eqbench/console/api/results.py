"""Reports, leaderboards, plans, prompts, profiles and exports. People appear under pseudonyms."""

from typing import Any, cast

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from pydantic import RootModel, create_model
from rest_framework import serializers
from rest_framework.response import Response

from eqbench.console.api.base import ADMINS, Call, operation
from eqbench.console.api.shapes import shape_of
from eqbench.console.models import READERS
from eqbench.console.monitoring import MONITOR, Monitor
from eqbench.console.pages import report
from eqbench.console.pages.leaderboard import PlanForm, leaderboard_file
from eqbench.console.pages.profiles import profile_file, profiles_from
from eqbench.console.pages.prompt import comparison
from eqbench.console.planner import available_plan
from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.reports.cache import Available
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.leaderboard.study import LEADERBOARD, Leaderboard
from eqbench.reports.planner.sample_size import Plan
from eqbench.reports.profile.composite import Profiles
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


class _Schema(RootModel[Any], defer_build=True):
    """drf-spectacular reads a dataclass only inside a model."""


def _computed(result_type: Any) -> type[Shape]:
    """Builds the serializer of an `Available` result, whose schema comes from the result's own type."""
    name = result_type.__name__
    schema = create_model(f"{name}Result", __base__=_Schema, root=result_type)

    @extend_schema_field(cast(Any, schema))
    class ResultField(serializers.DictField):
        def to_representation(self, value: Any) -> Any:
            return value.to_dict()

    fields = {
        "result": ResultField(source="report", allow_null=True, help_text="While pending, an older one or null."),
        "pending": serializers.BooleanField(help_text="A large study's is computed in the background. Ask again."),
        "failure": serializers.CharField(allow_null=True),
    }
    return type(f"Computed{name}", (Shape,), fields)


def _for_tuning(call: Call) -> bool:
    if call.data["tuning"] and not call.study.items.regular().filter(for_tuning=True).exists():
        raise Refusal("No item is set aside for tuning.")
    return bool(call.data["tuning"])


def _require_judges(call: Call) -> None:
    if call.study.rubric.has_right_answers:
        raise Refusal("This study has no judges. Its report ranks the models.")


@operation(READERS, Which, _computed(Report))
def get_report(call: Call) -> Available[Report]:
    """Returns the report, as `eqbench report --json` gives it."""
    return (available_tuning_report if _for_tuning(call) else available_report)(call.study)


@operation(READERS, Which, None)
def download_report(call: Call, file_format: str) -> HttpResponseBase:
    """Downloads it as `html`, `md`, `tex` or `json`. It answers 202 while a large study's first is being computed."""
    return report.report(call, file_format, for_tuning=_for_tuning(call))


@operation(READERS, gives=_computed(Leaderboard))
def get_leaderboard(call: Call) -> Available[Leaderboard]:
    """Returns the leaderboard, as `eqbench leaderboard --json` gives it."""
    _require_judges(call)
    return LEADERBOARD.available(call.study)


@operation(READERS, gives=None)
def download_leaderboard(call: Call, file_format: str) -> HttpResponseBase:
    """Downloads it as `html` or `json`."""
    _require_judges(call)
    return leaderboard_file(call, file_format)


@operation(ADMINS, gives=_computed(Monitor))
def get_monitor(call: Call) -> Available[Monitor]:
    """Returns agreement so far, each rater's figures and the disputes. No judge has a part in it."""
    return MONITOR.available(call.study)


@operation(READERS, shape_of("PlanTerms", PlanForm().fields), _computed(Plan))
def get_plan(call: Call) -> Available[Plan]:
    """Works out how many items, raters and hours a study like this one needs."""
    return available_plan(call.study, call.valid(PlanForm).given)


@operation(gives=_computed(Profiles))
def get_profiles(call: Call) -> Available[Profiles]:
    """Returns each model's profile, from the studies that the token may read."""
    return Available(profiles_from(call.user, call.studies))


@operation(takes=WhichModel, gives=None)
def download_profiles(call: Call, file_format: str) -> HttpResponseBase:
    """Downloads it as `html` or `json`."""
    return profile_file(profiles_from(call.user, call.studies), call.data["model"], file_format)


@operation(READERS, GoldMethod, None)
def export(call: Call, what: str, file_format: str) -> HttpResponseBase:
    """Streams `gold`, `ratings`, `left-out`, `transcripts`, `pairs`, `skips` or `calls`, as `csv` or `jsonl`."""
    return report.export(call, what, file_format)


@operation(READERS, gives=JudgeDetails, paged=True)
def list_judges(call: Call) -> Response:
    """Lists the judges that were run here, each with its prompt's opening."""
    return call.paged_answer(Judge.objects.filter(rater__study=call.study).select_related("rater").order_by("pk"))


@operation(READERS, PromptQuery, Prompt)
def get_prompt(call: Call) -> dict[str, Any]:
    """Returns what a judge is sent for an item, and what it answered."""
    item = get_object_or_404(call.study.items.regular(), has_text=True, key=call.data["item"])
    judge = get_object_or_404(Judge, rater__study=call.study, pk=call.data["judge"]) if "judge" in call.data else None
    found: dict[str, Any] = comparison(call.study, judge, item)
    return {"prompt": found["prompt"], "answers": [rating for rating, _ in found["answers"]]}
