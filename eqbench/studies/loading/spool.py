"""A load's facts and texts in a temporary file, so that a study of any size loads in a fixed amount of memory."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from eqbench.studies.loading.facts import Batch, Facts
from eqbench.studies.loading.packing import packed, unpacked
from eqbench.studies.loading.retests import RetestSorter, has_repeats
from eqbench.studies.loading.spellings import respelled
from eqbench.studies.readers.records import PairRecord, RatedItem
from eqbench.studies.readers.spellings import Spellings

# These are small enough that raters wait only briefly for a batch's transaction on SQLite.
CONVERSATIONS_PER_BATCH, RATINGS_PER_BATCH, CHARACTERS_PER_BATCH = 500, 2000, 5_000_000
RECORDS_IN_MEMORY = 20_000


class Spool:
    def __init__(self, spellings: Spellings | None = None) -> None:
        self.spellings = spellings or Spellings()
        self.raters: dict[str, Facts] = {}
        self.records = 0
        self.retests = RetestSorter()
        self._in_memory: dict[tuple[bool, str], Batch] = defaultdict(Batch)
        self._has_flushed = False
        self._rows = self._rows_read = self._texts = self._characters = 0
        # Whether a person's rows may be retests, or contradict each other.
        self._has_repeats = False
        # An empty name makes a temporary file that is deleted at once, and so goes with the process.
        self._database = sqlite3.connect("")
        self._database.executescript("""
            PRAGMA page_size = 32768;
            PRAGMA cache_size = -8000;
            PRAGMA journal_mode = OFF;
            CREATE TABLE texts (digest TEXT UNIQUE, messages TEXT);
            CREATE TABLE pairs (record BLOB);
            CREATE TABLE facts (is_pair INTEGER, key TEXT, items BLOB, ratings BLOB);
            CREATE INDEX in_order ON facts (is_pair, key);
        """)

    def close(self) -> None:
        self._database.close()

    def count_records(self, count: int = 1) -> None:
        self.records += count
        if self.records % RECORDS_IN_MEMORY < count:
            self._flush()

    def about(self, key: str, *, is_pair: bool = False) -> Batch:
        """Returns the facts about one conversation or pair, to be added to. They all go into the same batch."""
        return self._in_memory[is_pair, key]

    def add_text(self, digest: str, messages: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", (digest, messages))
        self._texts, self._characters = self._texts + 1, self._characters + len(messages)

    def texts(self, digests: Iterable[str]) -> Iterator[tuple[str, str]]:
        return (self._database.execute("SELECT * FROM texts WHERE digest = ?", (key,)).fetchone() for key in digests)

    def add_pair(self, record: PairRecord | RatedItem) -> None:
        self._database.execute("INSERT INTO pairs VALUES (?)", (pickle.dumps(record),))

    def pairs(self) -> Iterator[PairRecord | RatedItem]:
        return (pickle.loads(record) for (record,) in self._database.execute("SELECT * FROM pairs ORDER BY rowid"))

    @property
    def is_one_batch(self) -> bool:
        return not self._has_flushed and len(self._in_memory) <= self._batch_size

    @property
    def _batch_size(self) -> int:
        """Long conversations go fewer at a time."""
        fitting = CHARACTERS_PER_BATCH * self._texts // self._characters if self._texts else CONVERSATIONS_PER_BATCH
        return min(CONVERSATIONS_PER_BATCH, max(1, fitting))

    @property
    def share_read(self) -> float:
        """How far the latest pass over the batches has come."""
        return self._rows_read / (self._rows or len(self._in_memory)) if self._rows_read else 1

    def find_retests(self) -> None:
        """Looks over all of people's rows. It comes after the last record, and before the first batch."""
        if self._has_flushed:
            self._flush()
        self._has_repeats = self._has_repeats or any(map(has_repeats, self._not_seen_whole()))
        if self._has_repeats:
            for batch in self._unsorted_batches() if self._has_flushed else self._in_memory.values():
                self.retests.observe(batch)
            self.retests.refuse_suspect_files()

    def batches(self, *, with_ratings: bool = True) -> Iterator[Batch]:
        """Yields conversations before their pairs. Facts that contradict each other are refused here.

        Without ratings it is quicker. They come all the same if they could contradict each other.
        """
        unsorted = self._unsorted_batches(with_ratings or self._has_repeats)
        return (self.retests.sorted(respelled(batch, self.spellings)) for batch in unsorted)

    def _not_seen_whole(self) -> Iterable[Batch]:
        """Returns each conversation or pair whose ratings no flush has seen together."""
        if not self._has_flushed:
            return self._in_memory.values()
        return self._merged("""
            SELECT * FROM facts WHERE (is_pair, key) IN (
                SELECT is_pair, key FROM facts GROUP BY is_pair, key HAVING COUNT(ratings) > 1
            )
        """)

    def _merged(self, query: str) -> Iterator[Batch]:
        """Yields all that the rows say about each conversation or pair."""
        self._rows_read = 0
        for _, rows in groupby(self._database.execute(f"{query} ORDER BY is_pair, key, rowid"), itemgetter(0, 1)):
            first, *others = [unpacked(items, ratings) for _, _, items, ratings in rows]
            for other in others:
                first.merge(other)
            self._rows_read += 1 + len(others)
            yield first

    def _in_order(self, with_ratings: bool) -> Iterator[Batch]:
        if self._has_flushed:
            self._flush()
            yield from self._merged(f"SELECT is_pair, key, items, {'ratings' if with_ratings else 'NULL'} FROM facts")
            return
        keys = sorted(self._in_memory, key=lambda key: (key[0], key[1].casefold()))
        for count, key in enumerate(keys, start=1):
            part, self._rows_read = self._in_memory[key], count
            yield part if with_ratings else Batch(part.transcripts, part.pairs, part.subsets)

    def _unsorted_batches(self, with_ratings: bool = True) -> Iterator[Batch]:
        batch, size = Batch(), self._batch_size
        if self.is_one_batch:
            for part in self._in_memory.values():
                batch.merge(part)
            yield batch
            return
        for part in self._in_order(with_ratings):
            batch.merge(part)
            if max(len(batch.transcripts), len(batch.pairs)) >= size or len(batch.ratings) >= RATINGS_PER_BATCH:
                yield batch
                batch = Batch()
        if batch.transcripts or batch.pairs:
            yield batch

    def _flush(self) -> None:
        self._has_repeats = self._has_repeats or any(map(has_repeats, self._in_memory.values()))
        rows = ((is_pair, key.casefold(), *packed(batch)) for (is_pair, key), batch in self._in_memory.items())
        self._database.executemany("INSERT INTO facts VALUES (?, ?, ?, ?)", rows)
        self._rows += len(self._in_memory)
        self._in_memory.clear()
        self._has_flushed = True
