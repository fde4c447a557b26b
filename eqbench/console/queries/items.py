"""Searching and filtering a study's items."""

from typing import NamedTuple

from django import forms
from django.db.models import Q, QuerySet

from eqbench.studies.models import Item, Rating, Study
from eqbench.studies.search.finding import Ids, Search
from eqbench.studies.transcripts.messages import Message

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
    "withdrawn": Filter("Set aside", Q(status=Item.Status.WITHDRAWN)),
    "discussed": Filter("Discussed by raters", Q(discussed=True)),
}


class SearchForm(forms.Form):
    q = forms.CharField(
        required=False,
        initial="",
        label="Search",
        widget=forms.SearchInput({"placeholder": "Id, model, scenario, language or text"}),
    )
    show = forms.ChoiceField(required=False, choices={name: label for name, (label, _) in FILTERS.items()})


def search_items(study: Study, words: str, show: str) -> QuerySet[Item]:
    return Search(study, _shown(study, show), words).items()


def ids_found(study: Study, words: str, show: str) -> Ids:
    """Returns the ids of the same items, in natural order."""
    return Search(study, _shown(study, show), words).ids_in_order()


def _shown(study: Study, show: str) -> Q:
    if show != "flagged":
        return FILTERS[show].condition
    flags = Rating.objects.current().filter(rater__study=study, state__in=FLAGS)
    return FILTERS[show].condition & Q(pk__in=flags.values("item"))


def sides_of(item: Item) -> list[list[Message]]:
    """Returns the item's stored messages, as one list or a pair's two."""
    texts = (side.text for side in (item.transcript, item.transcript_b) if side and side.text)
    return [item.study.unit.shown(text.messages, item.turn) for text in texts]
