"""A load's claims and texts on disk, so that a study of any size loads in a fixed amount of memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from eqbench.studies.loading.facts import Batch
from eqbench.studies.readers.records import PairRecord

# Small enough that raters wait only briefly for a batch's transaction on SQLite.
CONVERSATIONS_A_BATCH, RATINGS_A_BATCH = 250, 1000


class Topic(NamedTuple):
    """A conversation, or a pair. All that is claimed about one goes into one batch."""

    is_a_pair: bool
    key: str


class Spool:
    def __init__(self) -> None:
        # An empty name makes a temporary file that is deleted at once, and so goes with the process.
        self._database = sqlite3.connect("")
        self._database.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE texts (digest TEXT UNIQUE, messages TEXT);
            CREATE TABLE pairs (record BLOB);
            CREATE TABLE claims (is_a_pair INTEGER, key TEXT, batch BLOB);
            CREATE INDEX in_order ON claims (is_a_pair, key);
        """)

    def close(self) -> None:
        self._database.close()

    def keep_text(self, digest: str, messages: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", (digest, messages))

    def texts(self, digests: Iterable[str]) -> Iterator[tuple[str, str]]:
        return (self._database.execute("SELECT * FROM texts WHERE digest = ?", (one,)).fetchone() for one in digests)

    def keep_pair(self, record: PairRecord) -> None:
        self._database.execute("INSERT INTO pairs VALUES (?)", (pickle.dumps(record),))

    def pairs(self) -> Iterator[PairRecord]:
        return (pickle.loads(record) for (record,) in self._database.execute("SELECT * FROM pairs ORDER BY rowid"))

    def keep(self, by_topic: Mapping[Topic, Batch]) -> None:
        rows = ((topic.is_a_pair, topic.key.casefold(), pickle.dumps(batch)) for topic, batch in by_topic.items())
        self._database.executemany("INSERT INTO claims VALUES (?, ?, ?)", rows)

    def batches(self) -> Iterator[Batch]:
        """Conversations before their pairs. Claims that contradict each other are refused here."""
        batch, rows = Batch(), self._database.execute("SELECT * FROM claims ORDER BY is_a_pair, key, rowid")
        for _, own in groupby(rows, key=lambda row: row[:2]):
            for *_, claims in own:
                batch.merge(pickle.loads(claims))
            if (
                max(len(batch.items), len(batch.pairs)) >= CONVERSATIONS_A_BATCH
                or len(batch.ratings) >= RATINGS_A_BATCH
            ):
                yield batch
                batch = Batch()
        if batch.items or batch.pairs:
            yield batch
