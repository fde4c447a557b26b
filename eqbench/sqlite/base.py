"""Waits for the write lock in short steps.

SQLite's own wait soon sleeps for 25 ms and then 100 ms at a time. A rater holds the lock for about one, so it would
stand free while others slept, and they would miss the pauses that a load leaves for them.
"""

import sqlite3
import time

from django.db import OperationalError
from django.db.backends.sqlite3 import base

SHORTEST_SLEEP_SECONDS, LONGEST_SLEEP_SECONDS = 0.0003, 0.1
SHARE_OF_THE_WAIT = 0.05


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        timeout, started = self.settings_dict["OPTIONS"]["timeout"], time.monotonic()
        self.connection.execute("PRAGMA busy_timeout = 0")
        try:
            while True:
                try:
                    return super()._start_transaction_under_autocommit()  # type: ignore[misc,no-any-return]
                except OperationalError as error:
                    if not _is_busy(error) or (waited := time.monotonic() - started) > timeout:
                        raise
                time.sleep(min(SHORTEST_SLEEP_SECONDS + SHARE_OF_THE_WAIT * waited, LONGEST_SLEEP_SECONDS))
        finally:
            # A write outside a transaction still relies on SQLite's own wait.
            self.connection.execute(f"PRAGMA busy_timeout = {1000 * timeout:.0f}")


def _is_busy(error: OperationalError) -> bool:
    # The higher bytes only say why it is busy.
    return getattr(error.__cause__, "sqlite_errorcode", 0) % 256 == sqlite3.SQLITE_BUSY
