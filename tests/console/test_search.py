"""The search index finds what reading every text does, whatever has happened since it was built."""

import importlib
import random
import sys
from itertools import islice
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from eqbench.console import indexing
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.archive.writing import write_archive
from eqbench.console.queries.items import ids_found
from eqbench.console.rounds.copying import copy_study
from eqbench.jobs.models import Job
from eqbench.jobs.running import Postponed
from eqbench.studies.database import sql
from eqbench.studies.loading.generated import add_item
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Item, SearchEntry, Text, Transcript, Word
from eqbench.studies.search import building, finding, postings
from eqbench.studies.search.words import words_of_text
from tests.indexing import found, index, indexed_words, small_studies_are_indexed  # noqa: F401
from tests.loads import load, row, transcript, transcripts, undo
from tests.pairs import pair, pair_study
from tests.support import SENTENCES, conversation, item, make_study
from tests.turns import turn_study

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("small_studies_are_indexed")]

PARTS = [
    *" ".join(SENTENCES.values()).split(),
    *["tired", "Tired", "retired", "TIRE", "don't", "don\u2019t", "café", "CAFÉ", "cafe\u0301", "Straße", "STRASSE"],
    *[
        "ΟΔΟΣ",
        "οδος",
        "οδοσ",
        "Привет",
        "İstanbul",
        "ISPARTA",
        "\u0131s\u0131",
        "300\u212a",
        "\u023ab",
        "\u2c65b",
        "5µm",
    ],
    *[
        "🙂",
        "👩‍👩‍👧",
        "안녕하세요",
        "مرحبا",
        "100%",
        "a_b",
        "a\\b",
        '"so"',
        "NEAR(a b)",
        "OR",
        "NOT",
        "x*",
        "^y",
        "a:b",
        "{1,2}",
    ],
    *[
        "(?i)",
        "[a-z]",
        ".*",
        "***=",
        "content",
        "role",
        "\\n",
        "u00e9",
        "%(words)s",
        "0",
        "12",
        "Donau" * 9 + "dampf" * 9,
    ],
]
BETWEEN = [" ", " ", " ", "", "\n", "-", ", ", "\t", "\xa0"]


def random_text(rng):
    return "".join(rng.choice(PARTS) + rng.choice(BETWEEN) for _ in range(rng.randint(1, 8))).strip()


def random_search(rng, texts):
    text = rng.choice(texts)
    start = rng.randrange(len(text))
    words = rng.choice([text[start : start + rng.choice([1, 2, 3, 5, 9, 40, 80])], rng.choice(PARTS)])
    return rng.choice([str, str, str.upper, str.lower, str.swapcase])(words)


def reads_texts(study, words):
    with CaptureQueriesContext(connection) as queries:
        list(ids_found(study, words, ""))
    return any('"studies_text"' in query["sql"] for query in queries)


@pytest.mark.parametrize(("seed", "steps"), [(0, None), (1, None), (2, 3)])
def test_random_searches_find_what_a_scan_does_in_a_whole_or_half_built_index(seed, steps, monkeypatch):
    monkeypatch.setattr(building, "TEXTS_AT_A_TIME", 15)
    monkeypatch.setattr(finding, "WORDS_AT_A_TIME", 4)
    monkeypatch.setattr(finding, "FEW_TEXTS", 2)
    rng, study = random.Random(seed), make_study()
    texts, names = [random_text(rng) for _ in range(60)], ["", "GPT-4o", "Éclair_2", "模型"]
    records = [
        item(f"{rng.choice('cCé')}{number}", text=text, model=rng.choice(names), scenario=rng.choice(names))
        for number, text in enumerate([*texts, texts[0], ""])
    ]
    load_records(study, records[5:])
    list(islice(building.steps(), steps))
    assert len(indexed_words()) == (30 if steps else Text.objects.count())
    load_records(study, records[: 5 if steps else 0])
    searches = [random_search(rng, [*texts, *names[1:], "c12 GPT-4o", "day. " + texts[9]]) for _ in range(110)]
    counts = [len(found(study, words)) for words in searches]
    assert {0, 1} < set(counts)
    assert max(counts) > 50


