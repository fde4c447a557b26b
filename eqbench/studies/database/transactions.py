"""Long work that leaves raters their turn: many short writes, or one read of a single moment."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from eqbench.studies.database.sql import rows

_LONGEST_PAUSE_SECONDS, _COMPANY_LASTS_SECONDS = 0.12, 60
_company = threading.local()


@contextmanager
def taking_a_turn() -> Iterator[None]:
    """One of many transactions in a row. SQLite has no queue for its write lock, so each leaves a gap for others."""
    is_shared, started = connection.vendor == "sqlite" and not connection.in_atomic_block, time.monotonic()
    with transaction.atomic():
        yield
    if is_shared and _others_write():
        time.sleep(min(_LONGEST_PAUSE_SECONDS, (time.monotonic() - started) / 4))


def _others_write() -> bool:
    """Whether another connection has lately committed, as a rater's soon does in the gaps that come by themselves."""
    version = rows("PRAGMA data_version")
    if getattr(_company, "version", version) != version:
        _company.until = time.monotonic() + _COMPANY_LASTS_SECONDS
    _company.version = version
    return time.monotonic() < getattr(_company, "until", 0)


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the same moment, and no writer waits for it."""
    if connection.in_atomic_block:
        yield
        return
    # SQLite's usual transaction would take the write lock.
    if connection.vendor == "sqlite":
        rows("BEGIN DEFERRED")
        try:
            yield
        finally:
            rows("ROLLBACK")
    else:
        with transaction.atomic():
            rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
