"""Everything that SQLite and PostgreSQL spell differently."""

from app.core.dialect.clock import Now, now
from app.core.dialect.connections import (
    BEGIN_SNAPSHOT,
    BEGIN_WRITE,
    POSTGRESQL_SETTINGS,
    SQLITE_PRAGMAS,
    end_connections,
    is_sqlite,
    lock_for_migration,
)
from app.core.dialect.inserting import bulk_insert, reserve_ids, upsert
from app.core.dialect.lists import among, integers
from app.core.dialect.planning import passes_milestone, prefer_indexes, refresh_statistics, where
from app.core.dialect.texts import bytes_in, contains

__all__ = [
    "BEGIN_SNAPSHOT",
    "BEGIN_WRITE",
    "POSTGRESQL_SETTINGS",
    "SQLITE_PRAGMAS",
    "Now",
    "among",
    "bulk_insert",
    "bytes_in",
    "contains",
    "end_connections",
    "integers",
    "is_sqlite",
    "lock_for_migration",
    "now",
    "passes_milestone",
    "prefer_indexes",
    "refresh_statistics",
    "reserve_ids",
    "upsert",
    "where",
]
