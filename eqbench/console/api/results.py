"""Reports, leaderboards, plans, prompts, profiles and exports. People appear under pseudonyms."""

from typing import Any, cast

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel, RootModel, create_model
from rest_framework import serializers

from eqbench.console import downloads
from eqbench.console.api.operations import ADMINS, ApiRequest, Operation, paginate
from eqbench.console.models import READERS
from eqbench.console.queries.monitoring import MONITOR, Monitor
from eqbench.console.queries.planner import PlanTermsForm, available_plan
from eqbench.console.queries.profiles import profiles_from
from eqbench.console.queries.prompts import judges_of, prompt_and_answers
from eqbench.console.queries.results import available_leaderboard, available_report, is_split
from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.reports.cache import Available
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.planner.sample_size import Plan
from eqbench.reports.profile.composite import Profiles
from eqbench.reports.results.study import Tries
from eqbench.reports.tuning import tries_of
from eqbench.web.api import StrictSerializer


class ReferenceQuery(StrictSerializer):
    reference = serializers.CharField(default="", help_text="A group of raters, in place of the plan's reference.")


class ReportQuery(ReferenceQuery):
    tuning = serializers.BooleanField(default=False, help_text="On the items set aside for tuning.")


class ProfileQuery(StrictSerializer):
    model = serializers.CharField(default="", help_text="Without one, all of them.")


class ExportQuery(StrictSerializer):
    method = serializers.ChoiceField(METHODS, default=METHODS[0], help_text="For gold labels.")


