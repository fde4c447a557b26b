"""Searching and filtering a study's items."""

from typing import NamedTuple

from django import forms
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse

from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles
from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.transcripts.search import Mentions

FLAGS = (Rating.State.BROKEN, Rating.State.DISTRESSING)
_REGULAR = Q(status=Item.Status.REGULAR)


class Filter(NamedTuple):
    label: str
    condition: Q


FILTERS = {
    "": Filter("All", Q()),
    "flagged": Filter("Flagged by raters", ~Q(status=Item.Status.WITHDRAWN)),
    "unfinished": Filter("Still wanting ratings", _REGULAR & Q(missing__gt=0)),
    "finished": Filter("Fully rated", _REGULAR & Q(missing=0, wanted__gt=0)),
    "undrawn": Filter("Outside the human sample", _REGULAR & Q(wanted=0)),
    "textless": Filter("Without a transcript", Q(has_text=False)),
    "exercises": Filter("With known answers", Q(status=Item.Status.EXERCISE)),
    "withdrawn": Filter("Withdrawn", Q(status=Item.Status.WITHDRAWN)),
}


class SearchForm(forms.Form):
    q = forms.CharField(
        required=False,
        label="Search",
        widget=forms.SearchInput({"placeholder": "Id, model, scenario, language or text"}),
    )
    show = forms.ChoiceField(required=False, choices={name: one.label for name, one in FILTERS.items()})


def matching(study: Study, words: str, show: str) -> QuerySet[Item]:
    items = study.items.filter(FILTERS[show].condition)
    if show == "flagged":
        items = items.filter(pk__in=Rating.objects.current().filter(rater__study=study, state__in=FLAGS).values("item"))
    if not words:
        return items
    fields = ("key", "transcript__model", "transcript_b__model", "transcript__scenario", "transcript__language")
    sides = ("transcript", "transcript_b") if study.rubric.is_on_pairs else ("transcript",)
    named = ((f"{field}__icontains", words) for field in fields)
    return items.filter(Q(*named, *(Mentions(f"{side}__text__messages", words) for side in sides), _connector=Q.OR))


@for_roles(Role.ADMIN)
def items(visit: Visit) -> HttpResponse:
    form = SearchForm(visit.request.GET, label_suffix="")
    form.is_valid()
    found = matching(visit.study, form.cleaned_data.get("q", ""), form.cleaned_data.get("show", ""))
    # Ids first, or a late page would join every row before it.
    page = visit.paged(found.order_by("key").values_list("pk", flat=True))
    shown = (
        Item.objects.filter(pk__in=list(page)).select_related("transcript", "transcript_b", "exercise").order_by("key")
    )
    current = Rating.objects.current().filter(item__in=list(page), rater__kind="human")
    rated, flags = (
        dict(ratings.values_list("item").annotate(Count("pk")))
        for ratings in (current.scored().filter(rater__excluded_for=""), current.filter(state__in=FLAGS))
    )
    rows = [(item, rated.get(item.pk, 0), flags.get(item.pk, 0)) for item in shown]
    return visit.page("items", {"form": form, "page": page, "rows": rows})
