"""What keeps a rater's cycle quick, and that its shortcuts change no answer."""

import gzip
import json
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime
from queue import SimpleQueue
from types import SimpleNamespace
from uuid import UUID, uuid4

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils.translation import gettext_lazy
from rest_framework.renderers import JSONRenderer

from annotation.models import Assignment, CrowdSetup
from eqbench.sqlite import base as sqlite_backend
from eqbench.studies.database import sql
from eqbench.studies.models import Rater, Rating, Study
from eqbench.web import serving
from eqbench.web.api import QuickJSONRenderer
from tests.annotation.test_ahead import page_in
from tests.annotation.test_api import RaterClient
from tests.support import ANSWER, make_study

pytestmark = pytest.mark.django_db


def statements(captured):
    return [query["sql"] for query in captured if not query["sql"].startswith(("SAVEPOINT", "RELEASE"))]


def test_a_cycle_takes_few_queries_and_none_from_the_orm():
    client = RaterClient(make_study(3, human_sample=3))
    client.send(client.next().json()["id"], "rating", {"scores": ANSWER})
    with CaptureQueriesContext(connection) as captured:
        client.send(client.next().json()["id"], "rating", {"scores": ANSWER})
    # PostgreSQL also takes four locks, and is told once how to plan.
    assert len(statements(captured)) <= (18 if connection.vendor == "sqlite" else 23)
    # The ORM quotes its tables, and takes far longer to build a query than it takes to run.
    assert [query for query in statements(captured) if '"studies_' in query or '"annotation_' in query] == []


def test_the_pages_cycle_takes_few_queries_too():
    page = page_in(make_study(4, human_sample=4))
    page.move_on()
    with CaptureQueriesContext(connection) as captured:
        assert page.move_on()["next"]
    assert len(statements(captured)) <= (19 if connection.vendor == "sqlite" else 23)


def test_an_item_is_compressed_for_a_client_that_accepts_it():
    client = RaterClient(make_study(1))
    plain, packed = (client.post("/api/v1/assignments/", headers={"Accept-Encoding": way}) for way in ("", "gzip, br"))
    assert (plain.get("Content-Encoding"), packed["Content-Encoding"]) == (None, "gzip")
    assert all("Accept-Encoding" in response["Vary"] for response in (plain, packed))
    assert json.loads(gzip.decompress(packed.content))["messages"] == plain.json()["messages"]
    assert int(packed["Content-Length"]) == len(packed.content) < len(plain.content) / 2


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        ("post", "", {}),
        ("post", "?lang=es", {"Accept-Encoding": "gzip"}),
        ("post", "", {"Accept": "text/html"}),
        ("post", "", {"Authorization": "Bearer wrong"}),
        ("get", "", {}),
        ("options", "", {}),
        ("get", f"{UUID(int=1)}/", {"Accept-Language": "es"}),
        ("put", "no/such/route/", {}),
    ],
)
def test_the_shortcut_answers_as_all_the_middleware_does(settings, method, path, headers):
    study = make_study(1)

    def answer():
        response = getattr(RaterClient(study), method)(f"/api/v1/assignments/{path}", headers=headers)
        assert int(response["Content-Length"]) == len(response.content)
        varying = dict.fromkeys({"Expires", "Content-Length"} & response.headers.keys())
        return response.status_code, dict(response.headers) | varying, response.status_code >= 400 and response.content

    short = answer()
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "Shortcut" not in name]
    assert short == answer()


def test_the_shortcut_refuses_a_host_that_is_not_allowed():
    response = RaterClient(make_study(1)).post("/api/v1/assignments/", headers={"Host": "elsewhere.example"})
    assert (response.status_code, Assignment.objects.count()) == (400, 0)


