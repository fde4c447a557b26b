"""Transactions for long work that must not keep raters waiting."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from eqbench.studies.database.sql import rows

_LONGEST_PAUSE_SECONDS, _OTHER_WRITER_SECONDS = 0.12, 60
_other_writers = threading.local()


@contextmanager
def short_transaction() -> Iterator[None]:
    """Runs one of many transactions in a row, then pauses for others, since SQLite's write lock has no queue."""
    is_shared, started = connection.vendor == "sqlite" and not connection.in_atomic_block, time.monotonic()
    with transaction.atomic():
        yield
    if is_shared and _others_write():
        time.sleep(min(_LONGEST_PAUSE_SECONDS, (time.monotonic() - started) / 4))


def _others_write() -> bool:
    """Tells whether another connection has committed lately, as a rater's soon does between two batches."""
    version = rows("PRAGMA data_version")
    if getattr(_other_writers, "version", version) != version:
        _other_writers.until = time.monotonic() + _OTHER_WRITER_SECONDS
    _other_writers.version = version
    return time.monotonic() < getattr(_other_writers, "until", 0)


@contextmanager
def snapshot() -> Iterator[None]:
    """Lets every query inside see the same moment, without making a writer wait."""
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
