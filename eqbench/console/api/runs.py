"""Generation, judging and prediction, with the models that the owner has set up."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.response import Response

from annotation.chat.setup import chat_setup_of, stages_in
from eqbench.console.api.base import ADMINS, Call, operation
from eqbench.console.api.shapes import Done, shape_of
from eqbench.console.pages import runs
from eqbench.console.pages.run_forms import BUDGET, ChatForm, GenerateForm, JudgeForm, PairForm, PredictForm, SplitForm
from eqbench.console.summaries.runs import estimate_lines, trouble_lines
from eqbench.errors import Refusal
from eqbench.llm.roster import Roster
from eqbench.web.api import Shape
from judging.models import Run
from judging.runs.lifecycle import refreshed


class RunDetails(Shape):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(Run.Kind.values)
    models = serializers.ListField(child=serializers.CharField(), source="names")
    state = serializers.ChoiceField(Run.State.values)
    message = serializers.CharField(help_text="Why it stopped, if it did.")
    total = serializers.IntegerField()
    done = serializers.IntegerField()
    failed = serializers.IntegerField()
    tokens_in = serializers.IntegerField()
    tokens_out = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    troubles = serializers.SerializerMethodField()

    def get_troubles(self, run: Run) -> list[str]:
        return list(trouble_lines(run))


class Estimate(Shape):
    model = serializers.CharField(source="model.name")
    calls = serializers.IntegerField()
    tokens_in = serializers.IntegerField()
    tokens_out = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="Null for a model without a price.")


class Started(Done):
    run = RunDetails(allow_null=True, help_text="Null in a dry run.")
    estimates = Estimate(many=True, allow_null=True, help_text="Only in a dry run.")


_CHAT_FIELDS = {**ChatForm.base_fields, "budget": BUDGET}
ChatState = shape_of(
    "Chat",
    _CHAT_FIELDS,
    spent=serializers.FloatField(),
    is_spent=serializers.BooleanField(help_text="No more calls fit in the budget."),
    trouble=serializers.CharField(help_text="Why the latest call failed, if it did."),
    stages=serializers.DictField(child=serializers.IntegerField(), help_text="How many conversations are in each."),
)


class ModelNames(Shape):
    models = serializers.ListField(child=serializers.CharField())


def _run_shape(name: str, form: Any) -> type[Shape]:
    dry_run = serializers.BooleanField(default=False, help_text="Only say what it would take.")
    return shape_of(name, {**form.base_fields, "budget": BUDGET}, dry_run=dry_run)


def _start(call: Call, form_class: Any) -> dict[str, Any]:
    if call.study.rubric.has_right_answers != (form_class is PredictForm):
        raise Refusal("A test or a first-person study takes predict. Any other takes generate and judge.")
    form = call.valid(form_class, roster=Roster())
    estimate, start = form.prepared(call.study)
    if call.data["dry_run"]:
        call.news.extend(estimate_lines(estimates := estimate(), form.cleaned_data["budget"]))
        return {"estimates": estimates}
    return {"run": runs.start_run(call, start)}


@operation(ADMINS, gives=ModelNames)
def list_models(call: Call) -> dict[str, Any]:
    """The names that a run can use."""
    return {"models": Roster().names}


@operation(ADMINS, _run_shape("Generate", GenerateForm), Started, atomic=False)
def generate(call: Call) -> dict[str, Any]:
    """Has models hold conversations with simulated people."""
    return _start(call, GenerateForm)


@operation(ADMINS, _run_shape("Judge", JudgeForm), Started, atomic=False)
def judge(call: Call) -> dict[str, Any]:
    """Has models score whatever they have not yet."""
    return _start(call, JudgeForm)


@operation(ADMINS, _run_shape("Predict", PredictForm), Started, atomic=False)
def predict(call: Call) -> dict[str, Any]:
    """Has models take a test, or predict participants' answers."""
    return _start(call, PredictForm)


@operation(ADMINS, gives=RunDetails, paged=True)
def list_runs(call: Call) -> Response:
    """The newest first."""
    return call.paged_answer(call.study.runs.order_by("-pk"), lambda page: list(map(refreshed, page)))


@operation(ADMINS, gives=RunDetails)
def get_run(call: Call, number: int) -> Run:
    """Ask until its state is no longer active."""
    return refreshed(get_object_or_404(call.study.runs, pk=number))


@operation(ADMINS)
def cancel_run(call: Call, number: int) -> None:
    """What it has done is kept."""
    runs.cancel(call, get_object_or_404(call.study.runs, pk=number))


@operation(ADMINS, shape_of("Pairing", PairForm.base_fields))
def schedule_pairs(call: Call) -> None:
    """Schedules comparisons between models, in a pair study."""
    runs.pair_models(call, call.data["per_model"])


@operation(ADMINS, shape_of("Split", SplitForm.base_fields))
def split(call: Call) -> None:
    """Sets items aside for tuning a judge's prompt."""
    runs.split_items(call, call.data["size"])


@operation(ADMINS, gives=ChatState)
def get_chat(call: Call) -> dict[str, Any]:
    """The live chat of a first-person study, and how it is going."""
    if not (stored := runs.stored_chat(call.study)):
        raise NotFound("No live chat is set up.")
    return vars(chat_setup_of(call.study)) | stored | {"stages": stages_in(call.study)}


@operation(ADMINS, shape_of("ChatChange", _CHAT_FIELDS, partial=True))
def change_chat(call: Call) -> None:
    """Sets it up, which needs `models`. After that, what is left out stays as it is."""
    runs.save_chat(call, call.valid(ChatForm, roster=Roster(), initial=runs.stored_chat(call.study)))
