"""Starting and watching runs, with the models that the owner has set up."""

from typing import Any

from django.http import HttpResponse

from annotation.chat.setup import chat_setup_of
from eqbench.console.actions import runs as actions
from eqbench.console.actions.chat import ChatForm, set_up_chat
from eqbench.console.actions.sampling import PairingForm, SplitForm, schedule_pairs, split_items
from eqbench.console.models import Role
from eqbench.console.pages.shortcuts import (
    StudyRequest,
    bind,
    for_roles,
    pressed,
    refusals_on,
    reload,
    render_page,
    submit,
)
from eqbench.console.queries.prompts import judges_of
from eqbench.console.summaries.runs import chat_lines, estimate_lines, outcome, spending, trouble_lines
from eqbench.errors import Refusal
from eqbench.llm.roster import Roster
from judging.runs.lifecycle import refreshed

RUNS_SHOWN = 20


@for_roles(Role.ADMIN, allow_post=True)
def runs(request: StudyRequest) -> HttpResponse:
    study = request.study
    if run := next((run for run in study.runs.all() if pressed(request) == f"cancel {run.pk}"), None):
        actions.cancel_run(request.actor, run)
        return reload(request)
    split, pairing = bind(request, SplitForm, "split"), bind(request, PairingForm, "pair")
    if submit(request, split, split_items, study) or submit(request, pairing, schedule_pairs, study):
        return reload(request)
    context: dict[str, Any] = {"split": split, "pairing": pairing}
    try:
        roster = Roster()
    except Refusal as refusal:
        context["roster_problem"] = str(refusal)
    else:
        if _submit_model_forms(request, roster, context):
            return reload(request)
    latest = map(refreshed, study.runs.order_by("-pk")[:RUNS_SHOWN])
    context["runs"] = [(run, outcome(run), spending(run), list(trouble_lines(run))) for run in latest]
    context["judges"] = judges_of(study)
    return render_page(request, "runs", context | {"tuning_items": study.items.filter(for_tuning=True).count()})


def _submit_model_forms(request: StudyRequest, roster: Roster, context: dict[str, Any]) -> bool:
    """Adds the forms that need models to the context, and returns whether one of them changed anything."""
    study = request.study
    if study.rubric.is_first_person and (roster.names or chat_setup_of(study)):
        context["chat"] = bind(request, ChatForm, "chat", roster=roster, study=study)
        context["chat_lines"] = list(chat_lines(study))
        if submit(request, context["chat"], set_up_chat, study):
            return True
    classes: list[Any] = (
        [actions.PredictForm] if study.rubric.has_right_answers else [actions.GenerateForm, actions.JudgeForm]
    )
    for form_class in classes if roster.names else ():
        kind = form_class.prefix
        context[kind] = form = bind(request, form_class, kind, f"estimate {kind}", roster=roster)
        if form.is_valid():
            with refusals_on(form):
                planned = form.plan_run(request.actor, study)
                if pressed(request) != kind:
                    context[f"{kind}_estimate"] = list(
                        estimate_lines(actions.estimate_run(request.actor, planned), planned.budget)
                    )
                elif actions.start_run(request.actor, planned):
                    return True
                else:
                    raise Refusal(actions.NOTHING_TO_RUN)
    return False
