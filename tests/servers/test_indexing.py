"""A real server indexes what it finds in its database, unasked."""

import gzip
import signal
from concurrent.futures import ThreadPoolExecutor

from eqbench.studies.search.building import MIN_ITEMS
from tests.indexing import INDEX
from tests.installation import wait_until, write_jsonl
from tests.loads import transcripts
from tests.support import ROOT

COUNTS = """
from eqbench.console.queries.items import ids_found
from eqbench.studies.search import building, postings
print(building.is_behind(), postings.last_text(), len(ids_found(Study.objects.get(name="large"), "reply c99", "")))
"""
COMPARE = f"""
import sys; sys.path.insert(0, {str(ROOT)!r})
from tests.indexing import found, indexed_words
for study in Study.objects.all():
    print(len(indexed_words()) == Text.objects.count() and bool(found(study, "e")))
"""
IN_SMALL_STEPS = f"from eqbench.studies.search import building\nbuilding.TEXTS_AT_A_TIME = 2{INDEX}"
DIE_BEFORE_THE_THIRD_COMMIT = """
import os, signal
from eqbench.studies.search import postings
def add_and_die(words, add=postings.add):
    add(words)
    if 5 in words:
        os.kill(os.getpid(), signal.SIGKILL)
postings.add = add_and_die
"""


def counts(eqbench):
    return eqbench.run("shell", "-v0", "-c", COUNTS).strip()


def test_a_server_indexes_a_study_that_was_loaded_without_it(eqbench_on_each_database):
    eqbench, keys = eqbench_on_each_database, (f"c{number}" for number in range(MIN_ITEMS))
    eqbench.run("create", "large", "--rubric", "empathy")
    eqbench.run("load", "large", write_jsonl(eqbench.folder / "c.jsonl", transcripts(*keys)))
    assert counts(eqbench) == "True 0 11"
    with eqbench.serving():
        wait_until(lambda: counts(eqbench) == f"False {MIN_ITEMS} 11")
    assert "ERROR" not in eqbench.log.read_text()


def test_the_first_releases_database_is_indexed_and_a_backup_keeps_the_index(eqbench):
    database = eqbench.folder / "home/db.sqlite3"
    database.write_bytes(gzip.decompress((ROOT / "tests/released/0.1.0/db.sqlite3.gz").read_bytes()))
    eqbench.run("migrate")
    eqbench.run("shell", "-c", INDEX)
    eqbench.run("backup", "copy")
    (eqbench.folder / "copy").replace(database)
    assert eqbench.run("shell", "-v0", "-c", COMPARE).split() == ["True"] * 3


def kill_a_job_and_finish_with_two(eqbench):
    eqbench.run("create", "large", "--rubric", "empathy")
    keys = (f"c{number}" for number in range(100))
    eqbench.run("load", "large", write_jsonl(eqbench.folder / "c.jsonl", transcripts(*keys)))
    assert eqbench.attempt("shell", "-c", DIE_BEFORE_THE_THIRD_COMMIT + IN_SMALL_STEPS).returncode == -signal.SIGKILL
    assert counts(eqbench) == "True 4 1"
    with ThreadPoolExecutor() as jobs:
        list(jobs.map(lambda code: eqbench.run("shell", "-c", code), [IN_SMALL_STEPS] * 2))
    assert counts(eqbench) == "False 100 1"
    assert eqbench.run("shell", "-v0", "-c", COMPARE).split() == ["True"]


def test_a_killed_job_is_finished_by_two_at_once(eqbench):
    kill_a_job_and_finish_with_two(eqbench)
