"""The whole product through a real PgBouncer in transaction mode, with fewer connections than clients."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import psycopg
import pytest

from eqbench.console.queries.exports import EXPORTS
from tests.installation import Installation, scratch_database, wait_until
from tests.own_servers import pgbouncer_before
from tests.servers.test_concurrency import KEYS, prepare, rate_until_finished
from tests.servers.test_indexing import counts, kill_a_job_and_finish_with_two
from tests.servers.visitors import admin_of

ITEMS, RATERS = 12, 6


@pytest.fixture
def pooled(postgres_server, redis_url, tmp_path):
    """An installation with no tables yet, on a database whose own time zone is not UTC."""
    with scratch_database(postgres_server) as url:
        with psycopg.connect(url) as database:
            database.execute(f"ALTER DATABASE {database.info.dbname} SET timezone = 'Asia/Tokyo'")
        with pgbouncer_before(url, pool_size=2) as pooled_url:
            yield Installation(tmp_path, forks=True, DATABASE_URL=pooled_url, REDIS_URL=redis_url)


def test_a_study_from_its_load_to_its_restored_archive(pooled, server):
    eqbench, started = pooled, datetime.now(UTC).replace(microsecond=0)
    prepare(eqbench, ITEMS)
    with eqbench.background("worker"), eqbench.serving() as address, admin_of(eqbench, address, "s") as admin:
        links = eqbench.invite("s", RATERS)
        eqbench.run("judge", "s", "--model", "j", "--base-url", server.url, "--no-wait")
        with ThreadPoolExecutor(RATERS) as raters:
            assert sum(raters.map(partial(rate_until_finished, address), links)) == 3 * ITEMS
        wait_until(lambda: admin.get("runs/1/").json()["state"] == "finished")
        wait_until(lambda: admin.get("report.json").status_code == 200)
        report = admin.get("report.json").json()
        downloads = {what: admin.get(f"export/{what}.jsonl").text.splitlines() for what in EXPORTS}
    assert {what: len(lines) for what, lines in downloads.items() if lines} == {
        "gold": ITEMS * len(KEYS),
        "ratings": 4 * ITEMS * len(KEYS),
        "transcripts": ITEMS,
        "calls": ITEMS,
    }
    assert list(report["dimensions"][KEYS[0]]["judges"]) == ["j"]
    ratings = list(map(json.loads, downloads["ratings"]))
    assert all(started <= datetime.fromisoformat(row["rated_at"]) <= datetime.now(UTC) for row in ratings)

    eqbench.run("export", "s", "study", "-o", "s.zip")
    eqbench.run("load", "restored", "s.zip")
    assert eqbench.exported("restored") == ratings
    # Its next steps name the study.
    again = eqbench.run("report", "restored", "--json").replace(" restored ", " s ")
    assert json.loads(again)["dimensions"] == report["dimensions"]
    assert "not PgBouncer's" in eqbench.attempt("backup", "copy").stderr
    assert "ERROR" not in eqbench.log.read_text()


def test_the_search_index_is_built_read_and_erased(pooled):
    kill_a_job_and_finish_with_two(pooled)
    pooled.run("undo", "large")
    assert counts(pooled) == "False 0 0"
