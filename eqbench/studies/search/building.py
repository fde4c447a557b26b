"""Fills the search index, a short transaction at a time. The stored rows say what is left, so a kill loses nothing."""

import json
from collections.abc import Iterator
from contextlib import suppress

from django.db import connection
from django.db.models import Count, OuterRef, QuerySet

from eqbench.errors import Refusal
from eqbench.studies.database import sql
from eqbench.studies.database.transactions import short_transaction
from eqbench.studies.models import Item, SearchEntry, Study, Text, TextNumber
from eqbench.studies.ordering import natural_bytes
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.ratings.storage import chunks
from eqbench.studies.search import postings
from eqbench.studies.search.scanning import NAMES
from eqbench.studies.search.words import words_of_text
from eqbench.studies.transcripts.messages import Message

# A smaller study is read in a few hundredths of a second, and so is spared a second copy of its words.
MIN_ITEMS = 1000
TEXTS_AT_A_TIME, CHARACTERS_AT_A_TIME, _TEXTS_IN_MEMORY = 250, 2_000_000, 50
_TEXTS = ("transcript__text", "transcript_b__text")
_ENTRY = ("item", "study", "transcript_a", "transcript_b", "text_a", "text_b", "names", "sort_key")


def is_behind() -> bool:
    return bool(_studies_with_new_items()) or (postings.exist() and _texts_after(postings.last_text()).exists())


def steps() -> Iterator[None]:
    """Yields after each transaction, so that the caller can rest or stop."""
    for study in _studies_with_new_items():
        # It is refused if it has been deleted meanwhile.
        with suppress(Refusal):
            new = SearchEntry.objects.lacking(study.items.all())
            for ids in chunks(list(new.order_by("pk").values_list("pk", flat=True))):
                _number_texts(ids)
                _add_entries(study, ids)
                yield
    while postings.exist() and _index_next_texts():
        yield
    postings.settle()


def _studies_with_new_items() -> list[Study]:
    items, entries = (dict(each.objects.values_list("study").annotate(Count("pk"))) for each in (Item, SearchEntry))
    behind = [pk for pk, count in items.items() if count >= MIN_ITEMS and count > entries.get(pk, 0)]
    return list(Study.objects.whole().filter(pk__in=behind))


def _numbers_of(digests: list[str | None]) -> dict[str | None, int]:
    return {None: 0} | dict(TextNumber.objects.filter(digest__in=digests).values_list("digest", "pk"))


def _number_texts(item_ids: list[int]) -> None:
    with short_transaction():
        postings.lock()
        sides = Item.objects.filter(pk__in=item_ids).order_by("pk").values_list(*_TEXTS)
        digests = list(dict.fromkeys(digest for both in sides for digest in both))
        known = _numbers_of(digests)
        sql.insert(TextNumber, ["digest"], ((digest,) for digest in digests if digest not in known))


def _add_entries(study: Study, item_ids: list[int]) -> None:
    with short_transaction():
        # Whatever changes an item's names or texts holds this, so no trigger can miss an entry that is being written.
        lock_study(study)
        items = SearchEntry.objects.lacking(Item.objects.filter(pk__in=item_ids))
        rows = list(items.order_by("pk").values_list(*_TEXTS, "pk", "transcript", "transcript_b", *NAMES))
        numbers = _numbers_of([digest for row in rows for digest in row[:2]])
        entries = (
            (
                pk,
                study.pk,
                a,
                b,
                numbers[text_a],
                numbers[text_b],
                "\n".join(filter(None, names)),
                natural_bytes(names[0]),
            )
            for text_a, text_b, pk, a, b, *names in rows
            # A text that has only just arrived has no number, and waits for the next round.
            if text_a in numbers and text_b in numbers
        )
        sql.insert(SearchEntry, _ENTRY, entries)


def _texts_after(number: int) -> QuerySet[TextNumber]:
    return TextNumber.objects.filter(pk__gt=number).order_by("pk")


def _index_next_texts() -> bool:
    """Returns False if none was left. The texts are read and cut up before any lock is taken."""
    last = postings.last_text()
    if not (words_by_text := _words_of_texts_after(last)):
        return False
    with short_transaction():
        postings.lock()
        still_stored = _texts_after(last).filter(pk__lte=max(words_by_text)).count()
        # An erasure, or another worker, may have come between.
        if (postings.last_text(), still_stored) == (last, len(words_by_text)):
            numbers = _number_words(set().union(*words_by_text.values()))
            postings.add({text: map(numbers.__getitem__, words) for text, words in words_by_text.items()})
    return True


def _words_of_texts_after(last: int) -> dict[int, set[str]]:
    words_by_text, characters = dict[int, set[str]](), 0
    stored = Text.objects.filter(pk=OuterRef("digest")).values("messages")
    while len(words_by_text) < TEXTS_AT_A_TIME and characters < CHARACTERS_AT_A_TIME:
        following = _texts_after(max(words_by_text, default=last)).annotate(messages=stored)
        if not (rows := following.values_list("pk", "messages")[: min(_TEXTS_IN_MEMORY, TEXTS_AT_A_TIME)]):
            break
        for number, messages in rows:
            text = _contents(messages)
            words_by_text[number], characters = words_of_text(text), characters + len(text)
    return words_by_text


def _contents(messages: list[Message]) -> str:
    # An archive that was edited by hand may hold anything, and one such text must not hold up all that follow.
    with suppress(TypeError, KeyError):
        return " ".join(message["content"] for message in messages)
    return ""


def _number_words(words: set[str]) -> dict[str, str]:
    """Returns each word's number in digits, and stores those that are new."""
    given = "json_each(%(words)s)" if connection.vendor == "sqlite" else "json_array_elements_text(%(words)s)"
    known = f"SELECT spelling, CAST(word.id AS text) FROM {given} given JOIN studies_word word ON spelling = value"
    numbers = dict(sql.rows(known, words=json.dumps(list(words))))
    new = f"INSERT INTO studies_word (spelling) SELECT value FROM {given} RETURNING spelling, CAST(id AS text)"
    return numbers | dict(sql.rows(new, words=json.dumps(sorted(words - numbers.keys()))))
