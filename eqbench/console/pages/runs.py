"""Starting and watching generation and judge runs, with the models that the owner has set up."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.http import HttpResponse

from annotation.chat.setup import chat_setup_of, set_up_chat
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.pages.run_forms import ChatForm, GenerateForm, JudgeForm, PairForm, PredictForm, SplitForm
from eqbench.console.summaries.runs import (
    chat_lines,
    estimate_lines,
    outcome,
    scheduled_lines,
    spending,
    started,
    trouble_lines,
)
from eqbench.errors import Refusal
from eqbench.llm.roster import Roster
from eqbench.reports.formats.wording import counted
from eqbench.studies.items.tuning_split import set_aside
from eqbench.studies.models import Study
from judging.models import Judge, Run
from judging.pairing import schedule_pairs
from judging.runs.lifecycle import cancel_run, refreshed

RUNS_SHOWN = 20


@for_roles(Role.ADMIN, changes=True)
def runs(visit: Visit) -> HttpResponse:
    study, context = visit.study, dict[str, Any]()
    if run := next((one for one in study.runs.all() if visit.action == f"cancel {one.pk}"), None):
        cancel(visit, run)
        return visit.again()
    context["split"] = split = visit.form(SplitForm, "split")
    if split.is_valid():
        with submitting(split) as data:
            split_items(visit, data["size"])
            return visit.again()
    context["pairing"] = pairing = visit.form(PairForm, "pair")
    if pairing.is_valid():
        with submitting(pairing) as data:
            pair_models(visit, data["per_model"])
            return visit.again()
    try:
        roster = Roster()
    except Refusal as refusal:
        context["roster_problem"] = str(refusal)
    else:
        if study.rubric.is_first_person and roster.names and _set_up_chat(visit, roster, context):
            return visit.again()
        kinds = (
            {"judge": PredictForm} if study.rubric.has_right_answers else {"generate": GenerateForm, "judge": JudgeForm}
        )
        for kind, form_class in kinds.items() if roster.names else ():
            context[kind] = form = visit.form(form_class, kind, f"estimate {kind}", roster=roster)
            if form.is_valid() and _submit(visit, form, context):
                return visit.again()
    latest = map(refreshed, study.runs.order_by("-pk")[:RUNS_SHOWN])
    context["runs"] = [(run, outcome(run), spending(run), list(trouble_lines(run))) for run in latest]
    context["judges"] = Judge.objects.filter(rater__study=study).select_related("rater").order_by("rater__name")
    return visit.page("runs", context | {"tuning_items": study.items.filter(for_tuning=True).count()})


def stored_chat(study: Study) -> dict[str, Any] | None:
    """As the form's fields."""
    if not (setup := chat_setup_of(study)):
        return None
    return dict(setup.plan) | {"models": [one["name"] for one in setup.plan["models"]], "budget": setup.budget}


def _set_up_chat(visit: Visit, roster: Roster, context: dict[str, Any]) -> bool:
    """Whether it was saved."""
    form = visit.form(ChatForm, "chat", roster=roster, initial=stored_chat(visit.study))
    context |= {"chat": form, "chat_lines": list(chat_lines(visit.study))}
    if form.is_valid():
        with submitting(form):
            save_chat(visit, form)
            return True
    return False


def _submit(visit: Visit, form: GenerateForm | JudgeForm | PredictForm, context: dict[str, Any]) -> bool:
    """Whether a run was started."""
    try:
        estimate, start = form.prepared(visit.study)
        if visit.action.startswith("estimate"):
            context[f"{form.prefix}_estimate"] = list(estimate_lines(estimate(), form.cleaned_data["budget"]))
            return False
        start_run(visit, start)
    except Refusal as refusal:
        form.add_error(None, str(refusal))
    return not form.errors


@transaction.atomic
def start_run(visit: Visit, start: Callable[[], Run | None]) -> Run:
    if not (run := start()):
        raise Refusal("Nothing is missing, so there is nothing to run.")
    visit.did(started(run))
    return run


@transaction.atomic
def cancel(visit: Visit, run: Run) -> None:
    if cancel_run(run):
        visit.did(f"Cancelled run {run.pk}.")


def split_items(visit: Visit, size: int) -> None:
    visit.did(f"Set aside {counted(set_aside(visit.study, size), 'item')} for tuning.")


def pair_models(visit: Visit, per_model: int) -> None:
    visit.did(" ".join(scheduled_lines(schedule_pairs(visit.study, per_model))))


def save_chat(visit: Visit, form: ChatForm) -> None:
    set_up_chat(visit.study, form.plan(), form.cleaned_data["budget"])
    visit.did("Set up the live chat.")
