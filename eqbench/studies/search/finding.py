"""Finds a study's items through the index, and reads whatever the index does not yet hold or cannot decide."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import BinaryField, F, Func, Max, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.lookups import Exact
from numpy.typing import NDArray

from eqbench.studies.models import Item, SearchEntry, Study, Text, TextNumber, Word
from eqbench.studies.models.search import Entries
from eqbench.studies.ordering import ids_in_natural_order
from eqbench.studies.search import postings
from eqbench.studies.search.scanning import Mentions, matches, spelled_with
from eqbench.studies.search.words import words_of_search

Ids = list[int] | QuerySet[Any, Any]
# A yes or no for each TextNumber.
Texts = NDArray[np.bool_]
WORDS_AT_A_TIME, WORDS_OF_A_PHRASE, MAX_NEW_ITEMS = 50, 3, 5000
# Reading this many is quicker than looking up a phrase's next word.
FEW_TEXTS = 1000


@dataclass(frozen=True)
class Search:
    """The items that meet a condition and have the words. It finds what `scanning.matches` does."""

    study: Study
    condition: Q
    words: str

    def items(self) -> QuerySet[Item]:
        return self._items(*self._listing()) if self.words else self.study.items.filter(self.condition)

    def ids_in_order(self) -> Ids:
        entries, new_ids = self._listing()
        if entries is None or new_ids:
            return ids_in_natural_order(self._items(entries, new_ids))
        return self._among(entries).order_by("sort_key").values_list("item", flat=True)

    def _listing(self) -> tuple[Entries | None, list[int]]:
        """Returns the study's entries, or None if they are of no use, and the ids of the items that have none."""
        entries = SearchEntry.objects.filter(study=self.study.pk)
        # An entry's names are on lines of their own.
        if "\n" in self.words or not (count := entries.count()):
            return None, []
        if count == self.study.items.count():
            return entries, []
        # The job may be adding more.
        entries = entries.filter(pk__lte=entries.aggregate(last=Max("pk", default=0))["last"])
        new_ids = list(entries.lacking(self.study.items.all()).values_list("pk", flat=True)[:MAX_NEW_ITEMS])
        return (entries, new_ids) if len(new_ids) < MAX_NEW_ITEMS else (None, [])

    def _items(self, entries: Entries | None, new_ids: list[int]) -> QuerySet[Item]:
        if not self.words:
            return self.study.items.filter(self.condition)
        read = self.study.items.filter(self.condition, matches(self.study, self.words))
        if entries is None:
            return read
        found = self._among(entries).values("item")
        return self.study.items.filter(
            pk__in=found.union(read.filter(pk__in=new_ids).values("pk")) if new_ids else found
        )

    def _among(self, entries: Entries) -> Entries:
        if self.condition:
            entries = entries.filter(item__in=self.study.items.filter(self.condition).values("pk"))
        if not self.words:
            return entries
        sides = ("text_a", "text_b")[: len(self.study.unit.sides)]
        found, unsure = _look_up(self.words)
        if unsure.any():
            found[_having(self.words, _used_by(entries, sides, unsure))] = True
        in_a_text = (_is_among(side, found) for side in sides if found.any())
        return entries.filter(Q(*in_a_text, ("names__icontains", self.words), _connector=Q.OR))


def _look_up(search: str) -> tuple[Texts, Texts]:
    """Returns the texts that the index says have the search, and those that must be read to tell."""
    words = words_of_search(search)
    with postings.unchanging():
        last = TextNumber.objects.aggregate(last=Max("pk", default=0))["last"]
        indexed = postings.last_text()
        found, possible = np.zeros(last + 1, bool), np.ones(last + 1, bool)
        for word in words[:WORDS_OF_A_PHRASE] if indexed else ():
            found[: indexed + 1], is_complete = _texts_with(word, indexed)
            if is_complete:
                possible[: indexed + 1] &= found[: indexed + 1]
            if np.count_nonzero(possible[: indexed + 1]) <= FEW_TEXTS:
                break
    found &= words == [search]
    possible[0] = False
    return found, possible & ~found


def _texts_with(letters: str, indexed: int) -> tuple[Texts, bool]:
    """Returns the indexed texts in which a word has the letters, and whether those are all of them."""
    # A common word is met early, and so has a low number.
    words = list(Word.objects.filter(spelled_with(letters)).order_by("pk").values_list("pk", flat=True))
    found = np.zeros(indexed + 1, bool)
    count = TextNumber.objects.filter(pk__lte=indexed).count() if len(words) > WORDS_AT_A_TIME else 0
    for start in range(0, len(words), WORDS_AT_A_TIME):
        # Reading a text costs about as much as looking up a word.
        if start and count - np.count_nonzero(found) < len(words) - start:
            return found, False
        found[np.fromstring(postings.texts_with_any(words[start : start + WORDS_AT_A_TIME]), int, sep=",")] = True
    return found, True


def _used_by(entries: Entries, sides: tuple[str, ...], texts: Texts) -> Texts:
    used = np.zeros_like(texts)
    for side in sides:
        used[list(entries.filter(_is_among(side, texts)).values_list(side, flat=True))] = True
    return used


def _having(words: str, texts: Texts) -> list[int]:
    """Reads the texts, and returns the numbers of those that have the words."""
    # With a join, PostgreSQL might read every text first.
    has_them = Text.objects.filter(pk=OuterRef("digest")).values(has=Mentions("messages", words))
    return list(TextNumber.objects.filter(_is_among("pk", texts), Subquery(has_them)).values_list("pk", flat=True))


def _is_among(column: str, texts: Texts) -> "Exact[Any]":
    """A byte for each text is quicker to send and to test than a list of numbers."""
    return Exact(Func(Value(texts.tobytes()), F(column) + 1, 1, function="substr", output_field=BinaryField()), b"\1")
