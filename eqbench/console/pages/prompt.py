"""One item as a person gets it and as a judge does, with what the judge made of it."""

import json

from django.http import HttpResponse

from annotation.pages.forms import form_html, shown_sides
from eqbench.console.models import READERS, Role
from eqbench.console.pages.shortcuts import StudyRequest, for_roles, render_page
from eqbench.llm.exchange import cleaned
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.transcripts import markup
from judging.judges.prompts import Method
from judging.judges.questions import question_for
from judging.models import Judge

FAILURES_SHOWN = 30


@for_roles(*READERS)
def prompt(request: StudyRequest) -> HttpResponse:
    study = request.study
    judges = Judge.objects.filter(rater__study=study).select_related("rater").order_by("rater__name")
    judge = next((judge for judge in judges if str(judge.pk) == request.GET.get("judge")), None)
    key, items = (
        cleaned(request.GET.get("item", "").strip()),
        study.items.regular().filter(has_text=True).order_by("key"),
    )
    context: dict[str, object] = {"judges": judges, "judge": judge, "key": key}
    if item := (items.filter(key=key) if key else items).first():
        context |= comparison(study, judge, item) | {"next_item": items.filter(key__gt=item.key).first()}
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


def comparison(study: Study, judge: Judge | None, item: Item) -> dict[str, object]:
    question = question_for(study, Method(judge.guidance, judge.by_checks) if judge else Method(), item.pk)
    form = question.form
    ratings = item.ratings.current().filter(rater__judge=judge, call__isnull=False) if judge else Rating.objects.none()
    answers = [
        (
            rating,
            [
                (dimension, rating.scores[dimension.key], rating.explanations.get(dimension.key))
                for dimension in form.dimensions
                if dimension.key in rating.scores
            ],
        )
        for rating in ratings.select_related("call").order_by("repeat", "sides_swapped")
    ]
    return {
        "item": item,
        "text": question.text,
        "instructions": markup.render(form.wording.instructions),
        "sides": shown_sides(question.text.sides(), form),
        "form": form_html(form),
        # What was really sent, since an upgrade may have changed the wording.
        "prompt": answers[0][0].call.prompt if answers else question.prompt.messages,
        "schema": json.dumps(question.prompt.schema, indent=1, ensure_ascii=False),
        "answers": answers,
    }
