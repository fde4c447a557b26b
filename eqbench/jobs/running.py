"""Adding jobs and running them. A handler may run more than once, and must not mind."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from eqbench.jobs.models import Job

LEASE = timedelta(seconds=60)
RETRY_AFTER = timedelta(seconds=10)
MAX_ATTEMPTS = 3
logger = logging.getLogger(__name__)


def enqueue(kind: str, subject: int) -> None:
    """Does nothing if the same job is waiting or running."""
    Job.objects.bulk_create([Job(kind=kind, subject=subject)], ignore_conflicts=True)


def last_failure(kind: str, subject: int) -> str | None:
    """Why the job was given up, if it has not succeeded since."""
    failed = Job.objects.filter(kind=kind, subject=subject, state=Job.State.FAILED)
    return failed.order_by("pk").values_list("error", flat=True).last()


def run_job(job_id: int) -> None:
    """Runs the job if it is due and nobody else takes it first."""
    now = timezone.now()
    if not (job := Job.objects.due(now).filter(pk=job_id).first()):
        return
    unclaimed = Job.objects.due(now).filter(pk=job_id, attempts=job.attempts)
    if job.attempts >= MAX_ATTEMPTS:
        unclaimed.update(state=Job.State.FAILED, error=job.error or "Its worker stopped each time.")
        return
    if not unclaimed.update(due_at=now + LEASE, attempts=F("attempts") + 1):
        return
    own = Job.objects.filter(pk=job_id, attempts=job.attempts + 1)
    try:
        with _keeping_lease(own):
            import_string(settings.JOB_HANDLERS[job.kind])(job.subject)
    except Exception as error:
        logger.exception("The job %s %s failed.", job.kind, job.subject)
        own.update(due_at=timezone.now() + RETRY_AFTER, announced_at=None, error=f"{type(error).__name__}: {error}")
    else:
        Job.objects.filter(kind=job.kind, subject=job.subject, pk__lte=job_id).delete()


@contextmanager
def _keeping_lease(job: QuerySet[Job]) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE.total_seconds() / 3):
            try:
                job.update(due_at=timezone.now() + LEASE)
            except DatabaseError:
                logger.exception("Could not renew a job's lease.")
            finally:
                connection.close()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
