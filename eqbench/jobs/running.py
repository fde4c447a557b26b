"""Adds and runs jobs. A handler may run more than once, so it must be idempotent."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from weakref import WeakSet

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone
from django.utils.module_loading import import_string

from eqbench.jobs.models import Job

LEASE = timedelta(seconds=20)
RETRY_AFTER = timedelta(seconds=10)
MAX_ATTEMPTS = 3
GRACE_SECONDS = 30
logger = logging.getLogger(__name__)
# Set when this process is asked to stop. A long handler watches it, and raises Postponed.
shutting_down = threading.Event()
_threads: WeakSet[threading.Thread] = WeakSet()


class Postponed(Exception):
    """The job is not done, and any worker may go on with it."""


def enqueue(kind: str, subject: int, *, after: timedelta = timedelta()) -> None:
    """Does nothing if the same job is waiting or running."""
    Job.objects.bulk_create([Job(kind=kind, subject=subject, due_at=timezone.now() + after)], ignore_conflicts=True)


def enqueue_by(kind: str, subject: int, due_at: datetime) -> None:
    """Adds the job, or brings it forward if it has not begun. Asking again writes nothing, so any visit may ask."""
    same = Job.objects.filter(kind=kind, subject=subject, state=Job.State.OPEN)
    if not same.exists():
        Job.objects.bulk_create([Job(kind=kind, subject=subject, due_at=due_at)], ignore_conflicts=True)
    elif (later := same.filter(attempts=0, due_at__gt=due_at)).exists():
        later.update(due_at=due_at)


def restart(kind: str, subject: int) -> None:
    """Adds the job anew, with all its attempts. A worker that is still on the old one can no longer end it."""
    Job.objects.filter(kind=kind, subject=subject).delete()
    enqueue(kind, subject)


def restart_if_spent(kind: str, subject: int) -> None:
    """A user who asks for the work again must not be told that its last attempt was used up."""
    if Job.objects.filter(kind=kind, subject=subject, attempts__gte=MAX_ATTEMPTS).exists():
        restart(kind, subject)


def last_failure(kind: str, subject: int) -> str | None:
    """Returns why the job was given up, if it has not succeeded since."""
    failed = Job.objects.filter(kind=kind, subject=subject, state=Job.State.FAILED)
    return failed.order_by("pk").values_list("error", flat=True).last()


def run_job(job_id: int) -> None:
    """A job that only waits for a server gets a thread of its own, so that it keeps no other job from a worker."""
    if job := claim(pk=job_id):
        (execute_in_background if job.kind in settings.WAITING_JOBS else execute)(job)


def claim(**which: object) -> Job | None:
    """Returns the job, if it is due and nobody else takes it first."""
    now = timezone.now()
    if not (job := Job.objects.due(now).filter(**which).first()):
        return None
    unclaimed = Job.objects.due(now).filter(pk=job.pk, attempts=job.attempts)
    if job.attempts >= MAX_ATTEMPTS:
        unclaimed.update(state=Job.State.FAILED, error=job.error or "Its worker stopped each time.")
        return None
    job.attempts += 1
    return job if unclaimed.update(due_at=now + LEASE, announced_at=None, attempts=job.attempts) else None


def execute(job: Job) -> None:
    own = Job.objects.filter(pk=job.pk, attempts=job.attempts)
    try:
        with renewing(lambda: own.update(due_at=lease_end())):
            import_string(settings.JOB_HANDLERS[job.kind])(job.subject)
    except Postponed:
        own.update(due_at=timezone.now(), attempts=job.attempts - 1)
    except Exception as error:
        logger.exception("The job %s %s failed.", job.kind, job.subject)
        own.update(due_at=timezone.now() + RETRY_AFTER, error=f"{type(error).__name__}: {error}")
    else:
        Job.objects.filter(kind=job.kind, subject=job.subject, pk__lte=job.pk).delete()


def execute_in_background(job: Job, run: Callable[[Job], None] = execute) -> threading.Thread:
    def work() -> None:
        try:
            run(job)
        finally:
            connection.close()

    thread = threading.Thread(target=work, daemon=True)
    _threads.add(thread)
    thread.start()
    return thread


@contextmanager
def graceful_shutdown() -> Iterator[None]:
    """On Ctrl+C or SIGTERM, gives this process's jobs a while to store what they have."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        yield
    finally:
        shutting_down.set()
        deadline = time.monotonic() + GRACE_SECONDS
        for thread in list(_threads):
            thread.join(max(0, deadline - time.monotonic()))


def lease_end() -> datetime:
    return timezone.now() + LEASE


@contextmanager
def renewing(renew_lease: Callable[[], object]) -> Iterator[None]:
    """Renews a lease from a thread of its own, for as long as the block lasts."""
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE.total_seconds() / 4):
            try:
                renew_lease()
            except DatabaseError:
                logger.exception("Could not renew a lease.")
            finally:
                connection.close()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