class JudgeDetails(StrictSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField(source="rater.name")
    guidance = serializers.CharField()
    by_checks = serializers.BooleanField()
    examples = serializers.ListField(child=serializers.DictField(), help_text="The worked examples in its prompt.")
    prompt_hash = serializers.CharField()


class PromptQuery(StrictSerializer):
    item = serializers.CharField(help_text="Its key.")
    judge = serializers.IntegerField(required=False, help_text="Its id. Without one, the standard prompt.")


class Answer(StrictSerializer):
    state = serializers.CharField()
    scores = serializers.DictField()
    explanations = serializers.DictField()
    probabilities = serializers.DictField(help_text="By dimension and answer, where the judge gave them.")
    raw_reply = serializers.CharField(source="call.raw_reply")


class Prompt(StrictSerializer):
    prompt = serializers.ListField(child=serializers.DictField())
    answers = Answer(many=True)


class Computed(StrictSerializer):
    result = serializers.DictField(allow_null=True, help_text="While pending, an older one or null.")
    pending = serializers.BooleanField(help_text="A large study's is computed in the background. Ask again.")
    failure = serializers.CharField(allow_null=True)


class _ExtendsComputed(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    """Shows each typed result as a subtype of the released component `Computed`."""

    target_class, match_subclasses = Computed, True

    def map_serializer(self, auto_schema: Any, direction: Any) -> Any:
        own = auto_schema._map_serializer(self.target, direction, bypass_extensions=True)
        return (
            own
            if type(self.target) is Computed
            else {"allOf": [auto_schema.resolve_serializer(Computed, direction).ref, own]}
        )


class _Schema(RootModel[Any], defer_build=True):
    """drf-spectacular reads a dataclass only inside a model."""


def computed(result_type: Any) -> type[StrictSerializer]:
    """Builds the serializer of an `Available` result, whose schema comes from the result's own type."""
    name = result_type.__name__
    schema = create_model(f"{name}Result", __base__=_Schema, root=result_type)

    @extend_schema_field(cast(Any, schema))
    class ResultField(serializers.DictField):
        def to_representation(self, value: Any) -> Any:
            return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.to_dict()

    return type(f"Computed{name}", (Computed,), {"result": ResultField(allow_null=True)})


def _for_tuning(request: ApiRequest) -> bool:
    if request.params["tuning"] and not is_split(request.study):
        raise Refusal("No item is set aside for tuning.")
    return bool(request.params["tuning"])


def _require_judges(request: ApiRequest) -> None:
    if not request.study.design.has_judges:
        raise Refusal("This study has no judges. Its report ranks the models.")


@Operation("GET report/", READERS, ReportQuery, computed(Report))
def get_report(request: ApiRequest) -> Available[Report]:
    """Returns the report, as `eqbench report --json` gives it."""
    return available_report(request.study, for_tuning=_for_tuning(request), reference=request.params["reference"])


@Operation("GET report.<slug:file_format>", READERS, ReportQuery, None)
def download_report(request: ApiRequest, file_format: str) -> HttpResponseBase:
    """Downloads the report as `html`, `md`, `tex` or `json`, or answers 202 while the first is being computed."""
    for_tuning, reference = _for_tuning(request), request.params["reference"]
    return downloads.report(request.study, file_format, for_tuning=for_tuning, reference=reference)


@Operation("GET leaderboard/", READERS, ReferenceQuery, computed(Leaderboard))
def get_leaderboard(request: ApiRequest) -> Available[Leaderboard]:
    """Returns the leaderboard, as `eqbench leaderboard --json` gives it."""
    _require_judges(request)
    return available_leaderboard(request.study, request.params["reference"])


@Operation("GET leaderboard.<slug:file_format>", READERS, ReferenceQuery, None)
def download_leaderboard(request: ApiRequest, file_format: str) -> HttpResponseBase:
    """Downloads it as `html`, `tex` or `json`."""
    _require_judges(request)
    return downloads.leaderboard(request.study, file_format, request.params["reference"])


@Operation("GET paper.zip", READERS, ReportQuery, None)
def download_paper(request: ApiRequest) -> HttpResponseBase:
    """Downloads the folder for a paper: tidy CSV, plots, LaTeX and methods. It answers 202 while they are computed."""
    return downloads.paper(request.study, for_tuning=_for_tuning(request), reference=request.params["reference"])


@Operation("GET monitor/", ADMINS, gives=computed(Monitor))
def get_monitor(request: ApiRequest) -> Available[Monitor]:
    """Returns agreement so far, each rater's figures and the disputes. No judge has a part in it."""
    return MONITOR.available(request.study)


@Operation("GET plan/", READERS, PlanTermsForm, computed(Plan))
def get_plan(request: ApiRequest, form: PlanTermsForm) -> Available[Plan]:
    """Works out how many items, raters and hours a study like this one needs."""
    return available_plan(request.study, form.cleaned_data)


@Operation("GET profiles/", gives=computed(Profiles))
def get_profiles(request: ApiRequest) -> Available[Profiles]:
    """Returns each model's profile, from the studies that the token may read."""
    return Available(profiles_from(request.user, request.studies))


@Operation("GET profiles.<slug:file_format>", takes=ProfileQuery, gives=None)
def download_profiles(request: ApiRequest, file_format: str) -> HttpResponseBase:
    """Downloads it as `html` or `json`."""
    return downloads.profile(profiles_from(request.user, request.studies), request.params["model"], file_format)


@Operation("GET export/<slug:what>.<slug:file_format>", READERS, ExportQuery, None)
def export(request: ApiRequest, what: str, file_format: str) -> HttpResponseBase:
    """Streams `gold`, `ratings`, `left-out`, `transcripts`, `pairs`, `skips` or `calls`, as `csv` or `jsonl`."""
    return downloads.export(request.study, what, file_format, request.params["method"])


@Operation("GET judges/", READERS, gives=JudgeDetails, paged=True)
def list_judges(request: ApiRequest) -> dict[str, Any]:
    """Lists the judges that were run here, each with its prompt's opening."""
    return paginate(request, judges_of(request.study).order_by("pk"))


@Operation("GET tries/", READERS, gives=computed(Tries))
def get_tries(request: ApiRequest) -> Available[Tries]:
    """Returns each prompt that tuning has tried, with its gain, and the variant that a winner became."""
    return Available(Tries(tries_of(request.study)))


@Operation("GET prompt/", READERS, PromptQuery, Prompt)
def get_prompt(request: ApiRequest) -> dict[str, Any]:
    """Returns what a judge is sent for an item, and what it answered."""
    item = get_object_or_404(request.study.items.regular(), has_text=True, key=request.params["item"])
    judge = (
        get_object_or_404(judges_of(request.study), pk=request.params["judge"]) if "judge" in request.params else None
    )
    _, prompt, answers = prompt_and_answers(request.study, judge, item)
    return {"prompt": prompt, "answers": answers}