def test_no_change_of_case_turns_a_letter_of_a_word_into_a_word_of_its_own():
    """PostgreSQL compares each letter of a search with its lower and upper case."""
    for letter in map(chr, range(sys.maxunicode + 1)):
        if letter.swapcase() != letter and len(words_of_text(f"a{letter}a")) == 1:
            assert all(len(words_of_text(f"a{other}a")) == 1 for other in letter.lower() + letter.upper()), letter


def test_a_word_or_a_part_of_one_is_found_without_reading_any_text_and_a_phrase_by_reading():
    load(study := make_study(), [transcript("c10", "So tired now"), transcript("c2", "Now so retired")])
    assert reads_texts(study, "tired")
    index()
    for words, keys in {"TIRED": ["c2", "c10"], "ret": ["c2"], "y": ["c2", "c10"], "C1": ["c10"], "nil": []}.items():
        assert (found(study, words), reads_texts(study, words)) == (keys, False)
    assert (found(study, "so tired"), reads_texts(study, "so tired")) == (["c10"], True)
    assert not reads_texts(study, "so absent")


def test_the_page_and_the_api_count_order_and_filter_what_the_index_finds(admin, api):
    study = make_study(120)
    study.items.filter(key="c11").update(status=Item.Status.WITHDRAWN)
    paths = ["items/", "items/?q=reply&page=2", "items/?q=c11", "items/?q=reply&show=withdrawn", "items/?q=nowhere"]

    def answers():
        pages = [admin.get(path).context["page"] for path in paths]
        return [(list(page), page.paginator.count) for page in pages], api("get", "items/?q=c11")

    before = answers()
    index()
    assert answers() == before
    assert [count for _, count in before[0]] == [120, 120, 11, 1, 0]


def test_the_longest_ids_are_indexed():
    rng = random.Random(0)
    wide = [chr(rng.randrange(0x20000, 0x2A000)) for _ in range(255)]
    keys = ["".join(wide), "".join(f"{letter}{rng.randrange(10)}" for letter in wide[:127])]
    load(study := make_study(), transcripts(*keys))
    index()
    assert sorted(found(study, "reply")) == sorted(keys)


def test_a_damaged_text_does_not_stop_the_job():
    study = make_study(2)
    Text.objects.filter(pk=study.transcripts.get(key="c0").text_id).update(messages=[{"role": "user"}])
    index()
    assert (found(study, "reply"), reads_texts(study, "reply")) == (["c1"], False)


def test_both_sides_of_a_pair_and_every_turn_are_found():
    pairs = pair_study(["m1", "m2", "m3"], pairs=[pair("m1", "m2"), pair("m1", "m3")])
    turns = turn_study(2, name="turns")
    index()
    assert [len(found(pairs, words)) for words in ("strength 1", "3.", "strength", "m2")] == [2, 1, 2, 1]
    assert len(found(turns, "e")) == turns.items.count() > 2
    pairs.transcripts.filter(model="m3").update(model="renamed")
    assert found(pairs, "renamed") == ["m1-m3-0"]


@pytest.mark.parametrize("is_indexed_again", [False, True])
def test_every_change_to_an_item_shows_at_once(is_indexed_again):
    def look(*searches):
        if is_indexed_again:
            index()
        return [found(study, words) for words in searches]

    load(study := make_study(), [transcript("a", "apple"), transcript("b", "berry")], [row("c", "Ann", 3)])
    index()
    load(study, [transcript("a", "apricot"), transcript("c", "cherry")], replace=True)
    assert look("apple", "apricot", "cherry") == [[], ["a"], ["c"]]
    undo(study)
    assert look("apple", "apricot", "cherry") == [["a"], [], []]
    for column in ("model", "scenario", "language"):
        study.transcripts.filter(key="b").update(**{column: f"new-{column}"})
        assert look(f"new-{column}") == [["b"]]
    study.items.filter(key="a").update(key="z")
    assert look("", "z") == [["b", "c", "z"], ["z"]]
    study.items.filter(key="z").update(transcript=study.transcripts.get(key="b"))
    assert look("apple", "berry") == [[], ["b", "z"]]
    study.items.filter(key="b").delete()
    assert look("berry") == [["z"]]