def test_the_quick_json_is_what_drf_writes():
    times = [datetime(2026, 1, 2, 3, 4, 5, micro, UTC) for micro in (0, 120_000, 7)]
    texts = ['"é\\\n\u2028😀\x00</script>', gettext_lazy("No"), Rating.State.SCORED]
    data = {"id": uuid4(), "times": times, "texts": texts, "others": (1, 2.5, None, True, {})}
    assert json.loads(QuickJSONRenderer().render(data)) == json.loads(JSONRenderer().render(data))


def test_a_row_from_plain_sql_is_what_the_orm_reads():
    client = RaterClient(study := make_study(1))
    client.send(client.next().json()["id"], "rating", {"scores": ANSWER, "comment": "é"})
    CrowdSetup.objects.create(study=study, reward="1.50", warning={"es": "¡Ojo! 😀"})
    for model in (Study, CrowdSetup, Rater, Assignment, Rating):
        [[ours]], theirs = sql.instances((model,), model._meta.db_table), model.objects.get()
        del theirs._state
        assert (ours._state.adding, ours._state.db) == (False, "default")
        assert [repr(getattr(ours, name)) for name in vars(theirs)] == list(map(repr, vars(theirs).values()))


def test_a_study_from_plain_sql_has_its_rubric_with_no_query_and_follows_a_change(django_assert_num_queries):
    study = make_study(1)
    [[ours]] = sql.instances((Study,), "studies_study")
    with django_assert_num_queries(0):
        assert ours.rubric == ours.rubric_for_raters == study.rubric
    ours.rubric_data = study.rubric_data | {"title": "Another"}
    assert ours.rubric_for_raters.title == "Another"


def test_the_queue_has_one_thread_and_does_not_wait_behind_slow_pages():
    lanes, pages_may_end, served_by = serving._Lanes(), threading.Event(), SimpleQueue()

    def send(path, service):
        lanes.add_task(SimpleNamespace(requests=[SimpleNamespace(path=path)], service=service))

    try:
        for _ in range(serving.THREADS):
            send("/studies/", pages_may_end.wait)
        for _ in range(5):
            send("/api/v1/assignments/", lambda: served_by.put(threading.get_ident()))
        assert len({served_by.get(timeout=30) for _ in range(5)}) == 1
    finally:
        pages_may_end.set()
        lanes.shutdown()


@pytest.fixture
def locked(tmp_path, monkeypatch):
    """Yields a connection, another that holds the write lock, and the sleeps so far, which take no real time."""
    path, sleeps = tmp_path / "db", []
    monkeypatch.setattr(sqlite_backend, "time", SimpleNamespace(sleep=sleeps.append, monotonic=lambda: sum(sleeps)))
    options = {"NAME": path, "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 2}}
    waiting = sqlite_backend.DatabaseWrapper(connection.settings_dict | options, "waiting")
    with closing(waiting), closing(sqlite3.connect(path)) as holder:
        waiting.ensure_connection()
        holder.execute("BEGIN IMMEDIATE")
        yield waiting, holder, sleeps


def test_a_writer_looks_for_the_lock_often_and_gives_up_at_its_timeout(locked):
    waiting, _, sleeps = locked
    with pytest.raises(OperationalError, match="locked"):
        waiting.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
    assert (max(sleeps[:20]) < 0.001, 2 < sum(sleeps) <= 2.1) == (True, True)
    assert waiting.connection.execute("PRAGMA busy_timeout").fetchone() == (2000,)


def test_a_writer_takes_the_lock_once_it_is_free(locked):
    waiting, holder, _ = locked
    sqlite_backend.time.sleep = lambda seconds: holder.rollback()
    waiting.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
    assert (waiting.connection.in_transaction, holder.in_transaction) == (True, False)


def test_a_refusal_is_not_in_the_language_of_an_earlier_request():
    client = RaterClient(make_study(1))
    address, messages = f"/api/v1/assignments/{client.next().json()['id']}/draft/", {}
    for language in ("en", "es"):
        headers = {"Accept-Language": language}
        messages[language] = client.patch(address, {"version": -1}, "application/json", headers=headers).text
    assert "greater than" in messages["en"]
    assert "mayor o igual" in messages["es"]
