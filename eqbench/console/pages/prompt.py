"""One item as a person gets it and as a judge does, with what the judge made of it."""

import json

from django.http import HttpResponse

from annotation.pages.forms import form_html, shown_sides
from eqbench.console.models import READERS, Role
from eqbench.console.pages.shortcuts import StudyRequest, for_roles, render_page
from eqbench.console.queries.prompts import judges_of, prompt_and_answers
from eqbench.llm.exchange import cleaned
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.transcripts import markup
from judging.models import Judge

FAILURES_SHOWN = 30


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
