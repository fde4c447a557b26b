"""Plain SQL, for what the ORM cannot express or takes far longer to build than the database takes to run."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, groupby
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

# The oldest SQLite takes no more in a statement.
_MOST_PARAMETERS = 999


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
    """Runs "SELECT ... FROM `source`". Each row has an instance of each model, or None for an empty left join."""
    found = []
    for row in rows(f"SELECT {_select_list(models)} FROM {source}", **parameters):
        values = iter(row)
        found.append([_instance(model, values) for model in models])
    return found


@cache
def _select_list(models: tuple[type[Model], ...]) -> str:
    return ", ".join(
        f'{model._meta.db_table}."{field.column}"' for model in models for field in model._meta.concrete_fields
    )


@cache
def _converters(model: type[Model]) -> list[tuple[Any, list[Any]]]:
    columns = (field.cached_col for field in model._meta.concrete_fields)
    return [
        (column, connection.ops.get_db_converters(column) + column.get_db_converters(connection)) for column in columns
    ]


def _instance(model: type[Model], row: Iterator[Any]) -> Model | None:
    values, database = [], connections[DEFAULT_DB_ALIAS]
    for (column, converters), value in zip(_converters(model), row, strict=False):
        for convert in converters if value is not None else ():
            value = convert(value, column, database)
        values.append(value)
    return None if values[0] is None else model.from_db(DEFAULT_DB_ALIAS, (), values)


def save(row: Model, names: Sequence[str] = ()) -> None:
    """Inserts a new row, or updates the named fields of a stored one. With no names, all are updated."""
    database, meta, is_new = connections[DEFAULT_DB_ALIAS], row._meta, row._state.adding
    writable = (field for field in meta.concrete_fields if not field.primary_key or (is_new and row.pk is not None))
    fields = [field for field in writable if is_new or not names or field.name in names]
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
    columns = [f'"{field.column}"' for field in fields]
    with database.cursor() as cursor:
        if is_new:
            cursor.execute(f"{_insertion(meta.db_table, columns)} RETURNING id", values)
            [(made,)] = cursor.fetchall()
            row.pk, row._state.adding, row._state.db = row.pk or made, False, DEFAULT_DB_ALIAS
        else:
            changes = ", ".join(f"{column} = %s" for column in columns)
            key = meta.pk.get_db_prep_save(row.pk, database)
            cursor.execute(f"UPDATE {meta.db_table} SET {changes} WHERE id = %s", [*values, key])


def _insertion(table: str, columns: list[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"


def execute_many(sql: str, values: Iterable[tuple[object, ...]]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql, values)  # type: ignore[arg-type]


def insert(model: type[Model], names: Sequence[str], values: Iterable[tuple[object, ...]], **shared: object) -> None:
    """Inserts plain values into the named columns, and into the rest what is `shared` or else their defaults.

    It is far quicker than bulk_create.
    """
    database = connections[DEFAULT_DB_ALIAS]
    others = [field for field in model._meta.concrete_fields if field.column not in names and not field.primary_key]
    same = (field.get_db_prep_save(shared.get(field.column, field.get_default()), database) for field in others)
    literals = (literal.replace("%", "%%") for literal in map(database.schema_editor().quote_value, same))
    row = f"({', '.join([*['%s'] * len(names), *literals])})"
    columns = ", ".join(f'"{name}"' for name in (*names, *(field.column for field in others)))
    every, most = list(values), _MOST_PARAMETERS // len(names)
    for size, parts in groupby((every[start : start + most] for start in range(0, len(every), most)), key=len):
        statement = f"INSERT INTO {model._meta.db_table} ({columns}) VALUES {', '.join([row] * size)}"
        execute_many(statement, (tuple(chain.from_iterable(part)) for part in parts))


def id_list(ids: list[int]) -> str:
    return ", ".join(f"{pk:d}" for pk in ids)


def lock(table: str, ids: list[int]) -> None:
    """Locks the rows until the transaction ends. On SQLite, a transaction already holds the one write lock."""
    if connection.features.has_select_for_update and ids:
        rows(f"SELECT id FROM {table} WHERE id IN ({id_list(ids)}) ORDER BY id FOR NO KEY UPDATE")


def prefer_an_index_to_sorting() -> None:
    """Stops PostgreSQL, for this transaction, from compiling a query and sorting the whole queue for a few items."""
    if connection.vendor == "postgresql":
        rows("SELECT set_config('enable_sort', 'off', true), set_config('jit', 'off', true)")


def refresh_statistics() -> None:
    """Refreshes PostgreSQL's statistics. After a large load, stale ones make the next item take a second."""
    if connection.vendor == "postgresql":
        rows("ANALYZE studies_item, studies_rating, studies_rater, studies_transcript, studies_draw")


def empty_the_write_ahead_log() -> None:
    """Empties SQLite's log, which would otherwise hold deleted rows until it is reused."""
    if connection.vendor == "sqlite":
        rows("PRAGMA wal_checkpoint(TRUNCATE)")
