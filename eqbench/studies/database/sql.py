"""What the ORM cannot say, and the few queries in the rater's cycle that it takes far longer to build than to run."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model


def rows(sql: str, **parameters: int | str | datetime) -> list[tuple[Any, ...]]:
    # `connection` is a proxy, and each use of it is a look-up.
    database = connections[DEFAULT_DB_ALIAS]
    adapted = {
        name: database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value
        for name, value in parameters.items()
    }
    with database.cursor() as cursor:
        cursor.execute(sql, adapted)
        return cursor.fetchall() if cursor.description else []


def instances(models: tuple[type[Model], ...], source: str, **parameters: int | str) -> list[list[Any]]:
    """For each row of "SELECT ... FROM `source`", an instance of each model, or None where a left join found none."""
    found = []
    for row in rows(f"SELECT {_select_list(models)} FROM {source}", **parameters):
        values = iter(row)
        found.append([_instance(model, values) for model in models])
    return found


@cache
def _select_list(models: tuple[type[Model], ...]) -> str:
    return ", ".join(f'{one._meta.db_table}."{field.column}"' for one in models for field in one._meta.concrete_fields)


@cache
def _converters(model: type[Model]) -> list[tuple[Any, list[Any]]]:
    columns = (field.cached_col for field in model._meta.concrete_fields)
    return [(one, connection.ops.get_db_converters(one) + one.get_db_converters(connection)) for one in columns]


def _instance(model: type[Model], row: Iterator[Any]) -> Model | None:
    values, database = [], connections[DEFAULT_DB_ALIAS]
    for (column, converters), value in zip(_converters(model), row, strict=False):
        for convert in converters if value is not None else ():
            value = convert(value, column, database)
        values.append(value)
    return None if values[0] is None else model.from_db(DEFAULT_DB_ALIAS, (), values)


def save(row: Model, names: Sequence[str] = ()) -> None:
    """Inserts a new row. Of a stored one it writes the named fields, or else all."""
    database, meta, is_new = connections[DEFAULT_DB_ALIAS], row._meta, row._state.adding
    own = (one for one in meta.concrete_fields if not one.primary_key or (is_new and row.pk is not None))
    fields = [one for one in own if is_new or not names or one.name in names]
    values = [one.get_db_prep_save(getattr(row, one.attname), database) for one in fields]
    columns = [f'"{one.column}"' for one in fields]
    with database.cursor() as cursor:
        if is_new:
            cursor.execute(f"{_insertion(meta.db_table, columns)} RETURNING id", values)
            [(made,)] = cursor.fetchall()
            row.pk, row._state.adding, row._state.db = row.pk or made, False, DEFAULT_DB_ALIAS
        else:
            changes = ", ".join(f"{one} = %s" for one in columns)
            key = meta.pk.get_db_prep_save(row.pk, database)
            cursor.execute(f"UPDATE {meta.db_table} SET {changes} WHERE id = %s", [*values, key])


def _insertion(table: str, columns: list[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"


def execute_many(sql: str, values: Iterable[tuple[object, ...]]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql, values)  # type: ignore[arg-type]


def insert(model: type[Model], names: Sequence[str], values: Iterable[tuple[object, ...]]) -> None:
    """Plain values for the named columns, and each other field's default, in a fraction of bulk_create's time."""
    others = [one for one in model._meta.concrete_fields if one.column not in names and not one.primary_key]
    defaults = tuple(one.get_db_prep_save(one.get_default(), connection) for one in others)
    columns = [f'"{name}"' for name in (*names, *(one.column for one in others))]
    execute_many(_insertion(model._meta.db_table, columns), (row + defaults for row in values))


def id_list(ids: list[int]) -> str:
    return ", ".join(f"{one:d}" for one in ids)


def lock(table: str, ids: list[int]) -> None:
    """Until the transaction ends. SQLite needs none: there a transaction holds the database's one write lock."""
    if connection.features.has_select_for_update and ids:
        rows(f"SELECT id FROM {table} WHERE id IN ({id_list(ids)}) ORDER BY id FOR NO KEY UPDATE")


def prefer_an_index_to_sorting() -> None:
    """Until the transaction ends. PostgreSQL would test and sort the whole queue for its first few items.

    It would also compile the query first, as it takes that for a long one.
    """
    if connection.vendor == "postgresql":
        rows("SELECT set_config('enable_sort', 'off', true), set_config('jit', 'off', true)")


def refresh_statistics() -> None:
    """PostgreSQL's. After a large load and until autovacuum comes round, its plan for the next item takes a second."""
    if connection.vendor == "postgresql":
        rows("ANALYZE studies_item, studies_rating, studies_rater, studies_transcript, studies_draw")


def empty_the_write_ahead_log() -> None:
    """SQLite's, which would otherwise hold deleted rows until it is reused."""
    if connection.vendor == "sqlite":
        rows("PRAGMA wal_checkpoint(TRUNCATE)")
