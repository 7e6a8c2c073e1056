"""Deleting many rows a little at a time, and making SQLite forget what was deleted."""

import time
from typing import Any, cast

from sqlalchemy import Column, ColumnElement, Table, delete, func, select, tuple_
from sqlalchemy.orm import Session

from app.db.tables import Base, With, load_models

STEP_SECONDS = 0.025
FIRST_ROWS, MOST_ROWS = 200, 2000


def models_deleted_with(parent: With) -> list[type[Base]]:
    """In an order that foreign keys allow. Those that are found through another table are first."""
    load_models()
    by_table = {mapper.local_table: mapper.class_ for mapper in Base.registry.mappers}
    models = (by_table[table] for table in reversed(Base.metadata.sorted_tables))
    found = [model for model in models if parent in model.deleted_with]
    return sorted(found, key=lambda model: "dataset_id" in model.__table__.c)


class Purge:
    """Deletes a table's matching rows in the order of an index, as many at once as take a moment.

    Call `find_next` with no lock held, and then `delete_next`, until `is_done`.
    """

    def __init__(self, model: type[Base], which: ColumnElement[bool]) -> None:
        self.table, self.is_done = cast(Table, model.__table__), False
        self._which, self._order, self._rows = which, _walking_order(self.table), FIRST_ROWS
        self._after: list[ColumnElement[bool]] = []
        self._last: tuple[Any, ...] | None = None
        self._began: float | None = None

    def count(self, session: Session) -> int:
        return session.scalars(
            select(func.count()).select_from(self.table).where(self._which)
        ).one()

    def find_next(self, session: Session) -> list[str]:
        """Returns the keys of the stored files that those rows name."""
        self._pace()
        ahead = select(*self._order).where(self._which, *self._after).order_by(*self._order)
        last = session.execute(ahead.offset(self._rows - 1).limit(1)).first()
        self._last = last and tuple(last)
        named = (select(column) for column in self.table.c if "prefixes" in column.info)
        return [key for keys in named for key in session.scalars(keys.where(*self._next())) if key]

    def delete_next(self, session: Session) -> int:
        self._began = time.monotonic()
        deleted = session.connection().execute(delete(self.table).where(*self._next())).rowcount
        if self._last is None:
            self.is_done = True
        else:
            self._after = [tuple_(*self._order) > self._last]
        return deleted

    def _next(self) -> list[ColumnElement[bool]]:
        up_to = [] if self._last is None else [tuple_(*self._order) <= self._last]
        return [self._which, *self._after, *up_to]

    def _pace(self) -> None:
        """By how long the last step held its lock. Its commit is often most of that."""
        if self._began is not None:
            speed_up = min(STEP_SECONDS / max(time.monotonic() - self._began, 1e-6), 2)
            self._rows = min(max(int(self._rows * speed_up), FIRST_ROWS), MOST_ROWS)


def _walking_order(table: Table) -> list[Column[Any]]:
    """What follows the parent's id in an index that begins with it, or else the primary key."""
    indexes = sorted(table.indexes, key=lambda index: str(index.name))
    for first, *rest in (table.primary_key.columns, *(index.columns for index in indexes)):
        if rest and first.name in ("dataset_id", "project_id", "job_id"):
            return rest
    return list(table.primary_key.columns)


def rewrite_sqlite_file(session: Session) -> None:
    """Deleted rows stay in free pages and in the gaps of used ones, until the file is rebuilt.

    The session has no transaction.
    """
    execute = session.connection().exec_driver_sql
    execute("PRAGMA cache_spill = ON")  # or the whole database would be held in memory
    try:
        execute("VACUUM")
    finally:
        execute("PRAGMA cache_spill = OFF")


def empty_sqlite_log(session: Session) -> bool:
    """False if a reader still needs it. Writers wait meanwhile, so this gives up soon."""
    execute = session.connection().exec_driver_sql
    usual = execute("PRAGMA busy_timeout").scalar()
    execute("PRAGMA busy_timeout = 100")
    try:
        return not execute("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        execute(f"PRAGMA busy_timeout = {usual}")


def sqlite_bytes(session: Session) -> int:
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(session.connection().exec_driver_sql(size).scalar_one())