def test_copies_archives_and_generated_conversations_are_indexed(tmp_path):
    study = make_study(2)
    index()
    add_item(Transcript(study=study, key="g"), conversation("Made"), dimension_keys=[], draw_id=None, for_people=True)
    with (tmp_path / "a.zip").open("wb") as file:
        write_archive(study, file)
    studies = [study, copy_study(study, "copy"), restore_archive(tmp_path / "a.zip", "restored")]
    index()
    assert [(found(each, "made"), reads_texts(each, "made")) for each in studies] == [(["g"], False)] * 3
    assert len(indexed_words()) == 3


def test_a_search_finds_nothing_of_another_study():
    load(study := make_study(), [transcript("a", "Ann keeps bees")])
    load(other := make_study(name="other"), [transcript("a", "Zelda keeps ferrets"), transcript("b", "Ann keeps bees")])
    index()
    searches = ("ferrets", "keeps ferrets", "keeps bees")
    assert [found(study, words) for words in searches] == [[], [], ["a"]]
    assert [found(other, words) for words in searches] == [["a"], ["a"], ["b"]]


def test_a_search_is_plain_text_and_never_matches_the_json_around_it():
    texts = ['a "b" c', "a\\b c", "a\nb c", "a\\nb c", "caf\xe9 au", "a\x7f\x01 c", "$.* (x) ' %s", "\U0001f642 c"]
    load(study := make_study(), [transcript(f"k{at}", f"{text}!") for at, text in enumerate(texts)])
    for _ in ("by reading", "by the index"):
        assert [found(study, text) for text in texts] == [[f"k{at}"] for at in range(len(texts))]
        assert found(study, "nb c") == ["k3"]
        assert not any(found(study, words) for words in ("e9 au", "u00e9", "assistant", '", "', '":"', "a.b c", "[a]"))
        index()


def test_the_latest_migration_leaves_the_triggers():
    """A migration that makes SQLite rebuild a table drops its triggers without a word, and must add them again."""
    query = "SELECT tgname FROM pg_trigger WHERE NOT tgisinternal"
    if connection.vendor == "sqlite":
        query = "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    wanted = {"studies_item_deleted", "studies_item_changed", "studies_transcript_changed"}
    assert wanted <= {name for (name,) in sql.rows(query)}


def test_a_load_writes_nothing_to_the_index_and_the_job_waits_for_its_end():
    load(study := make_study(), transcripts("a"))
    assert [model.objects.count() for model in (Job, SearchEntry, Word)] == [0, 0, 0]
    study.loads.update(finished_at=None)
    indexing.start_indexing()
    assert not Job.objects.exists()
    study.loads.update(created_at=timezone.now() - indexing.LONGEST_LOAD)
    index()


def test_a_small_study_is_not_indexed(monkeypatch):
    monkeypatch.setattr(building, "MIN_ITEMS", 3)
    small, large = make_study(2), make_study(3, name="large")
    index()
    assert (reads_texts(small, "reply"), reads_texts(large, "reply")) == (True, False)


def test_a_job_that_is_stopped_after_each_step_still_ends_and_rests_while_people_rate(monkeypatch):
    monkeypatch.setattr(building, "TEXTS_AT_A_TIME", 2)
    rests = []
    monkeypatch.setattr(indexing, "shutting_down", SimpleNamespace(is_set=lambda: True, wait=rests.append))
    study = make_study(5)
    for step, texts in enumerate([0, 2, 4, 5]):
        if step == 3:
            load(study, [row("c0", "Ann", 3)])
        with pytest.raises(Postponed):
            indexing.build_index(0)
        assert (len(indexed_words()), len(found(study, "reply"))) == (texts, 5)
    assert len(rests) == 1
    assert not building.is_behind()


def test_without_fts5_the_migration_passes_and_a_search_reads_the_texts():
    if connection.vendor != "sqlite":
        pytest.skip("every PostgreSQL has GIN")
    sql.rows(f"DROP TABLE {postings.TABLE}")
    editor = SimpleNamespace(connection=connection, execute=lambda text: sql.rows(text.replace("fts5", "absent")))
    importlib.import_module("eqbench.studies.migrations.0016_search_index").add_postings(None, editor)
    load(study := make_study(), [transcript("a", "apple"), transcript("b", "berry")])
    index()
    assert (found(study, "apple"), reads_texts(study, "apple")) == (["a"], True)
    undo(study)
    assert not Text.objects.exists()
