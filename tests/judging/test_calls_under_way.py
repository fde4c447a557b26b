"""A call is listed before it is sent, and nobody asks for what it is asking."""

import threading
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from eqbench.console.archive.deleting import delete_rows
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.archive.writing import write_archive
from eqbench.console.management import running as command
from eqbench.jobs import running
from eqbench.jobs.models import Job
from eqbench.llm.client import Client
from eqbench.llm.messages import Answer, Failure
from eqbench.studies.models import Item, Rating
from judging.erasure import forget_calls
from judging.exports import CALL_COLUMNS, call_rows
from judging.judges import steps
from judging.judges.planning import JudgePlan, start_judging
from judging.models import Call
from judging.old_calls import describe_old_calls
from judging.runs.job import execute_run
from judging.runs.lifecycle import cancel_run, refreshed
from tests.judging.support import judge, model, sent
from tests.stand_in import Response, completion, error
from tests.support import everything_stored, make_study

pytestmark = pytest.mark.django_db


def start(study, server, budget=None, **settings):
    return start_judging(study, JudgePlan(models=[model(server, **settings)]), budget=budget)


def exported(study, *columns):
    return [tuple(row[CALL_COLUMNS.index(column)] for column in columns) for row in call_rows(study)]


def test_a_start_just_after_a_cancel_waits_for_the_calls_under_way(server, workers):
    first = start(study := make_study(8), server)
    workers.working()
    cancel_run(first)
    second = start(study, server)
    workers.working()
    assert f"Waiting for 4 calls that are still under way from run {first.pk}" in refreshed(second).message
    workers.finish()
    assert (len(server.requests), refreshed(first).done, refreshed(second).done, second.total) == (8, 4, 4, 4)


def test_no_call_is_sent_once_the_cancel_is_stored_even_if_the_worker_has_not_noticed(server, workers, monkeypatch):
    monkeypatch.setattr("judging.runs.recorder.CallRecorder.is_owned", lambda _: True)
    run = start(make_study(8), server)
    workers.working()
    cancel_run(run)
    workers.finish()
    assert (len(server.requests), refreshed(run).done) == (4, 4)


def test_another_judge_does_not_wait(server, workers):
    first = start(study := make_study(1), server)
    draining = workers.working()
    cancel_run(first)
    start(study, server, name="other")
    other = workers.working()
    # They share out the endpoint's slots.
    workers.move(draining)
    workers.move(other, 2)
    assert len(server.requests) == 2


def test_a_killed_workers_calls_are_listed_as_of_unknown_cost_even_after_a_cancel(server, workers):
    run = start(study := make_study(8), server, limit=3, price_in=1, price_out=1)
    workers.kill(workers.working())
    cancel_run(run)
    columns = "state", "failure", "label", "sent", "usage", "cost"
    assert exported(study, *columns) == [("under_way", "unanswered", "", True, "unknown", None)] * 3
    workers.let_leases_end()
    assert exported(study, *columns) == [("lost", "unanswered", "lost", True, "unknown", None)] * 3
    assert (run.calls.under_way().count(), run.calls.not_under_way().filter(usage="unknown").count()) == (0, 3)


def test_a_lost_call_keeps_its_reservation_against_the_budget(server, workers):
    run = start(make_study(8), server, budget=0.09, limit=1, price_in=0, price_out=1000, max_tokens=50)
    workers.kill(workers.working())
    workers.let_leases_end()
    workers.finish()
    assert (refreshed(run).state, "budget" in run.message, len(server.requests)) == ("stopped", True, 1)


def test_a_worker_that_was_thought_dead_sends_no_more_and_its_answers_are_not_asked_for_again(server, workers):
    run = start(make_study(6), server, limit=3)
    workers.kill(paused := workers.working())
    late, workers.held = workers.held, []
    workers.let_leases_end()
    # Its successor has room for one call, and has the other two in its queue.
    run.plan["models"][0]["limit"] = 1
    run.save(update_fields=["plan"])
    workers.working()
    workers.revive(paused)
    for held in late:
        workers.answer(held)
    workers.move(paused, 2)
    assert (paused.has_ended, len(paused.listed), Job.objects.count()) == (True, 3, 1)
    workers.finish()
    assert (len(server.requests), Rating.objects.count(), refreshed(run).done, run.total) == (7, 6, 6, 6)


