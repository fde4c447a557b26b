"""Plain SQL, for what the ORM cannot express or takes far longer to build than the database takes to run."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, groupby
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import JSONField, Model
from django.db.models.base import ModelState
from pydantic_core import from_json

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
    found, database = [], connections[DEFAULT_DB_ALIAS]
    for row in rows(f"SELECT {_select_list(models)} FROM {source}", **parameters):
        values = iter(row)
        found.append([_instance(model, values, database) for model in models])
    return found


@cache
def _select_list(models: tuple[type[Model], ...]) -> str:
    return ", ".join(
        f'{model._meta.db_table}."{field.column}"' for model in models for field in model._meta.concrete_fields
    )


@cache
def _attributes(model: type[Model]) -> list[str]:
    """A field in the model's LEFT_AS_JSON is deferred, as by the ORM, and its text goes into an attribute beside it."""
    undecoded = getattr(model, "LEFT_AS_JSON", ())
    return [field.attname + "_json" * (field.name in undecoded) for field in model._meta.concrete_fields]


@cache
def _converters(model: type[Model]) -> list[tuple[str, Any, Any]]:
    """Returns each conversion from the database's values to Python's, with its attribute and its column."""
    decoded = (field for field in model._meta.concrete_fields if field.attname in _attributes(model))
    return [
        (column.target.attname, column, _from_json if isinstance(column.target, JSONField) else convert)
        for column in (field.cached_col for field in decoded)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]


def _from_json(text: str, *_: object) -> Any:
    """Takes a third of the time of Django's own."""
    return from_json(text)


def _instance(model: type[Model], row: Iterator[Any], database: BaseDatabaseWrapper) -> Model | None:
    values = dict(zip(_attributes(model), row, strict=False))
    if values[model._meta.pk.attname] is None:
        return None
    for name, column, convert in _converters(model):
        if values[name] is not None:
            values[name] = convert(values[name], column, database)
    # As unpickling does it. The constructor sets one field at a time, which takes longer than the query.
    instance = model.__new__(model)
    vars(instance).update(values, _state=ModelState())
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    return instance


def save(row: Model, names: Sequence[str] = ()) -> None:
    """Inserts a new row, or updates the named fields of a stored one. With no names, all are updated."""
    database, model, is_new = connections[DEFAULT_DB_ALIAS], type(row), row._state.adding
    statement, fields = _insert_one(model, row.pk is not None) if is_new else _update_one(model, tuple(names))
    with database.cursor() as cursor:
        cursor.execute(statement, [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields])
        if is_new:
            [(made,)] = cursor.fetchall()
            row.pk, row._state.adding, row._state.db = row.pk or made, False, DEFAULT_DB_ALIAS


@cache
def _insert_one(model: type[Model], has_id: bool) -> tuple[str, list[Any]]:
    """Returns the statement, and the field of each of its parameters."""
    fields = [field for field in model._meta.concrete_fields if has_id or not field.primary_key]
    return _insertion(model._meta.db_table, [f'"{field.column}"' for field in fields]) + " RETURNING id", fields


@cache
def _update_one(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key and (not names or field.name in names)]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {meta.db_table} SET {changes} WHERE id = %s", [*fields, meta.pk]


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
