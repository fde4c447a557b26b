"""A study's items, as a list and one by one."""

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotation.models import Exercise
from annotation.pages.forms import shown_sides
from eqbench.console.actions.items import (
    STATUS_ACTIONS,
    CorrectionForm,
    KnownAnswersForm,
    correct_item,
    set_known_answers,
)
from eqbench.console.actions.selections import CHANGES, SelectionForm, change_selection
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
from eqbench.console.queries.items import FLAGS, SearchForm, ids_found, sides_of
from eqbench.errors import Refusal
from eqbench.studies.models import Item, Rating
from eqbench.studies.transcripts.shown import shown_text


@for_roles(Role.ADMIN, allow_post=True)
def items(request: StudyRequest) -> HttpResponse:
    if (selection := bind(request, SelectionForm, *CHANGES, stored={})).is_bound and pressed(request):
        if not selection.is_valid():
            raise Refusal("That selection is not valid, so nothing was changed. Choose the items again.")
        change_selection(request.actor, request.study, selection)
        return reload(request)
    form = SearchForm(request.GET)
    form.is_valid()
    found = ids_found(request.study, form.cleaned_data.get("q", ""), form.cleaned_data.get("show", ""))
    # Ids first, or a late page would join every row before it.
    page = paginate(request, found)
    by_id = Item.objects.select_related("transcript", "transcript_b", "exercise").in_bulk(list(page))
    current = Rating.objects.current().whole().filter(item__in=list(page), rater__kind="human")
    current = current.exclude(purpose=Rating.Purpose.RETEST)
    rated, flags = (
        dict(ratings.values_list("item").annotate(Count("pk")))
        for ratings in (current.scored().filter(rater__excluded_for=""), current.filter(state__in=FLAGS))
    )
    rows = [(item, rated.get(item.pk, 0), flags.get(item.pk, 0)) for item in (by_id[pk] for pk in page if pk in by_id)]
    ticked = selection["items"].value() or []
    return render_page(request, "items", {"form": form, "page": page, "rows": rows, "ticked": ticked})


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