def test_a_calls_lease_is_renewed_until_it_is_answered(server):
    run = start(make_study(1), server)
    recorder = sent(run, step := next(steps.sources(run)[0].steps))
    run.calls.update(leased_until=timezone.now())
    recorder.renew_leases()
    assert run.calls.under_way().count() == 1
    recorder.record_server_error(step, Answer(failure=Failure.UNAVAILABLE), given_up=False)
    recorder.renew_leases()
    assert run.calls.under_way().count() == 0


def test_the_engine_renews_leases_while_it_waits(server, monkeypatch):
    renewed, respond = threading.Event(), server.respond
    monkeypatch.setattr(running, "LEASE", timedelta(seconds=0.04))
    monkeypatch.setattr("judging.runs.recorder.CallRecorder.renew_leases", lambda _: renewed.set())
    server.respond = lambda request: respond(request) if renewed.wait(30) else error(401, "Never renewed")
    execute_run((run := start(make_study(1), server)).pk)
    assert refreshed(run).done == 1


def failing_once(function, problem):
    problems = [problem]

    def failing(*arguments, **options):
        result = function(*arguments, **options)
        if problems:
            raise problems.pop()
        return result

    return failing


def test_a_reply_outlasts_a_passing_database_error(server, monkeypatch):
    monkeypatch.setattr(steps, "store_ratings", failing_once(steps.store_ratings, OperationalError("locked")))
    run = judge(make_study(4), model(server, price_in=1, price_out=1))
    assert (run.done, len(server.requests), Rating.objects.count(), run.tokens_in) == (4, 4, 4, 400)


def test_a_waiting_command_outlasts_one_too(server, monkeypatch):
    execute_run((run := start(make_study(1), server)).pk)
    monkeypatch.setattr(command, "refreshed", failing_once(refreshed, OperationalError("connection lost")))
    command.wait_for(None, run, None)
    assert run.state == "finished"


@pytest.mark.parametrize(
    ("where", "name", "row"),
    [(steps, "store_ratings", ("ended", "not_stored", 100)), (Client, "ask", ("lost", "unanswered", 0))],
)
def test_an_error_in_the_engine_loses_no_other_call(server, monkeypatch, where, name, row):
    monkeypatch.setattr(where, name, failing_once(getattr(where, name), KeyError("a bug")))
    run = start(study := make_study(4), server)
    with pytest.raises(KeyError):
        execute_run(run.pk)
    assert sorted(exported(study, "state", "failure", "tokens_in")) == [("ended", "", 100)] * 3 + [row]
    execute_run(run.pk)
    assert (refreshed(run).done, run.total, len(server.requests)) == (4, 4, 5)


def test_an_answer_that_can_never_be_stored_is_paid_for_three_times_at_most(server, monkeypatch):
    monkeypatch.setattr(steps, "store_ratings", lambda *_, **__: {}["a bug"])
    monkeypatch.setattr(running, "RETRY_AFTER", timedelta())
    run = start(make_study(1), server)
    for _ in range(5):
        if job := running.claim():
            running.execute(job)
    assert (refreshed(run).state, len(server.requests), run.tokens_in) == ("stopped", 3, 300)


def test_the_export_says_what_is_known_of_each_calls_tokens(server):
    server.script = [error(500, "Oops"), Response(None), completion("{}", usage=None), completion("{}")]
    judge(study := make_study(2), model(server, limit=1, price_in=1, price_out=1))
    judge(study, model(server, "small", context_tokens=11, max_tokens=10, price_in=1, price_out=1))
    rows = [(*row, cost and "some") for *row, cost in exported(study, "sent", "usage", "label", "cost")]
    assert rows == [
        (True, "none", "status 500", 0),
        (True, "unknown", "connection dropped", None),
        (True, "estimated", "unreadable", "some"),
        (True, "counted", "unreadable", "some"),
        *[(False, "none", "too long", 0)] * 2,
    ]


