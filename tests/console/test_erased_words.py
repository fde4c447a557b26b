"""Erased text leaves the search index: its rows on both databases, and the bytes of SQLite's files."""

import json
import random
import re
import sqlite3
import string
from contextlib import closing

import pytest

from annotation.crowd.withdrawal import withdraw
from eqbench.console.archive.deleting import delete_rows
from eqbench.studies.models import Text, TextNumber, Word
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.rubrics.files import read_rubric
from eqbench.studies.search import building
from tests.indexing import INDEX, found, index, indexed_words, small_studies_are_indexed  # noqa: F401
from tests.installation import write_jsonl
from tests.loads import load, transcript, undo
from tests.support import make_study
from tests.turns import attunebench_file

# What is done to the study "secret", in this process and in a command.
ERASURES = {
    "withdrawal": (
        lambda study: withdraw(study.raters.filter(ratings__purpose="own").first(), with_ratings=True),
        "from annotation.crowd.withdrawal import withdraw\n"
        "withdraw(Rater.objects.filter(ratings__purpose='own').first(), with_ratings=True)",
    ),
    "undo": (undo, "from django.core.management import call_command\ncall_command('undo', 'secret')"),
    "deletion": (
        delete_rows,
        "from eqbench.console.archive.deleting import delete_rows\ndelete_rows(Study.objects.get(name='secret'))",
    ),
}


def talk(words):
    data = attunebench_file("k")
    data["turns"][0]["userMessage"] = words
    return [data]


def secret_study():
    load(study := create_study("secret", read_rubric("attunebench"), seed=1), talk("Zelda keeps ferrets"))
    return study


@pytest.mark.django_db
@pytest.mark.usefixtures("small_studies_are_indexed")
@pytest.mark.parametrize("way", ERASURES)
def test_no_row_of_the_index_keeps_an_erased_text_and_the_others_are_still_found(way):
    load(other := make_study(), [transcript("a", "Ann keeps bees")])
    study = secret_study()
    index()
    assert ["Zelda" in words for words in indexed_words()].count(True) == 1
    ERASURES[way][0](study)
    for _ in ("at once", "when it is rebuilt"):
        assert not Word.objects.filter(spelling__in=["Zelda", "ferrets"]).exists()
        assert all("bees" in words for words in indexed_words())
        assert list(TextNumber.objects.values_list("digest", flat=True)) == [Text.objects.get().pk]
        assert found(other, "keeps") == ["a"]
        index()
    assert len(indexed_words()) == 1


@pytest.mark.django_db
@pytest.mark.usefixtures("small_studies_are_indexed")
def test_the_index_stays_if_the_text_was_not_in_it_or_another_study_has_it():
    load(other := make_study(), [transcript("a", "Ann keeps bees")])
    index()
    undo(secret_study())
    load(twin := make_study(name="twin"), [transcript("a", "Ann keeps bees")])
    delete_rows(twin)
    assert (len(indexed_words()), found(other, "bees")) == (1, ["a"])


@pytest.mark.django_db
@pytest.mark.usefixtures("small_studies_are_indexed")
def test_a_text_that_is_erased_while_the_job_cuts_it_up_is_not_indexed(monkeypatch):
    study, read = secret_study(), building._words_of_texts_after

    def read_and_erase(last):
        if words := read(last):
            undo(study)
        return words

    monkeypatch.setattr(building, "_words_of_texts_after", read_and_erase)
    index()
    assert (Text.objects.count(), Word.objects.count(), indexed_words()) == (0, 0, [])


@pytest.mark.slow
@pytest.mark.parametrize("way", ERASURES)
def test_no_byte_of_sqlites_files_keeps_an_erased_word_or_a_page_of_the_index(eqbench, way):
    """With this many words, pages split, and deleting the words' rows one by one would leave copies."""
    rng, path = random.Random(0), eqbench.folder / "home/db.sqlite3"
    words = ["".join(rng.choices(string.ascii_lowercase, k=12)) for _ in range(6000)]
    secrets, others = words[:1000], [transcript(f"c{at}", " ".join(words[1000 + at :: 10])) for at in range(10)]
    (eqbench.folder / "k.json").write_text(json.dumps(talk(" ".join(secrets))[0]))
    write_jsonl(eqbench.folder / "others.jsonl", others)
    commands = [("create", "other", "--rubric", "empathy"), ("load", "other", "others.jsonl")]
    commands += [("create", "secret", "--rubric", "attunebench"), ("load", "secret", "k.json")]
    calls = "".join(f"call_command{command}\n" for command in commands)
    # While it is open, as a server's is, no command removes the log as it ends.
    with closing(sqlite3.connect(path)) as database:
        database.execute("SELECT 1 FROM studies_word")
        eqbench.run("shell", "-c", f"from django.core.management import call_command\n{calls}{INDEX}")
        assert set(secrets) < {word for (word,) in database.execute("SELECT spelling FROM studies_word")}
        pages = [page[:200] for (page,) in database.execute("SELECT block FROM studies_postings_data WHERE id > 10")]

        def left():
            stored = b"".join(file.read_bytes() for file in path.parent.glob("db.sqlite3*"))
            return set(secrets) & set(re.findall("(?=([a-z]{12}))", stored.decode("latin-1"))), [
                page for page in pages if page in stored
            ]

        assert all(left())
        eqbench.run("shell", "-c", ERASURES[way][1])
        assert left() == (set(), [])
