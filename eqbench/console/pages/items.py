"""A study's items, and uploading files with a preview of what they would add."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotation.models import Exercise
from annotation.pages.forms import shown_messages, shown_sides
from eqbench.console.actions.forms import validated
from eqbench.console.actions.items import (
    STATUS_ACTIONS,
    CorrectionForm,
    KnownAnswersForm,
    correct_item,
    set_known_answers,
)
from eqbench.console.actions.loading import FilesForm, load_files
from eqbench.console.files.uploads import open_batch, save_batch
from eqbench.console.models import Role
from eqbench.console.pages.base import (
    StudyRequest,
    bind,
    for_roles,
    paginate,
    pressed,
    refusals_on,
    reload,
    render_page,
    submit,
)
from eqbench.console.pages.score_fields import ScoreFields, score_label
from eqbench.console.queries.items import FILTERS, FLAGS, search_items, sides_of
from eqbench.console.summaries.loads import describe_changes
from eqbench.studies import readers
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.transcripts.blinding import blind
from eqbench.studies.transcripts.messages import HIDDEN_ROLES
from eqbench.studies.transcripts.shown import shown_text

ITEMS_SHOWN, RECORDS_SEARCHED = 3, 1000


class SearchForm(forms.Form):
    q = forms.CharField(
        required=False,
        label="Search",
        widget=forms.SearchInput({"placeholder": "Id, model, scenario, language or text"}),
    )
    show = forms.ChoiceField(required=False, choices={name: label for name, (label, _) in FILTERS.items()})


@for_roles(Role.ADMIN)
def items(request: StudyRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    form.is_valid()
    found = search_items(request.study, form.cleaned_data.get("q", ""), form.cleaned_data.get("show", ""))
    # Ids first, or a late page would join every row before it.
    page = paginate(request, found.order_by("key").values_list("pk", flat=True))
    shown = (
        Item.objects.filter(pk__in=list(page)).select_related("transcript", "transcript_b", "exercise").order_by("key")
    )
    current = Rating.objects.current().filter(item__in=list(page), rater__kind="human")
    rated, flags = (
        dict(ratings.values_list("item").annotate(Count("pk")))
        for ratings in (current.scored().filter(rater__excluded_for=""), current.filter(state__in=FLAGS))
    )
    rows = [(item, rated.get(item.pk, 0), flags.get(item.pk, 0)) for item in shown]
    return render_page(request, "items", {"form": form, "page": page, "rows": rows})


class ExerciseForm(ScoreFields, KnownAnswersForm):
    scores_field, scores_required = "answers", False


@for_roles(Role.ADMIN, allow_post=True)
def item(request: StudyRequest, number: int) -> HttpResponse:
    study = request.study
    item = get_object_or_404(study.items.select_related("transcript__text"), pk=number)
    asked = study.rubric.form("", item.dimension_keys).with_options(shown_text(study, item.pk).options)
    exercise = Exercise.objects.filter(item=item).first()
    exercise_form = bind(request, ExerciseForm, "exercise", asked=asked, initial=exercise and vars(exercise))
    if submit(request, exercise_form, set_known_answers, item):
        return reload(request)
    if (correction := bind(request, CorrectionForm, "correct")).is_valid():
        with refusals_on(correction):
            return redirect("item", study.name, correct_item(request.actor, item, correction).pk)
    if action := STATUS_ACTIONS.get(pressed(request)):
        return redirect("item", study.name, action(request.actor, item).pk)
    ratings = item.ratings.current().select_related("rater").order_by("rater__kind", "pk")
    context = {
        "item": item,
        "sides": shown_sides(sides_of(item), asked),
        "dimensions": asked.dimensions,
        "ratings": [
            (rating, [score_label(rating.scores.get(dimension.key, ""), asked) for dimension in asked.dimensions])
            for rating in ratings
            if rating.scores
        ],
        "notes": [rating for rating in ratings if rating.comment or rating.state != Rating.State.SCORED],
        "exercise": exercise,
        "exercise_form": exercise_form,
        "correction": correction,
    }
    return render_page(request, "item", context, tab="items")


@for_roles(Role.ADMIN, allow_post=True)
def upload(request: StudyRequest) -> HttpResponse:
    study, owner, fields = request.study, str(request.study.pk), request.POST.dict()
    if pressed(request) == "load":
        with open_batch(fields.get("batch", ""), owner) as paths:
            load_files(request.actor, study, validated(FilesForm, {**fields, "files": paths}))
        return redirect("items", study.name)
    if (form := bind(request, FilesForm, "preview")).is_valid():
        batch = save_batch(form.cleaned_data["files"], owner)
        with refusals_on(form), open_batch(batch, owner, keep=True) as paths:
            # The page itself says what would be added.
            actor = replace(request.actor, notify=lambda news: None)
            loaded = load_files(actor, study, validated(FilesForm, {**fields, "files": paths}), dry_run=True)
            context = form.cleaned_data | {
                "batch": batch,
                "names": [path.name for path in paths],
                "changes": describe_changes(loaded),
                "samples": _samples(study, paths),
            }
            return render_page(request, "upload_preview", context, tab="items")
    return render_page(request, "upload", {"form": form}, tab="items")


def _samples(study: Study, paths: list[Path]) -> list[Any]:
    """Returns the first few transcripts, each with its messages as a rater would see them."""
    records = (record for path in paths for record in islice(readers.read(path), RECORDS_SEARCHED))
    samples = []
    for item in islice((item for item in records if isinstance(item, ItemRecord) and item.messages), ITEMS_SHOWN):
        shown = [message for message in item.messages if study.show_hidden or message["role"] not in HIDDEN_ROLES]
        samples.append((item, [shown_messages(blind(shown, item.model), study.rubric.form(item.language))]))
    return samples