@pytest.mark.parametrize("response", [None, error(500, "Your words were")])
def test_an_erasure_reaches_a_call_under_way_and_one_that_is_queued(server, workers, response):
    run = start(study := make_study(2), server, limit=1)
    workers.working()
    Item.objects.update(has_text=False)
    forget_calls(rater=study.raters.get(), conversation_items=list(study.items.values_list("pk", flat=True)))
    assert exported(study, "prompt") == [([],)]
    workers.answer_all(response)
    workers.finish()
    assert (exported(study, "prompt", "raw_reply", "cause"), len(server.requests)) == ([([], "", "")], 1)
    assert (refreshed(run).state, Rating.objects.count()) == ("finished", 0)


@pytest.mark.parametrize("is_under_way", [False, True])
def test_an_erasure_reaches_a_quotation_in_why_the_run_stopped(server, workers, is_under_way):
    run = start(study := make_study(1), server)
    workers.working()
    workers.answer_all(error(401, "Your words were SECRET"))
    if not is_under_way:
        workers.finish()
        assert "SECRET" in refreshed(run).message
    forget_calls(rater=study.raters.get(), conversation_items=[study.items.get().pk])
    workers.finish()
    assert (refreshed(run).state, "SECRET" in everything_stored()) == ("stopped", False)
    assert "[erased]" in run.message


def test_an_answer_for_a_deleted_study_stores_nothing(server, workers):
    start(study := make_study(2), server)
    workers.working()
    delete_rows(study)
    workers.finish()
    assert (Call.objects.count(), Rating.objects.count(), Job.objects.count()) == (0, 0, 0)


def test_calls_that_an_archive_caught_under_way_are_lost_in_its_copy(server, workers, tmp_path):
    start(study := make_study(2), server)
    workers.working()
    write_archive(study, tmp_path / "a.zip")
    assert exported(restore_archive(tmp_path / "a.zip", "copy"), "state") == [("lost",)] * 2
    assert exported(study, "state") == [("under_way",)] * 2


def test_the_same_start_joins_a_run_that_was_active_at_an_upgrade(server):
    run = start(study := make_study(1), server)
    del run.plan["models"][0]["schema_bounds"]
    run.save(update_fields=["plan"])
    assert start(study, server) == run


COUNTS = '{"usage": {"prompt_tokens": 9, "completion_tokens": 9}}'


@pytest.mark.parametrize(
    ("failure", "cause", "tokens", "raw", "expected"),
    [
        ("", "", 9, COUNTS, (True, "counted", 0)),
        ("", "", 9, '{"choices": []}', (True, "estimated", 0)),
        ("", "", 9, "", (True, "", 0)),
        ("unavailable", "The server answered 500: Oops.", 0, "Oops", (True, "none", 0)),
        ("unavailable", "No answer within the timeout of 1 s.", 0, "", (True, "unknown", None)),
        ("unavailable", "Cannot reach http://h: [Errno 111] Connection refused.", 0, "", (False, "none", 0)),
        ("unavailable", "Cannot reach http://h: Server disconnected.", 0, "", (None, "unknown", None)),
        ("too_long", "The prompt and max_tokens do not fit, so it was not sent.", 0, "", (False, "none", 0)),
    ],
)
def test_an_earlier_releases_calls_say_only_what_can_be_told(server, failure, cause, tokens, raw, expected):
    run = start(study := make_study(1), server)
    run.calls.create(
        failure=failure, cause=cause, tokens_in=tokens, tokens_out=tokens, raw_reply=raw, cost=0, prompt=[]
    )
    describe_old_calls(Call.objects.all())
    assert exported(study, "sent", "usage", "cost") == [expected]
