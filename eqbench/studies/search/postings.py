"""Which texts have which words, in the database's own inverted index: FTS5 on SQLite, and GIN on PostgreSQL.

It holds the numbers of `Word` and `TextNumber`, and no text. Since a word is a whole token, a look-up needs no recheck.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db import connection, transaction

from eqbench.studies.database import sql
from eqbench.studies.database.transactions import snapshot

TABLE = "studies_postings"
# Any number would do that no other program locks in this database.
_LOCK = int.from_bytes(b"eqbench")


def _on_sqlite() -> bool:
    return connection.vendor == "sqlite"


def exist() -> bool:
    """The migration makes no table where SQLite was built without FTS5."""
    return not _on_sqlite() or bool(sql.rows("SELECT 1 FROM sqlite_master WHERE name = %(name)s", name=TABLE))


def lock() -> None:
    """Keeps other writers of the index out until the transaction ends. No study's lock may be taken after it."""
    if not _on_sqlite():
        sql.rows("SELECT pg_advisory_xact_lock(%(key)s)", key=_LOCK)


@contextmanager
def unchanging() -> Iterator[None]:
    """Lets several look-ups see the same index."""
    if connection.in_atomic_block:
        lock()
    with snapshot():
        yield


def last_text() -> int:
    """Returns the number up to which every text is indexed."""
    found = sql.rows(f"SELECT rowid FROM {TABLE} ORDER BY rowid DESC LIMIT 1") if exist() else []
    return int(found[0][0]) if found else 0


def add(words_by_text: Mapping[int, Iterable[str]]) -> None:
    """The caller holds the lock, and gives the texts that follow the last one."""
    template = "{}" if _on_sqlite() else "{{{}}}"
    values = [(text, template.format(",".join(words))) for text, words in words_by_text.items()]
    sql.execute_many(f"INSERT INTO {TABLE} (rowid, words) VALUES (%s, %s)", values)


def settle() -> None:
    """Moves PostgreSQL's newest entries from a list, which every look-up would read, into the index proper."""
    if not _on_sqlite():
        sql.rows(f"SELECT gin_clean_pending_list('{TABLE}_words')")
        sql.rows("ANALYZE studies_searchentry, studies_textnumber, studies_word")


def texts_with_any(words: Sequence[int]) -> str:
    """Returns the texts' numbers with commas between them, which is ten times as quick as a row for each."""
    if _on_sqlite():
        query = f"SELECT group_concat(rowid) FROM {TABLE} WHERE {TABLE} MATCH %(words)s"
        return sql.rows(query, words=" OR ".join(map(str, words)))[0][0] or ""
    query = f"SELECT string_agg(rowid::text, ',') FROM {TABLE} WHERE words && ARRAY[{sql.id_list(list(words))}]"
    with transaction.atomic():
        # For a common word the planner would read every row's list. The rollback restores the settings.
        sql.rows("SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)")
        found = sql.rows(query)[0][0] or ""
        transaction.set_rollback(True)
    return found


def forget(digests: Sequence[str]) -> None:
    """Erases texts from the index, in the caller's transaction. If any was indexed, the index is emptied to be rebuilt.

    Nothing less erases them. FTS5 keeps a deleted row's terms until all its segments are merged, and SQLite leaves
    copies of short rows, such as words, in the free space of pages that are still in use.
    """
    lock()
    with connection.cursor() as cursor:
        marks = ", ".join(["%s"] * len(digests))
        cursor.execute(f"DELETE FROM studies_textnumber WHERE digest IN ({marks}) RETURNING id", digests)
        numbers = [number for (number,) in cursor.fetchall()]
    if numbers and min(numbers) <= last_text():
        sql.rows(f"INSERT INTO {TABLE} ({TABLE}) VALUES ('delete-all')" if _on_sqlite() else f"DELETE FROM {TABLE}")
        sql.rows("DELETE FROM studies_word")
        transaction.on_commit(sql.empty_the_write_ahead_log, robust=True)
