"""Partial indexes, and keeping PostgreSQL's planner on them."""

from typing import Any, cast

from sqlalchemy import Table, text
from sqlalchemy.orm import Session

from app.core.dialect.connections import is_sqlite
from app.core.tables import Base


def where(condition: str) -> dict[str, Any]:
    """The arguments that make an `Index` partial.

    A query uses such an index only if it has the same condition with its values written out.
    """
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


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
