"""What a judge is sent for an item, and what it answered."""

from typing import Any

from django.db.models import QuerySet

from eqbench.studies.models import Item, Rating, Study
from judging.judges.prompts import Method
from judging.judges.questions import Question, question_for
from judging.models import Judge


def judges_of(study: Study) -> QuerySet[Judge]:
    return Judge.objects.filter(rater__study=study).select_related("rater").order_by("rater__name")


def prompt_and_answers(study: Study, judge: Judge | None, item: Item) -> tuple[Question, Any, list[Rating]]:
    """Returns the question, its prompt and the judge's ratings. Without a judge, the prompt is the standard one."""
    question = question_for(study, Method(judge.guidance, judge.by_checks) if judge else Method(), item.pk)
    ratings = item.ratings.current().filter(rater__judge=judge, call__isnull=False) if judge else Rating.objects.none()
    answers = list(ratings.select_related("call").order_by("repeat", "sides_swapped"))
    # What was really sent, since an upgrade may have changed the prompt.
    return question, answers[0].call.prompt if answers else question.prompt.messages, answers
