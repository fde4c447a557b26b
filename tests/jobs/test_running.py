import threading

import pytest
from django.utils import timezone

from eqbench.jobs import dispatching
from eqbench.jobs.models import Job
from eqbench.jobs.running import enqueue, last_failure, run_job

pytestmark = pytest.mark.django_db


@pytest.fixture
def handle(settings, monkeypatch):
    settings.JOB_HANDLERS = {"test": "eqbench.jobs.handler_under_test"}
    return lambda handler: monkeypatch.setattr("eqbench.jobs.handler_under_test", handler, raising=False)


def run_due_jobs():
    for job in Job.objects.all():
        run_job(job.pk)


def time_passes():
    Job.objects.update(due_at=timezone.now())
    run_due_jobs()


def test_a_job_runs_once_however_often_it_is_added_or_announced(handle):
    calls = []

    def handler(subject):
        calls.append(subject)
        enqueue("test", subject)
        run_job(Job.objects.get().pk)

    handle(handler)
    enqueue("test", 7)
    enqueue("test", 7)
    run_due_jobs()
    assert (calls, Job.objects.count()) == ([7], 0)


def test_a_failing_job_is_tried_three_times_and_says_why_until_it_succeeds(handle):
    calls = []
    handle(lambda subject: calls.append(subject) or 1 / 0)
    enqueue("test", 7)
    run_due_jobs()
    run_due_jobs()
    assert calls == [7]
    for _ in range(5):
        time_passes()
    assert (calls, last_failure("test", 7)) == ([7] * 3, "ZeroDivisionError: division by zero")
    handle(calls.append)
    enqueue("test", 7)
    run_due_jobs()
    assert last_failure("test", 7) is None


def test_the_job_of_a_worker_that_died_comes_due_again(handle):
    def die(subject):
        raise SystemExit

    handle(die)
    enqueue("test", 7)
    with pytest.raises(SystemExit):
        run_due_jobs()
    calls = []
    handle(calls.append)
    run_due_jobs()
    assert calls == []
    time_passes()
    assert calls == [7]


def test_jobs_that_compute_get_a_few_processes_and_hold_up_no_other_job(monkeypatch):
    started, finish = [], threading.Event()

    def start(job, run=None):
        started.append((job.kind, bool(run)))
        threads.append(threading.Thread(target=finish.wait))
        threads[-1].start()
        return threads[-1]

    monkeypatch.setattr(dispatching, "execute_in_background", start)
    monkeypatch.setattr(dispatching, "MOST_PROCESSES", 1)
    threads = []
    for kind in ("report", "leaderboard", "reply"):
        enqueue(kind, 1)
    dispatching.dispatch_due_jobs()
    finish.set()
    assert started == [("report", True), ("reply", False)]
    threads[0].join()
    dispatching.dispatch_due_jobs()
    assert started[2:] == [("leaderboard", True)]
