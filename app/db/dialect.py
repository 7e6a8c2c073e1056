"""Everything that SQLite and PostgreSQL spell differently."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, lru_cache, reduce
from itertools import chain
from operator import add
from typing import Any, cast
from unicodedata import is_normalized

import orjson
import structlog
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    ColumnElement,
    FromClause,
    Integer,
    LargeBinary,
    Select,
    Table,
    any_,
    bindparam,
    column,
    func,
    literal,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import QueryableAttribute, Session
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from app.db.tables import Base, UtcTime

BEGIN_WRITE = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "BEGIN"}
BEGIN_SNAPSHOT = {
    "sqlite": "BEGIN",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}
_INSUFFICIENT_PRIVILEGE = "42501"

log = structlog.get_logger()


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def end_connections(session: Session, process: str) -> None:
    """Free the locks of a frozen process. No PostgreSQL timeout ends one stopped inside COPY.

    One that holds no lock is spared: behind a pooler it may be about to serve another client.
    """
    if is_sqlite(session):
        return
    end = """
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = :process AND datname = current_database()
          AND pid != pg_backend_pid() AND pid IN (SELECT pid FROM pg_locks)
    """
    try:
        session.execute(text(end), {"process": process})
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) != _INSUFFICIENT_PRIVILEGE:
            raise
        log.warning(
            "cannot end a frozen worker's connections; give every process the same database role",
            worker=process,
        )


def lock_for_migration(session: Session) -> None:
    """Make a second migration wait for this one. On SQLite any write already does."""
    if not is_sqlite(session):
        session.execute(text("SELECT pg_advisory_xact_lock(hashtext('feedline migration'))"))


class Now(FunctionElement[Any]):
    """The database's clock, plus some seconds. Hosts may disagree about the time; it cannot."""

    type = UtcTime()
    inherit_cache = True

    def __init__(self, seconds: float | ColumnElement[Any] = 0.0) -> None:
        super().__init__(seconds)


