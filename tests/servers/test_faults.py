"""Faults while people rate. Each rating has a comment of its own, so that a lost or doubled one shows.

With -s, each test prints its figures.
"""

import json
import shutil
import sqlite3
import subprocess
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.installation import Installation, free_port, scratch_database, wait_until, write_jsonl
from tests.own_servers import own_postgres, postgres_program, redis_on, small_disk
from tests.servers.test_concurrency import RATING, client_for, prepare
from tests.support import conversation

RATERS = 8


class Crowd:
    """Like the rater's page, each sends a request again until it gets an answer."""

    def __init__(self):
        self.acknowledged, self.retried, self.stopping = [], Counter(), threading.Event()

    def _insist(self, client, method, path, **options):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                response = client.request(method, path, **options)
                if response.status_code < 500:
                    return response.raise_for_status()
                self.retried[response.status_code] += 1
            except httpx.TransportError:
                self.retried["no answer"] += 1
            time.sleep(0.1)
        raise AssertionError("the server never came back")

    def rate(self, address, link):
        with client_for(address, link) as client:
            while not self.stopping.wait(0.05):
                assignment = self._insist(client, "POST", "assignments/").json()["id"]
                self._insist(client, "PUT", f"assignments/{assignment}/rating/", json=RATING | {"comment": assignment})
                self.acknowledged.append(assignment)

    def goes_on(self):
        wanted = len(self.acknowledged) + 3 * RATERS
        wait_until(lambda: len(self.acknowledged) >= wanted)


@contextmanager
def rating(eqbench, *addresses):
    crowd, links = Crowd(), eqbench.invite("s", RATERS)
    with ThreadPoolExecutor(RATERS) as pool:
        raters = [pool.submit(crowd.rate, addresses[at % len(addresses)], link) for at, link in enumerate(links)]
        try:
            yield crowd
            crowd.goes_on()
        finally:
            crowd.stopping.set()
    for rater in raters:
        rater.result()
    assert sorted(stored(eqbench)) == sorted(set(crowd.acknowledged)) == sorted(crowd.acknowledged)
    assert not any(secret in eqbench.log.read_text() for secret in ("Reply ", *(link["token"] for link in links)))
    print(f"\n{len(crowd.acknowledged)} acknowledged, each stored once; sent again: {dict(crowd.retried)}")


def stored(eqbench):
    """The comment of every row, superseded ones too."""
    eqbench.run("export", "s", "study", "-o", "check.zip")
    with zipfile.ZipFile(eqbench.folder / "check.zip") as archive:
        rows = [json.loads(line) for line in archive.read("ratings.jsonl").splitlines()]
    return [row["comment"] for row in rows if not row["explanations"]]


def test_the_web_server_is_killed_in_the_middle_of_submissions(eqbench_on_each_database):
    eqbench, port = eqbench_on_each_database, free_port()
    prepare(eqbench, 1500)
    with ExitStack() as servers, rating(eqbench, f"http://127.0.0.1:{port}") as crowd:
        for _ in range(4):
            with eqbench.serving(port=port, workers=2):
                crowd.goes_on()
                eqbench.process.kill()
            wait_until(lambda: _is_refused(port))
        servers.enter_context(eqbench.serving(port=port))
    assert crowd.retried["no answer"]


def _is_refused(port):
    """Once the killed server's further process has ended too."""
    try:
        httpx.get(f"http://127.0.0.1:{port}/healthz")
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


def test_postgresql_is_restarted_and_then_crashes(tmp_path):
    with own_postgres() as (url, control):
        prepare(eqbench := Installation(tmp_path, forks=True, DATABASE_URL=url), 1500)
        with eqbench.serving() as address, rating(eqbench, address) as crowd:
            for mode in ("fast", "immediate"):
                crowd.goes_on()
                control("stop", "--mode", mode)
                assert httpx.get(f"{address}/healthz").status_code == 503
                control("start")
    assert set(crowd.retried) == {503}


