import pytest
from django.utils import timezone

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
