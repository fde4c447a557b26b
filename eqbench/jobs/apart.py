"""Runs a job in a process of its own, at a lower priority.

Python runs one thread at a time, so a thread that computes would hold up every request that its server is answering.
"""

import multiprocessing
import os
import signal

import django

_NICENESS = 5


def execute_apart(job_id: int, attempts: int) -> None:
    """Waits for it. If the process is killed, the job's lease runs out, and it comes due again."""
    process = multiprocessing.get_context("spawn").Process(target=_execute, args=(job_id, attempts), daemon=True)
    process.start()
    process.join()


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