@compiles(Now, "sqlite")
def _now_on_sqlite(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    seconds = compiler.process(element.clauses, **options)
    return f"strftime('%Y-%m-%d %H:%M:%f000', 'now', {seconds} || ' seconds')"


@compiles(Now, "postgresql")
def _now_on_postgresql(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    seconds = compiler.process(element.clauses, **options)
    return f"(statement_timestamp() + make_interval(secs => {seconds}))"


_NOW = select(Now())


def now(session: Session) -> datetime:
    instant: datetime = session.connection().scalars(_NOW).one()
    return instant


_COPY_TYPES = {int: "int8", str: "text", bytes: "bytea", bool: "bool", float: "float8"}
_ROWS_AT_A_TIME = 50
_END_OF_CASED_SCRIPTS = 0x1F000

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


def among(
    session: Session,
    field: ColumnElement[Any] | QueryableAttribute[Any],
    values: Sequence[int] | Sequence[str] | Sequence[bytes],
) -> ColumnElement[bool]:
    """`field IN values` with one parameter, so for any number of values. Bytes share a length."""
    if values and isinstance(values[0], bytes):
        listed = select(_cut_up(session, cast(Sequence[bytes], values)))
        return field.in_(listed) if is_sqlite(session) else field == any_(_array(listed))
    if is_sqlite(session):
        return field.in_(select(_json_each(values).c.value))
    if values and isinstance(values[0], int):
        return field == any_(_integer_array(values))
    return field == any_(bindparam(None, list(values), ARRAY(field.type)))


def integers(session: Session, values: Sequence[int]) -> ColumnElement[int]:
    """A column to select from, which holds these values."""
    if is_sqlite(session):
        return _json_each(values).c.value
    return func.unnest(_integer_array(values)).column_valued()


def _cut_up(session: Session, values: Sequence[bytes]) -> ColumnElement[bytes]:
    """Sent as one value, since the drivers take far longer over a list."""
    joined, width = b"".join(values), len(values[0])
    starts = integers(session, list(range(1, len(joined), width)))
    return func.substr(literal(joined), starts.cast(Integer), width)


def _integer_array(values: Sequence[Any]) -> ColumnElement[Any]:
    return literal(f"{{{orjson.dumps(values).decode()[1:-1]}}}").cast(ARRAY(BigInteger))


def _array(listed: Select[Any]) -> ColumnElement[Any]:
    return func.array(listed.scalar_subquery())


def _json_each(values: Sequence[Any]) -> FromClause:
    return func.json_each(orjson.dumps(values).decode()).table_valued(column("value"))


def bytes_in(session: Session, *texts: QueryableAttribute[Any]) -> ColumnElement[int]:
    """The size of these columns together. PostgreSQL tells it without reading them."""
    sizes = (
        func.length(one.cast(LargeBinary)) if is_sqlite(session) else func.octet_length(one)
        for one in texts
    )
    return reduce(add, (func.coalesce(size, 0) for size in sizes))


def contains(session: Session, field: QueryableAttribute[Any], part: str) -> ColumnElement[bool]:
    """The text has this part, in any letter case.

    Neither database's own idea of letter case is used, except for ASCII.
    """
    choices = _cases_of_each(part)
    exact: ColumnElement[bool]
    if is_sqlite(session):
        exact = func.has_letters(field, "\0".join(choices).encode(), type_=Boolean)
        lowered = func.lower(field)
    else:
        exact, lowered = field.regexp_match(in_any_case(part)), func.lower(field.collate("C"))
    # The exact test is slow, so it sees only the texts that have the longest plain part.
    plain = max("".join(map(_lowered, choices)).split("\0"), key=len)
    return exact if len(plain) < 2 else has_part(session, lowered, plain) & exact


def in_any_case(part: str) -> str:
    """As a regular expression, for either database."""
    return "".join(f"[{c}]" if c[1:] else re.escape(c) for c in _cases_of_each(part))


def _cases_of_each(part: str) -> list[str]:
    """For each character, all those that match it."""
    return [_cases().get(character.casefold(), character) for character in part]


@cache
def _cases() -> dict[str, str]:
    cases: dict[str, str] = defaultdict(str)
    for character in map(chr, range(_END_OF_CASED_SCRIPTS)):
        if character.swapcase() != character and is_normalized("NFC", character):
            cases[character.casefold()] += character
    return dict(cases)


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_function("has_letters", 2, _has_letters, deterministic=True)


def _has_letters(text: str | None, choices: bytes) -> bool:
    """In linear time. SQLite's own GLOB reads the whole pattern again at each character."""
    if text is None:
        return False
    sought, variants = _lowered_search(choices)
    text = _lower(text)
    for variant, letter in variants:
        text = text.replace(variant, letter)
    return sought in text


@lru_cache(maxsize=256)
def _lowered_search(choices: bytes) -> tuple[str, tuple[tuple[str, str], ...]]:
    """What to look for in a lowered text, and the letters that have a second lower case there."""
    lowered = [sorted({*map(_lower, cases)}) for cases in choices.decode().split("\0")]
    variants = {(variant, first) for first, *others in lowered for variant in others}
    return "".join(cases[0] for cases in lowered), tuple(variants)


def _lower(text: str) -> str:
    """Letter for letter. Only İ would become two, so NUL, which no text has, stands for it."""
    return text.replace("İ", "\0").lower()


def has_part(
    session: Session, field: ColumnElement[Any] | QueryableAttribute[Any], part: str
) -> ColumnElement[bool]:
    """Exactly, which SQLite's LIKE is not."""
    return (func.instr if is_sqlite(session) else func.strpos)(field, part) > 0


def _lowered(cases: str) -> str:
    """The one character that lowering ASCII makes of all these, or else NUL."""
    if cases.isascii():
        return cases[0].lower()
    return "\0" if cases[1:] else cases


def where(condition: str, on_sqlite: str | None = None) -> dict[str, Any]:
    """The arguments that make an `Index` partial.

    A query uses such an index only if it has the same condition with its values written out.
    On SQLite, a function in the condition makes every insert into the table keep a journal.
    """
    return {"sqlite_where": text(on_sqlite or condition), "postgresql_where": text(condition)}


def prefer_indexes(session: Session) -> None:
    """Until the transaction ends, read in an index's order.

    PostgreSQL takes a value that its statistics lack for a rare one, and would sort all its rows.
    """
    if not is_sqlite(session):
        plans = "enable_bitmapscan", "enable_sort"
        switches = ", ".join(f"set_config('{plan}', 'off', true)" for plan in plans)
        session.connection().exec_driver_sql(f"SELECT {switches}")


def passes_milestone(size: int, added: int) -> bool:
    """Whether a part of a table, such as a dataset's, has just outgrown the statistics."""
    return any(size - added < milestone <= size for milestone in (4096, 32_768, 262_144))


def refresh_statistics(session: Session, *models: type[Base]) -> None:
    """PostgreSQL does it by itself only after a minute, and once a tenth of a table has changed.

    Until then it takes a new dataset for an empty one, and reads all of it to find a few rows.
    """
    if not is_sqlite(session):
        session.execute(text("SET LOCAL default_statistics_target = 10"))  # samples 3,000 rows
        for table in (cast(Table, model.__table__) for model in models):
            keys: list[Any] = [*table.indexes, *table.constraints]
            names = sorted({field.name for key in keys for field in key.columns})
            session.execute(text(f"ANALYZE (SKIP_LOCKED) {table.name} ({', '.join(names)})"))