def test_two_servers_and_two_workers_go_on_without_redis_and_jobs_catch_up(eqbench_on_each_database, server):
    eqbench, port = eqbench_on_each_database, free_port()
    eqbench.environment["REDIS_URL"] = f"redis://127.0.0.1:{port}/0"
    prepare(eqbench, 1500)
    eqbench.run("create", "other", "--rubric", "empathy")
    eqbench.run(
        "load",
        "other",
        write_jsonl(eqbench.folder / "o.jsonl", [{"messages": conversation(str(n))} for n in range(20)]),
    )
    with (
        eqbench.background("worker"),
        eqbench.background("worker"),
        eqbench.serving() as one,
        eqbench.serving() as other,
    ):
        with rating(eqbench, one, other) as crowd:
            with redis_on(port, eqbench.folder):
                crowd.goes_on()
            eqbench.run("judge", "other", "--model", "j", "--base-url", server.url, "--no-wait")
            crowd.goes_on()
            assert server.requests == []
        with redis_on(port, eqbench.folder):
            wait_until(lambda: "finished: 20 of 20" in eqbench.run("runs", "other"))
    assert (len(server.requests), crowd.retried) == (20, {})


def test_the_disk_fills_up_and_is_cleared(tmp_path):
    with small_disk(tmp_path / "home", 40) as disk:
        prepare(eqbench := Installation(tmp_path, forks=True), 1500)
        with eqbench.serving() as address, rating(eqbench, address) as crowd:
            crowd.goes_on()
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(40 * 2**20))
            wait_until(lambda: crowd.retried[503] > RATERS)
            more = write_jsonl(
                tmp_path / "more.jsonl", [{"messages": conversation(f"{n} " * 9000)} for n in range(200)]
            )
            assert "disk is full" in eqbench.attempt("load", "s", more).stderr
            (disk / "filler").unlink()
    assert set(crowd.retried) == {503}


def test_postgresqls_disk_fills_up_and_is_cleared(tmp_path):
    with (
        TemporaryDirectory() as folder,
        small_disk(Path(folder) / "disk", 120) as disk,
    ):
        Path(folder).chmod(0o755)
        with own_postgres(disk) as (url, _):
            prepare(eqbench := Installation(tmp_path, forks=True, DATABASE_URL=url), 1500)
            with eqbench.serving() as address, rating(eqbench, address) as crowd:
                crowd.goes_on()
                with suppress(OSError):
                    (disk / "filler").write_bytes(bytes(120 * 2**20))
                wait_until(lambda: crowd.retried[503] > RATERS)
                (disk / "filler").unlink()
    assert set(crowd.retried) == {503}


def test_a_backup_and_an_archive_made_while_people_rate_have_all_that_was_acknowledged(
    eqbench_on_each_database, tmp_path
):
    eqbench, url = eqbench_on_each_database, eqbench_on_each_database.environment.get("DATABASE_URL")
    prepare(eqbench, 1500)
    with eqbench.serving() as address, rating(eqbench, address) as crowd:
        crowd.goes_on()
        before = set(crowd.acknowledged)
        if url:
            subprocess.run([postgres_program("pg_dump"), "--format=custom", url, "-f", tmp_path / "backup"], check=True)
        else:
            eqbench.run("backup", "backup")
        eqbench.run("export", "s", "study", "-o", "s.zip")
    assert not crowd.retried
    for name in ("from-backup/home", "from-archive"):
        (tmp_path / name).mkdir(parents=True)
    with ExitStack() as stack:
        restored = Installation(tmp_path / "from-backup", forks=True)
        if url:
            restored.environment["DATABASE_URL"] = new = stack.enter_context(scratch_database(url))
            subprocess.run([postgres_program("pg_restore"), "--no-owner", "-d", new, tmp_path / "backup"], check=True)
        else:
            shutil.copy(tmp_path / "backup", restored.folder / "home/db.sqlite3")
        moved = Installation(tmp_path / "from-archive", forks=True)
        moved.run("load", "s", tmp_path / "s.zip")
        assert all(before <= set(stored(one)) <= set(crowd.acknowledged) for one in (restored, moved))


def test_people_rate_in_the_middle_of_a_large_load_on_sqlite(eqbench):
    prepare(eqbench, 1500)
    eqbench.run("create", "large", "--rubric", "empathy")
    large = write_jsonl(eqbench.folder / "large.jsonl", ({"messages": conversation(str(n))} for n in range(8000)))
    with (
        eqbench.serving() as address,
        rating(eqbench, address) as crowd,
        sqlite3.connect(eqbench.folder / "home/db.sqlite3") as database,
    ):
        seen = set()
        with eqbench.background("load", "large", large) as load:
            while load.poll() is None:
                seen.add(
                    database.execute(
                        "SELECT (SELECT COUNT(*) FROM studies_item), COUNT(*) FROM studies_rating"
                    ).fetchone()
                )
                time.sleep(0.02)
    assert (load.returncode, crowd.retried) == (0, {})
    assert len({ratings for items, ratings in seen if 1500 < items < 9500}) > 3
