"""How connections are set up, begin transactions, and are ended."""

from sqlalchemy import text
from sqlalchemy.orm import Session

SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "page_size = 8192",
    "journal_mode = WAL",
    "wal_autocheckpoint = 4000",  # pages; one that changes in every step is then copied less often
    "cache_size = -8192",  # KiB
    "cache_spill = OFF",  # a step's changes stay in memory until it commits
    "synchronous = FULL",
    "foreign_keys = ON",
    "journal_size_limit = 134217728",
)
# A plan is kept for a prepared statement, and one made while its table was small would scan it.
POSTGRESQL_SETTINGS = ("enable_seqscan = off", "jit = off")
BEGIN_WRITE = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "BEGIN"}
BEGIN_SNAPSHOT = {
    "sqlite": "BEGIN",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def end_connections(session: Session, process: str) -> None:
    """Free the locks of a frozen process. No PostgreSQL timeout ends one stopped inside COPY."""
    if not is_sqlite(session):
        end = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = :process AND datname = current_database()
              AND pid != pg_backend_pid()
        """
        session.execute(text(end), {"process": process})


def lock_for_migration(session: Session) -> None:
    """Make a second migration wait for this one. On SQLite any write already does."""
    if not is_sqlite(session):
        session.execute(text("SELECT pg_advisory_xact_lock(hashtext('feedline migration'))"))
