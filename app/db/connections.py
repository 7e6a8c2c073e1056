"""Opening a connection that keeps Feedline's promises, whatever the server's own settings."""

import re
import sqlite3
from typing import Any

from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, InternalError, OperationalError

from app.core.errors import Unavailable
from app.db.dialect import add_functions

OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_SQLITE_PRAGMAS = (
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

# A database host that vanishes sends no reset, and the system's own timeouts take hours.
_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_POSTGRESQL_SETTINGS = {
    # Every value but `off` waits for the disk, and some also wait for a standby.
    "synchronous_commit": "replace(current_setting('synchronous_commit'), 'off', 'on')",
    # A plan is kept for a prepared statement, and one made while its table was small would scan it.
    "enable_seqscan": "'off'",
    "jit": "'off'",
}
# libpq gives no SQLSTATE for a failure to connect, only the text.
_LASTING_REFUSAL = re.compile(
    "authentication failed|password|pg_hba|does not exist|no such (database|user)|not permitted"
    "|permission denied|certificate|invalid|not support"
)


def open_sqlite(driver: Any, arguments: Any, options: dict[str, Any]) -> Any:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Feedline needs "
            f"{OLDEST_SQLITE[0]}.{OLDEST_SQLITE[1]} or later. Install Feedline on a Python with a "
            "newer one, or set FEEDLINE_DATABASE_URL to use PostgreSQL."
        )
    connection = driver.connect(*arguments, **options)
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    add_functions(connection)
    return connection


def open_postgresql(
    driver: Any, options: dict[str, Any], name: str, idle_ms: int
) -> tuple[Any, str]:
    """The connection, and any SQL that must follow each of its BEGINs.

    A pooler may run each transaction in another session, which other clients use too. Behind one,
    settings last for a transaction and no statement is prepared. A pooler shows itself by the
    process id that it makes up for its client.
    """
    options = {**_TIMEOUTS, **options, "application_name": name}
    connection = driver.connect(**options, autocommit=True, client_encoding="utf8")
    settings = _POSTGRESQL_SETTINGS | {
        "application_name": f"'{name}'",
        "idle_in_transaction_session_timeout": f"'{idle_ms}'",
    }
    is_direct = f"pg_backend_pid() = {connection.info.backend_pid}"
    if connection.execute(f"{_setting(settings, local=False)} WHERE {is_direct}").rowcount:
        return connection, ""
    connection.prepare_threshold = None
    return connection, f"; {_setting(settings, local=True)}"


def _setting(settings: dict[str, str], *, local: bool) -> str:
    calls = (f"set_config('{name}', {value}, {local})" for name, value in settings.items())
    return f"SELECT {', '.join(calls)}"


def notice_pooler_hang_up(context: ExceptionContext) -> None:
    """A pooler that loses its session sends two errors, which psycopg takes for its own fault."""
    error = context.sqlalchemy_exception
    if isinstance(error, InternalError) and "received 2 results" in str(error.orig):
        context.is_disconnect = True
        raise OperationalError(error.statement, None, context.original_exception)


def postgresql_is_away(error: DBAPIError) -> bool:
    """Whether waiting may help, as during a restart. It does not after a wrong password."""
    if not isinstance(error, OperationalError) or isinstance(error.orig, sqlite3.Error):
        return False
    if state := getattr(error.orig, "sqlstate", None):
        return str(state).startswith(("08", "57P"))  # a lost connection, or a shutdown
    return not _LASTING_REFUSAL.search(str(error.orig))
