"""Starting and watching runs, and comparing a judge's prompt with the rater's form."""

import json
from typing import Any

from django.http import HttpResponse

from annotation.chat.setup import chat_setup_of
from annotation.pages.forms import form_html, shown_sides
from eqbench.console.actions import runs as actions
from eqbench.console.actions.chat import ChatForm, set_up_chat
from eqbench.console.actions.sampling import PairingForm, SplitForm, schedule_pairs, split_items
from eqbench.console.models import READERS, Role
from eqbench.console.pages.base import StudyRequest, bind, for_roles, pressed, refusals_on, reload, render_page, submit
from eqbench.console.queries.prompts import judges_of, prompt_and_answers
from eqbench.console.summaries.runs import chat_lines, estimate_lines, outcome, spending, trouble_lines
from eqbench.errors import Refusal
from eqbench.llm.messages import cleaned
from eqbench.llm.registry import ModelRegistry
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.transcripts import markup
from judging.models import Judge
from judging.runs.lifecycle import refreshed

RUNS_SHOWN = 20
FAILURES_SHOWN = 30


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
        registry = ModelRegistry()
    except Refusal as refusal:
        context["models_problem"] = str(refusal)
    else:
        if _submit_model_forms(request, registry, context):
            return reload(request)
    latest = map(refreshed, study.runs.order_by("-pk")[:RUNS_SHOWN])
    context["runs"] = [(run, outcome(run), spending(run), list(trouble_lines(run))) for run in latest]
    context["judges"] = judges_of(study)
    return render_page(request, "runs", context | {"tuning_items": study.items.filter(for_tuning=True).count()})


def _submit_model_forms(request: StudyRequest, registry: ModelRegistry, context: dict[str, Any]) -> bool:
    """Adds the forms that need models to the context, and returns whether one of them changed anything."""
    study = request.study
    if study.design.has_participants and (registry.names or chat_setup_of(study)):
        context["chat"] = bind(request, ChatForm, "chat", registry=registry, study=study)
        context["chat_lines"] = list(chat_lines(study))
        if submit(request, context["chat"], set_up_chat, study):
            return True
    classes: list[Any] = [actions.GenerateForm, actions.JudgeForm] if study.design.has_judges else [actions.PredictForm]
    for form_class in classes if registry.names else ():
        kind = form_class.prefix
        context[kind] = form = bind(request, form_class, kind, f"estimate {kind}", registry=registry)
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


@for_roles(*READERS)
def prompt(request: StudyRequest) -> HttpResponse:
    study = request.study
    judges = judges_of(study)
    judge = next((judge for judge in judges if str(judge.pk) == request.GET.get("judge")), None)
    key, items = (
        cleaned(request.GET.get("item", "").strip()),
        study.items.regular().filter(has_text=True).order_by("key"),
    )
    context: dict[str, object] = {"judges": judges, "judge": judge, "key": key}
    if item := (items.filter(key=key) if key else items).first():
        context |= _comparison(study, judge, item) | {"next_item": items.filter(key__gt=item.key).first()}
    if judge:
        failed = Rating.objects.current().filter(rater=judge.rater, state=Rating.State.FAILED)
        context |= {"failure_count": failed.count(), "failures": failed.select_related("item")[:FAILURES_SHOWN]}
    return render_page(
        request,
        "prompt",
        context,
        tab="runs" if request.role == Role.ADMIN else "",
        status=404 if key and not item else 200,
    )


def _comparison(study: Study, judge: Judge | None, item: Item) -> dict[str, object]:
    question, messages, ratings = prompt_and_answers(study, judge, item)
    form = question.form

    def explained(rating: Rating) -> list[tuple[object, ...]]:
        scored = (dimension for dimension in form.dimensions if dimension.key in rating.scores)
        return [(asked, rating.scores[asked.key], rating.explanations.get(asked.key)) for asked in scored]

    return {
        "item": item,
        "text": question.text,
        "instructions": markup.render(form.wording.instructions),
        "sides": shown_sides(question.text.sides(), form),
        "form": form_html(form),
        "prompt": messages,
        "schema": json.dumps(question.prompt.schema, indent=1, ensure_ascii=False),
        "answers": [(rating, explained(rating)) for rating in ratings],
    }
