"""Inserting rows, many at a time."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, cast

from sqlalchemy import Table, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.core.dialect.connections import is_sqlite
from app.core.tables import Base

_COPY_TYPES = {int: "int8", str: "text", bytes: "bytea", bool: "bool", float: "float8"}
_ROWS_AT_A_TIME = 50

# For each value of a type that has no adapter, the driver searches for one at some length.
sqlite3.register_adapter(bytes, bytes.__bytes__)
sqlite3.register_adapter(type(None), lambda _: None)


def upsert(session: Session, model: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(model) if is_sqlite(session) else postgresql.insert(model)


def reserve_ids(session: Session, counter: type[Base], count: int) -> Sequence[int]:
    """Rising ids that were never given before. `counter` is a table with only a `Key` named id."""
    name = counter.__tablename__
    if is_sqlite(session):
        given = session.scalars(text(f"DELETE FROM {name} RETURNING id")).one_or_none() or 0
        session.execute(text(f"INSERT INTO {name} VALUES (:last)"), {"last": given + count})
        return range(given + 1, given + count + 1)
    draw = f"SELECT array_agg(nextval('{name}_id_seq')) FROM generate_series(1, :count)"
    return session.scalar(text(draw), {"count": count}) or ()


def bulk_insert(
    session: Session,
    model: type[Base],
    columns: dict[str, type],
    rows: Iterable[Sequence[Any]],
) -> None:
    """Insert by the driver's quickest way. `columns` gives the Python type of each row's values.

    A text column takes `str`, or `bytes` that are UTF-8.
    """
    table = cast(Table, model.__table__)
    target = f"{table.name} ({', '.join(columns)})"
    connection = session.connection()
    driver: Any = connection.connection.driver_connection
    try:
        if isinstance(driver, sqlite3.Connection):
            marks = (
                "CAST(? AS TEXT)" if kind is not table.c[name].type.python_type is str else "?"
                for name, kind in columns.items()
            )
            _insert_many_at_a_time(driver, target, f"({', '.join(marks)})", list(rows))
        else:
            _copy(driver.cursor(), target, columns.values(), rows)
    except driver.Error as error:
        raise DBAPIError.instance(f"INSERT INTO {target}", None, error, driver.Error) from error


def _copy(cursor: Any, target: str, kinds: Iterable[type], rows: Iterable[Sequence[Any]]) -> None:
    from psycopg.types.string import BytesBinaryDumper  # SQLite installs never load the driver

    # Compiled, unlike the one that the driver would pick for the type bytea.
    cursor.adapters.register_dumper(bytes, BytesBinaryDumper)
    with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([_COPY_TYPES[kind] for kind in kinds])
        for row in rows:
            copy.write_row(row)


def _insert_many_at_a_time(
    driver: sqlite3.Connection, target: str, marks: str, rows: Sequence[Sequence[Any]]
) -> None:
    """OR FAIL spares each statement a journal of its own. A failure ends the whole transaction."""
    insert, odd = f"INSERT OR FAIL INTO {target} VALUES ", len(rows) % _ROWS_AT_A_TIME
    starts = range(odd, len(rows), _ROWS_AT_A_TIME)
    groups = ([*chain.from_iterable(rows[start : start + _ROWS_AT_A_TIME])] for start in starts)
    driver.executemany(insert + marks, rows[:odd])
    driver.executemany(insert + ", ".join([marks] * _ROWS_AT_A_TIME), groups)
