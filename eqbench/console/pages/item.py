"""One item: its text and ratings, and what an admin can do with it."""

from itertools import islice
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from annotation.models import Exercise
from annotation.pages.forms import shown_sides
from annotation.quality.exercises import make_exercise
from annotation.queue.assignments import take_back
from eqbench.console.files.uploads import as_files
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.pages.score_fields import score_fields, score_label, scores_in
from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.items import status
from eqbench.studies.models import Item, Rating
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.rubrics.rubric import Form
from eqbench.studies.transcripts.blinding import shown_text
from eqbench.studies.transcripts.messages import Message, up_to


class ExerciseForm(forms.Form):
    use = forms.ChoiceField(choices=Exercise.Use)

    def __init__(self, *args: Any, asked: Form, exercise: Exercise | None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial = {"use": exercise.use, "explanation": exercise.explanation} if exercise else {}
        self.fields |= score_fields(asked, exercise.answers if exercise else {})
        self.fields["explanation"] = forms.CharField(
            required=False, widget=forms.Textarea({"rows": 3}), help_text="Shown after a practice item."
        )


class MendedForm(forms.Form):
    file = forms.FileField(label="A file with the one mended transcript")


@for_roles(Role.ADMIN, changes=True)
def item(visit: Visit, number: int) -> HttpResponse:
    study = visit.study
    item = get_object_or_404(study.items.select_related("transcript__text"), pk=number)
    asked = study.rubric.form("", item.dimension_keys).with_options(shown_text(study, item.pk).options)
    exercise = Exercise.objects.filter(item=item).first()
    exercise_form = visit.form(ExerciseForm, "exercise", asked=asked, exercise=exercise)
    mended_form = visit.form(MendedForm, "mend")
    if exercise_form.is_valid():
        with submitting(exercise_form) as data:
            set_answers(visit, item, data["use"], scores_in(data), data["explanation"])
            return visit.again()
    elif mended_form.is_valid():
        with submitting(mended_form) as data:
            return visit.go("item", mend(visit, item, data["file"]).pk)
    elif visit.action in ("withdraw", "restore", "replace"):
        return visit.go("item", change_standing(visit, item, visit.action).pk)
    ratings = item.ratings.current().select_related("rater").order_by("rater__kind", "pk")
    context = {
        "item": item,
        "sides": shown_sides(sides_of(item), asked),
        "dimensions": asked.dimensions,
        "ratings": [
            (one, [score_label(one.scores.get(each.key, ""), asked) for each in asked.dimensions])
            for one in ratings
            if one.scores
        ],
        "notes": [one for one in ratings if one.comment or one.state != Rating.State.SCORED],
        "exercise": exercise,
        "exercise_form": exercise_form,
        "mended_form": mended_form,
    }
    return visit.page("item", context, tab="items")


def sides_of(item: Item) -> list[list[Message]]:
    return [up_to(one.text.messages, item.turn) for one in (item.transcript, item.transcript_b) if one and one.text]


@transaction.atomic
def set_answers(visit: Visit, item: Item, use: Exercise.Use, answers: dict[str, Any], explanation: str) -> None:
    is_new = not Exercise.objects.filter(item=item).exists()
    make_exercise(item, use, answers, explanation)
    if is_new:
        take_back([item.pk])
    visit.did(f"Made {item.key} a {use} item.")


@transaction.atomic
def mend(visit: Visit, item: Item, file: UploadedFile) -> Item:
    with as_files([file]) as [path]:
        records = list(islice(readers.read(path), 2))
        if len(records) != 1 or not isinstance(records[0], ItemRecord) or not records[0].messages:
            raise Refusal("The file must hold one transcript and nothing else.")
        return _replaced(visit, item, status.replace_by_text(item, records[0]))


@transaction.atomic
def change_standing(visit: Visit, item: Item, action: str) -> Item:
    """Gives the item, or the one that replaces it."""
    if action == "replace":
        return _replaced(visit, item, status.replace_at_random(item))
    if action == "withdraw":
        status.set_item_status(visit.study, [item.pk], Item.Status.WITHDRAWN)
        take_back([item.pk])
        visit.did(f"Withdrew {item.key}.")
    else:
        is_exercise = Exercise.objects.filter(item=item).exists()
        status.set_item_status(visit.study, [item.pk], Item.Status.EXERCISE if is_exercise else Item.Status.REGULAR)
        visit.did(f"Restored {item.key}.")
    return item


def _replaced(visit: Visit, old: Item, new: Item) -> Item:
    take_back([old.pk])
    visit.did(f"Withdrew {old.key}, and put {new.key} in its place.")
    return new
