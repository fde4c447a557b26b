"""Runs a job in a process of its own, at a lower priority.

Python runs one thread at a time, so a thread that computes would hold up every request that its server is answering.
"""

import os
import signal

import django

from eqbench.processes import run_in_a_process

_NICENESS = 5


def execute_apart(job_id: int, attempts: int) -> None:
    """Waits for it. If the process is killed, the job's lease runs out, and it comes due again."""
    run_in_a_process(_execute, job_id, attempts)


def _execute(job_id: int, attempts: int) -> None:
    # Ctrl+C reaches this process too, and it is for the server to say how long its jobs may go on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    django.setup()
    from eqbench.jobs.models import Job
    from eqbench.jobs.running import execute

    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    if job := Job.objects.filter(pk=job_id, attempts=attempts).first():
        execute(job)
