"""Polls for due jobs. Requests only write rows, so none of them depends on Redis."""

import logging
import threading
import time
from datetime import timedelta
from itertools import count

from django.conf import settings
from django.db import close_old_connections
from django.dispatch import Signal
from django.utils import timezone

from eqbench.errors import Refusal
from eqbench.jobs import broker
from eqbench.jobs.apart import execute_apart
from eqbench.jobs.models import Job
from eqbench.jobs.running import claim, execute_in_background, shutting_down

POLL_SECONDS = 1
PAUSE_AFTER_ERROR_SECONDS = 5
# Redis may have lost the message. A second one is harmless.
ANNOUNCE_AGAIN_AFTER = timedelta(seconds=30)
# Each holds a study's scores in its memory.
MOST_PROCESSES = 3
_waiting_for_a_process: list[threading.Thread] = []
logger = logging.getLogger(__name__)
# Sent at the start and then about once a minute, for what must be done on an idle server too.
housekeeping, _POLLS_A_MINUTE = Signal(), 60 // POLL_SECONDS


def dispatch_due_jobs() -> None:
    """Starts each due job in a thread or a process, or with Redis tells the Celery workers of it."""
    now = timezone.now()
    due = Job.objects.due(now).exclude(announced_at__gt=now - ANNOUNCE_AGAIN_AFTER)
    for job_id, kind in list(due.order_by("due_at").values_list("pk", "kind")):
        if settings.REDIS_URL:
            _announce(job_id)
            due.filter(pk=job_id).update(announced_at=now)
        elif kind in settings.COMPUTING_JOBS:
            _start_apart(job_id)
        elif job := claim(pk=job_id):
            execute_in_background(job)


def _start_apart(job_id: int) -> None:
    _waiting_for_a_process[:] = filter(threading.Thread.is_alive, _waiting_for_a_process)
    if len(_waiting_for_a_process) < MOST_PROCESSES and (job := claim(pk=job_id)):
        _waiting_for_a_process.append(execute_in_background(job, lambda job: execute_apart(job.pk, job.attempts)))


def _announce(job_id: int) -> None:
    from eqbench.jobs.celery import run_job_task

    try:
        run_job_task.apply_async((job_id,), retry=False)
    except Exception as error:
        raise Refusal(broker.explained(error).text) from error


def dispatch_forever() -> None:
    if problem := broker.problem():
        logger.error("Background jobs will wait: %s", problem.text)
    polls = count()
    while not shutting_down.is_set():
        if next(polls) % _POLLS_A_MINUTE == 0:
            housekeeping.send_robust(None)
        try:
            close_old_connections()
            dispatch_due_jobs()
        except Exception as error:
            logger.error("Background jobs are waiting: %s", error)
            time.sleep(PAUSE_AFTER_ERROR_SECONDS)
        time.sleep(POLL_SECONDS)


def start_dispatching() -> None:
    threading.Thread(target=dispatch_forever, name="jobs", daemon=True).start()
