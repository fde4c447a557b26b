"""Building the search index in a test, and reading what it stores."""

import pytest
from django.db import connection

from eqbench.console.indexing import start_indexing
from eqbench.console.queries.items import ids_found, search_items
from eqbench.jobs.models import Job
from eqbench.jobs.running import run_job
from eqbench.studies.database import sql
from eqbench.studies.models import Item, Word
from eqbench.studies.ordering import ids_in_natural_order
from eqbench.studies.search import building, postings
from eqbench.studies.search.scanning import matches

# For the command `shell`.
INDEX = """
from eqbench.console.indexing import build_index
from eqbench.studies.search import building
building.MIN_ITEMS = 1
build_index(0)
"""


@pytest.fixture
def small_studies_are_indexed(monkeypatch):
    monkeypatch.setattr(building, "MIN_ITEMS", 1)


def index():
    """Does what a server does within a minute."""
    start_indexing()
    for job in Job.objects.filter(kind="index"):
        run_job(job.pk)
    assert not building.is_behind(), list(Job.objects.values_list("error"))


def found(study, words, show=""):
    """Returns the keys that the page finds, having seen that the API and a plain scan find the same."""
    ids = list(ids_found(study, words, show))
    assert ids == ids_in_natural_order(search_items(study, "", show).filter(matches(study, words))), words
    assert sorted(ids) == sorted(search_items(study, words, show).values_list("pk", flat=True)), words
    keys = dict(Item.objects.values_list("pk", "key"))
    return [keys[pk] for pk in ids]


def indexed_words():
    """Returns the words of each text as the inverted index itself has them. An erased word would be a bare number."""
    if connection.vendor == "sqlite":
        sql.rows(f"CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, {postings.TABLE}, instance)")
        pairs = sql.rows("SELECT doc, CAST(term AS integer) FROM terms")
        sql.rows("DROP TABLE terms")
    else:
        pairs = sql.rows(f"SELECT rowid, unnest(words) FROM {postings.TABLE}")
    spellings, by_text = dict(Word.objects.values_list("pk", "spelling")), {}
    for text, word in pairs:
        by_text.setdefault(text, set()).add(spellings.get(word, word))
    return list(by_text.values())
