"""The job that keeps the search index up to date. It waits for loads, and gives way to raters."""

import time
from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError
from django.utils import timezone

from eqbench.jobs.running import Postponed, enqueue, shutting_down
from eqbench.studies.models import Load, Rating
from eqbench.studies.search import building

JOB = "index"
# A load that was killed is never marked as finished.
LONGEST_LOAD, RATING_LATELY = timedelta(minutes=15), timedelta(seconds=30)
# While ratings arrive, it rests for this many times as long as it has worked.
REST = 9
# After this, other jobs get their turn at a worker.
TURN_SECONDS = 30


def start_indexing(**_: object) -> None:
    """Goes by what is stored, so it does not matter how an item came to be there."""
    # The dispatcher itself reports a database that is out of reach.
    with suppress(DatabaseError):
        if not _is_loading() and building.is_behind():
            enqueue(JOB, 0)


def build_index(_subject: int) -> None:
    started = rested = time.monotonic()
    for _ in building.steps():
        if _is_loading():
            return
        if _is_rating():
            shutting_down.wait(REST * min(time.monotonic() - rested, 1))
        rested = time.monotonic()
        if shutting_down.is_set() or rested - started > TURN_SECONDS:
            raise Postponed


def _is_loading() -> bool:
    return Load.objects.filter(finished_at=None, undone_at=None, created_at__gt=timezone.now() - LONGEST_LOAD).exists()


def _is_rating() -> bool:
    newest = Rating.objects.order_by("pk").values_list("created_at", flat=True).last()
    return newest is not None and abs(timezone.now() - newest) < RATING_LATELY
